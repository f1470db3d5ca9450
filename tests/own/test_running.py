"""A plan's sources on each platform."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from barebench import analyze
from barebench.artifacts import artifact
from barebench.errors import UsageError
from barebench.planning.plan import load_plan
from barebench.targets import linux
from support.native import ROOT

SOURCES = 'sources = ["plain.c", "headers", "queue.cpp", "native.c"]'
WAITING, SPINNING = ["c11_ticket", "cxx-queue"], ["ck-mcs", "cxx-token", "native-spin"]
MODEL = f"model:{ROOT / 'tests/dumps/haswell-2s.txt'}"


def write_plan(*runs, sources=SOURCES):
    tables = "".join(f"[[run]]\n{run}\n" for run in runs)
    Path("plan.toml").write_text(f"repeat = 1\n{sources}\n{tables}")


def locks(names, more=""):
    return f'experiment = "locks"\nlock = {names}\nthreads = 2\nduration = "5ms"\n{more}'


def program(names):
    command = 'command = "barebench-example 2 2000"\nthreads = 2\nwait = ["pause", "spin-park"]'
    return f'experiment = "program"\nlock = {names}\n{command}'


@pytest.mark.parametrize("target", ["linux", pytest.param("qemu", marks=pytest.mark.full)])
def test_locks_and_sections_run_and_only_those_that_wait_take_a_policy(barebench, table, target):
    write_plan(
        locks(WAITING + SPINNING, 'wait = ["pause", "park"]'),
        locks(["cxx-queue", "flat-combining"], 'workload = "visit"\nprofile = ["off", "on"]'),
    )
    done = barebench("run", "plan.toml", "--on", target, "--cpus", 2, "-o", "out")
    assert done.status == 0, done.err
    rows = table("out")
    assert len(rows) == 14
    for row in rows:
        if row["lock"] in SPINNING and row["wait"] == "park":
            assert row["status"] == "skipped"
            assert "never calls the waiting interface, so wait=park" in row["reason"]
        else:
            assert row["status"] == "ok"
            assert int(row["ops"]) > 0
            assert "unseen" not in row["flags"]


def test_the_section_is_run(barebench, table):
    write_plan(locks(["mcs"], 'workload = "crash"'))
    assert barebench("run", "plan.toml", "--on", "linux", "-o", "out").status == 1
    assert "crashed" in table("out")[0]["reason"]
    assert "No point has an undisturbed repeat with a result." in analyze("out").sentences


def test_a_wait_on_an_object_in_two_words_fails_and_does_not_spin_unseen(barebench, table):
    Path("across.c").write_text(
        "#include <barebench/own.h>\n"
        "#define TAKE(lock, node) barebench_wait((int *)((char *)(lock) + 6), 0)\n"
        "#define GIVE(lock, node) (void)0\n"
        'BAREBENCH_LOCK("across", __int128, char, TAKE, GIVE)\n'
    )
    write_plan(locks(["across"], 'wait = "park"'), sources='sources = ["across.c"]')
    assert barebench("run", "plan.toml", "--on", "qemu", "-o", "out").status == 1
    assert "across_8_byte_boundary" in table("out")[0]["reason"]


@pytest.mark.parametrize("target", ["linux", pytest.param("qemu", marks=pytest.mark.full)])
def test_a_lock_may_wake_while_it_is_prepared(barebench, table, target):
    Path("token.c").write_text(
        "#include <barebench/own.h>\n"
        "static void take(int *free, char *node) {\n"
        "    while (!__atomic_exchange_n(free, 0, __ATOMIC_ACQUIRE)) barebench_wait(free, 0);\n"
        "}\n"
        "static void give(int *free, char *node) {\n"
        "    __atomic_store_n(free, 1, __ATOMIC_RELEASE); barebench_wake(free);\n"
        "}\n"
        "static void init(int *free, unsigned threads) { give(free, 0); }\n"
        "static void join(int *free, char *node, unsigned thread) { barebench_wake(free); }\n"
        'BAREBENCH_PREPARED_LOCK("token", int, char, take, give, init, join)\n'
    )
    write_plan(locks(["token"], 'wait = ["park", "spin-park"]'), sources='sources = ["token.c"]')
    done = barebench("run", "plan.toml", "--on", target, "--cpus", 2, "-o", "out")
    assert done.status == 0, done.err
    assert [row["status"] for row in table("out")] == ["ok", "ok"]


def test_a_lock_is_inlined_into_its_loop(barebench):
    write_plan(locks(WAITING))
    load_plan("plan.toml")
    code = subprocess.check_output(["objdump", "-d", artifact("barebench-linux")], text=True)
    assert re.search(r"<barebench_\w+_take>:", code)
    assert not re.search(r"(call|jmp) .*<barebench_\w+(take|give|wait_on|wake_at)>", code)
    waiting = [part for part in code.split("\n\n") if re.search(r"call .*<wait_for_part", part)]
    assert waiting
    assert all("pause" in function for function in waiting)


def test_the_model_follows_a_lock_that_waits_and_skips_the_rest(barebench, table):
    work = 'cs = "20us"\nwait = ["pause", "mwait", "park"]'
    write_plan(
        locks([*WAITING, "ticket"], work),
        locks(SPINNING),
        locks(["mcs"], 'workload = "visit"'),
        locks([*WAITING, "ticket"], 'cs = "1us"\nncs = "20us"'),
    )
    assert barebench("run", "plan.toml", "--on", MODEL, "-o", "out").status == 0
    rows = table("out")
    ran = {(r["lock"], r["wait"], r["cs"]): r for r in rows if r["status"] == "ok"}
    assert len(ran) == 12
    for (lock, wait, cs), row in ran.items():
        assert ("unseen" in row["flags"]) == (lock in WAITING)
        for metric in ("ops_per_s", "watts"):
            expected = float(ran["ticket", wait, cs][metric])
            assert float(row[metric]) == pytest.approx(expected, rel=0.05)
    assert all("the model cannot" in row["reason"] for row in rows if row["status"] != "ok")


@pytest.mark.full
@pytest.mark.parametrize("target", ["linux", "qemu"])
def test_a_lock_stands_for_a_programs_mutexes(barebench, table, target):
    write_plan(program(WAITING + SPINNING))
    done = barebench("run", "plan.toml", "--on", target, "--cpus", 2, "-o", "out")
    assert done.status == 0, done.err
    for row in table("out"):
        spins = row["lock"] in SPINNING
        assert int(row["acquisitions"]) > 0
        assert (row["contended"] == "") == spins
        assert ("unused" in row["flags"]) == (spins and row["wait"] == "spin-park")
        assert ("use wait=pause" in row["flag_reasons"]) == ("unused" in row["flags"])


@pytest.mark.full
def test_the_examples_of_the_manual_run_as_sources(barebench, table):
    text = (ROOT / "docs/extending.md").read_text()
    for heading in ("A lock", "A waiting policy", "An experiment"):
        part = text.split(f"\n## {heading}\n")[1]
        Path(f"{heading}.c").write_text(re.search(r"```c\n(.*?)```", part, re.DOTALL)[1])
    experiment = re.search(r'echo "run (\S+)', text.split("\n## An experiment\n")[1])[1]
    runs = locks(["polite"], 'wait = "doze"'), f'experiment = "{experiment}"\nduration = "5ms"'
    write_plan(*runs, sources='sources = "A*.c"')
    assert barebench("run", "plan.toml", "--on", "linux", "-o", "out").status == 0
    assert {row["status"] for row in table("out")} == {"ok"}


def test_a_folder_repeats_its_run_elsewhere_and_refuses_another_lock(
    barebench, table, tmp_path, monkeypatch
):
    write_plan(locks(["c11_ticket"]), sources='sources = ["plain.c", "headers"]')
    run = ("run", "plan.toml", "--on", "linux", "-o")
    assert "Building plain.c" in barebench(*run, "out").err
    assert "Building" not in barebench(*run, "out", "--resume", "--set", "repeat=2").err

    header = Path("headers/ticket.h")
    header.write_text(header.read_text().replace("order_release", "order_seq_cst"))
    done = barebench(*run, "out", "--resume", "--set", "repeat=3")
    assert done.status == 2
    assert "sources/headers/ticket.h differs" in done.err
    assert len(table("out")) == 2

    shutil.move("out", "sent")
    shutil.rmtree("headers")
    Path("plain.c").unlink()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another"))
    assert barebench("run", "sent/plan.toml", "--on", "linux", "-o", "again").status == 0
    first, second = (
        set(re.findall(r'"build_id": "(\w+)"', Path(folder, "origin.json").read_text()))
        for folder in ("sent", "again")
    )
    assert first == second != set()
    assert "order_release" in Path("again/sources/headers/ticket.h").read_text()


@pytest.mark.full
def test_a_port_must_have_booted_these_sources(barebench):
    write_plan(locks(["mcs"]), sources='sources = ["plain.c", "headers"]')
    port = f"exec:{ROOT / 'build/barebench-linux'}"
    done = barebench("run", "plan.toml", "--on", port, "-o", "out")
    assert done.status == 2
    assert "was not built with the plan's sources" in done.err


@pytest.mark.parametrize("file", [None, pytest.param("it.cpp", marks=pytest.mark.full)])
def test_the_starter_runs(barebench, table, file):
    start = ("new", "--lock", "mine", *filter(None, [file]))
    assert barebench(*start).status == 0
    assert "exists already" in barebench(*start).err
    plan = "it.toml" if file else "mine.toml"
    short = ("--set", "duration=2ms", "--set", "repeat=1", "--set", "threads=2")
    done = barebench("run", plan, "--on", "linux", "-o", "out", *short, "--set", "wait=park")
    assert done.status == 0
    assert {row["status"] for row in table("out")} == {"ok"}
    assert "taken" in barebench("new", "--lock", "MCS").err


@pytest.mark.full
def test_exec_takes_sources(barebench):
    command = ("--", ROOT / "build/barebench-example", 2, 2000)
    options = ("--lock", "c11_ticket", "--set", "sources=plain.c,headers", "-o", "out")
    assert barebench("exec", *options, *command).status == 0
    assert Path("out/sources/headers/ticket.h").exists()
    assert "sources/plain.c" in Path("out/origin.json").read_text()


def test_sources_get_no_devices_without_trust(barebench):
    write_plan(locks(["mcs"]), sources='sources = ["plain.c", "headers"]')
    load_plan("plan.toml")
    start = linux.start(["false"], linux.Rights(control=True), {})
    with pytest.raises(UsageError, match="--trust-code"), start:
        pass


def test_headers_found_through_cpath_are_found_again(barebench, monkeypatch):
    write_plan(locks(["c11_ticket"]), sources='sources = "plain.c"')
    monkeypatch.setenv("CPATH", f"/nowhere:{Path('headers').absolute()}")
    assert barebench("run", "plan.toml", "--on", "linux", "-o", "out").status == 0
    monkeypatch.delenv("CPATH")
    shutil.rmtree("headers")
    assert "ticket.h" in " ".join(load_plan("out/plan.toml").carried)
