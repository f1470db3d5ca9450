"""`run --on PORT` and `collect PORT` over lines that misbehave."""

import contextlib
import errno
import os
import random
import shlex
import socket
import sys
import threading
import tty
import zlib

import pytest
import serial

from barebench.link import dialogue, listener, ports
from host.machines import (
    all_repeats,
    native_machine,
    repeats,
    start_plan,
    started,
    wait_for_rows,
    wait_until,
    write_plan,
)
from host.relay import Damage, Relay, cut_off
from host.wire import frames, opening, repeat, whole_run
from support import native

pytestmark = pytest.mark.usefixtures("no_report")


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(dialogue, "RETRY_S", 0.05)
    monkeypatch.setattr(listener, "POLL_S", 0.02)
    monkeypatch.setattr(ports, "READ_S", 0.002)


@pytest.fixture
def machine():
    with native_machine() as line:
        yield line


@contextlib.contextmanager
def terminal_that_has_said(data):
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    os.write(ours, data)
    try:
        yield os.ttyname(theirs)
    finally:
        os.close(ours)
        os.close(theirs)


def test_plan_after_plan_each_in_its_own_folder(barebench, table, machine, tmp_path):
    with Relay(machine).terminal() as port:
        for count in (1, 2, 3):
            plan = write_plan(tmp_path, repeat=count, more='then = "poweroff"')
            done = barebench("run", plan, "--on", port, "-o", count)
            assert (done.status, done.err) == (0, "")
            assert repeats(table(str(count))) == all_repeats(count)


@pytest.mark.parametrize(
    ("share", "seed"),
    [
        (0.01, 1),
        (0.15, 1),
        *(pytest.param(0.2, seed, marks=pytest.mark.full) for seed in range(2, 12)),
    ],
)
def test_a_line_that_is_bad_in_both_directions(barebench, table, machine, tmp_path, share, seed):
    runs = "".join(
        f'[[run]]\nexperiment = "locks"\nlock = "clh"\nlines = {n}\n'
        for n in range(3 if share < 0.1 else 12)
    )
    count = round(1 / share)
    plan = write_plan(tmp_path, repeat=count, more=f"threads = 1\n{runs}")
    down, up = Damage(share, seed), Damage(share, -seed - 100)
    with Relay(machine, down, up).terminal() as port:
        done = barebench("run", plan, "--on", port, "-o", "out")
    assert done.status == 0, done.err
    assert down.count >= 5
    assert up.count > 0 or share < 0.1
    assert (
        len({row["id"] for row in table("out")})
        == len(table("out"))
        == (runs.count("[[run]]") + 2) * count
    )
    assert all(row["thread_ops"] and "partial" not in row["flags"] for row in table("out"))


def test_a_command_cut_into_a_valid_one_is_not_run(barebench, table, machine, tmp_path):
    cuts = [b" threads="]

    def cut_once(line):
        if line.startswith(b"run ") and cuts:
            return line.partition(cuts.pop())[0] + b"\n"
        return line

    with Relay(machine, up=cut_once).terminal() as port:
        assert barebench("run", write_plan(tmp_path), "--on", port, "-o", "out").status == 0
    assert not cuts
    assert repeats(table("out")) == all_repeats(2)


def test_a_cut_command_is_noticed_though_its_answer_is_lost(barebench, table, machine, tmp_path):
    pieces, lost = [], set()

    def cut_once(line):
        if line.startswith(b"run ") and not pieces:
            pieces.append(line.partition(b" threads=")[0] + b" threads=2")
            return pieces[0] + b"\n" + line
        return line

    def lose_its_answer_once(line):
        if pieces and b'"after":"%08x"' % zlib.crc32(pieces[0]) in line and line not in lost:
            lost.add(line)
            return b""
        return line

    with Relay(machine, lose_its_answer_once, cut_once).terminal() as port:
        assert barebench("run", write_plan(tmp_path), "--on", port, "-o", "out").status == 0
    assert lost
    assert repeats(table("out")) == all_repeats(2)


def test_a_refused_piece_of_the_header_does_not_leave_its_plan_open(barebench, machine, tmp_path):
    pieces = [b"plan tit\n"]

    def echo_a_piece(line):
        return line + pieces.pop() if line.startswith(b"plan ") and pieces else line

    plan = write_plan(tmp_path, more='title = "Whole"')
    with Relay(machine, up=echo_a_piece).terminal() as port:
        assert barebench("run", plan, "--on", port, "-o", "out").status == 0
    assert not pieces
    assert b'"type":"plan","title":"Whole"' in (tmp_path / "out/stream.log").read_bytes()


def test_pieces_that_are_refused_do_not_send_the_plan_again(barebench, table, machine, tmp_path):
    pieces = []

    def cut_every_run(line):
        if line.startswith(b"run "):
            pieces.append(line[: len(b"run lo")] + b"\n")
            return pieces[-1] + line
        return line

    with Relay(machine, up=cut_every_run).terminal() as port:
        assert barebench("run", write_plan(tmp_path), "--on", port, "-o", "out").status == 0
    assert pieces
    assert repeats(table("out")) == all_repeats(2)


def test_questions_after_a_plan_do_not_thin_out(barebench, table, machine, tmp_path):
    """With pauses that grow, the host would have given up before the twentieth."""
    done, lost = [], set()

    def lose_a_row_and_twenty_prompts(line):
        if b'"type":"done"' in line:
            done.append(line)
        first_row = b'"type":"end"' in line and not lost
        if first_row or (done and b'"type":"ready"' in line and len(lost) <= 20):
            lost.add(line)
            return b""
        return line

    with Relay(machine, lose_a_row_and_twenty_prompts).terminal() as port:
        assert barebench("run", write_plan(tmp_path), "--on", port, "-o", "out").status == 0
    assert len(lost) == 21
    assert repeats(table("out")) == all_repeats(2)


@pytest.mark.parametrize("held", [15, 255])
def test_a_line_that_keeps_back_the_last_bytes_typed(barebench, table, tmp_path, held):
    machine = [native.BUILD / "barebench-model", native.ROOT / "tests/dumps/haswell-2s.txt"]
    line = [sys.executable, native.ROOT / "tests/host/lagging_line.py", held, *machine]
    port = f"exec:{shlex.join(map(str, line))}"
    assert barebench("run", write_plan(tmp_path), "--on", port, "-o", "out").status == 0
    assert repeats(table("out")) == all_repeats(2)


@pytest.mark.parametrize("replay", [3, "forever"])
def test_replays_mend_a_bad_line_that_cannot_talk(barebench, table, machine, tmp_path, replay):
    start_plan(machine, write_plan(tmp_path, repeat=100), replay=replay)
    damage = Damage(0.01)
    with Relay(machine, damage, cut_off).terminal() as port:
        assert barebench("collect", port, "-o", "out").status == 0
    assert damage.count > 0
    assert repeats(table("out")) == all_repeats(100)


def test_what_stays_missing_is_counted(barebench, table, machine, tmp_path):
    start_plan(machine, write_plan(tmp_path))

    def lose_first_repeats(line):
        return b"" if b'"type":"begin"' in line and b'"rep":1' in line else line

    with Relay(machine, lose_first_repeats).terminal() as port:
        done = barebench("collect", port, "-o", "out")
    assert (done.status, "2 records are missing" in done.err) == (1, True)
    assert repeats(table("out")) == [("mcs", 2), ("tas", 2)]


@pytest.mark.parametrize("talks", [True, False])
def test_a_collector_that_starts_late(barebench, table, machine, tmp_path, talks):
    start_plan(machine, write_plan(tmp_path), replay=None if talks else "forever")
    relay = Relay(machine) if talks else Relay(machine, up=cut_off)
    relay.wait_for(b'"type":"done"')
    with relay.terminal() as port:
        assert barebench("collect", port, "-o", "out").status == 0
    assert repeats(table("out")) == all_repeats(2)


@pytest.mark.parametrize("again", ["collect", "run"])
def test_a_killed_host_picks_up_again(barebench, table, machine, tmp_path, again):
    plan = write_plan(tmp_path, repeat=20, duration="20ms")
    relay = Relay(machine)
    with relay.terminal() as port:
        assert (
            barebench("run", write_plan(tmp_path, name="a.toml"), "--on", port, "-o", "a").status
            == 0
        )
        with started("run", plan, "--on", port, "-o", tmp_path / "out"):
            wait_for_rows(tmp_path / "out", 2)
    relay.wait_for(b'"type":"end"', 4 + 20)
    with relay.terminal() as port:
        command = ["collect", port] if again == "collect" else ["run", plan, "--on", port]
        done = barebench(*command, "-o", "out", "--resume")
    assert done.status == 0, done.err
    assert repeats(table("out")) == all_repeats(20)
    assert relay.from_machine.count(b'"type":"plan"') == 2


def test_an_adapter_that_comes_back(barebench, table, machine, tmp_path):
    start_plan(machine, write_plan(tmp_path, repeat=30, duration="20ms"))
    relay, adapter, finished = Relay(machine), tmp_path / "ttyUSB0", threading.Event()

    def plug_twice():
        with relay.terminal() as port:
            adapter.symlink_to(port)
            wait_for_rows(tmp_path / "out", 2)
            adapter.unlink()
        relay.wait_for(b'"type":"done"')
        with relay.terminal() as port:
            adapter.symlink_to(port)
            finished.wait()

    thread = threading.Thread(target=plug_twice)
    thread.start()
    wait_until(adapter.exists)
    try:
        done = barebench("collect", adapter, "-o", "out")
    finally:
        finished.set()
        thread.join()
    assert (done.status, "is back" in done.err) == (0, True)
    assert repeats(table("out")) == all_repeats(30)


def test_a_line_that_ends_keeps_what_came(barebench, table, tmp_path):
    (tmp_path / "said").write_bytes(b"".join(frames(whole_run())[:-3]))
    done = barebench("collect", "exec:cat said; echo session closed >&2; exit 3", "-o", "out")
    assert (done.status, len(table("out"))) == (1, 2)
    assert "status 3: session closed" in done.err


def test_a_machine_that_hangs(barebench, table, tmp_path):
    hung = [*opening(2), *repeat(1), {**repeat(2)[0], "limit_s": 0.2}]
    with terminal_that_has_said(b"".join(frames(hung))) as port:
        done = barebench("collect", port, "-o", "out", "--timeout", 0.5)
    assert (done.status, len(table("out"))) == (1, 1)
    assert "hangs in repeat 2 of `locks lock=mcs" in done.err
    assert b'{"type":"ending","cause":"hang"}' in (tmp_path / "out/stream.log").read_bytes()


def test_a_line_that_cannot_talk_is_no_hung_machine(barebench, table):
    lines = frames([*whole_run(), {"type": "ready", "after": "00000000"}])
    with terminal_that_has_said(b"".join(lines[:-3] + lines[-2:])) as port:
        done = barebench("collect", port, "-o", "out", "--timeout", 0.5)
    assert (done.status, len(table("out"))) == (1, 2)
    assert "1 record is missing" in done.err
    assert "hangs" not in done.err


def test_a_pyserial_url(barebench, table, machine, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with server.accept()[0] as peer, contextlib.suppress(OSError):
                Relay(machine).pump(peer.fileno(), peer.fileno(), threading.Event())

        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        url = f"socket://127.0.0.1:{server.getsockname()[1]}"
        assert barebench("run", write_plan(tmp_path), "--on", url, "-o", "out").status == 0
        thread.join()
    assert repeats(table("out")) == all_repeats(2)


@pytest.mark.parametrize(
    ("data", "said"),
    [(random.Random(1).randbytes(500), "wrong baud rate"), (b"", "silent")],
    ids=["garbage", "silence"],
)
@pytest.mark.parametrize("command", [["collect"], ["run", "demo", "--on"]], ids=["collect", "run"])
def test_a_line_without_records_names_the_cause(barebench, data, said, command):
    with terminal_that_has_said(data) as port:
        done = barebench(*command, port, "-o", "out", "--timeout", 0.3)
    assert (done.status, said in done.err) == (1, True)


def test_a_busy_port_gets_its_cure(barebench):
    with terminal_that_has_said(b"") as port, serial.Serial(port, exclusive=True):
        done = barebench("collect", port, "-o", "out")
    assert (done.status, f"fuser -v {port}" in done.err) == (2, True)


def test_a_port_that_minicom_has_locked_is_busy(barebench, monkeypatch, tmp_path):
    monkeypatch.setattr(ports, "LOCK_FOLDER", tmp_path)
    with terminal_that_has_said(b"") as port:
        (tmp_path / f"LCK..{port.rpartition('/')[2]}").write_text(f"{os.getpid():10} minicom\n")
        done = barebench("collect", port, "-o", "out")
    assert (done.status, "busy" in done.err) == (2, True)


def test_a_forbidden_port_gets_its_cure(barebench, monkeypatch):
    # File modes would not stop root.
    def refuse(port):
        raise serial.SerialException(errno.EACCES, "could not open port")

    monkeypatch.setattr(serial.Serial, "open", refuse)
    with terminal_that_has_said(b"") as port:
        done = barebench("collect", port, "-o", "out")
    assert (done.status, "usermod -aG" in done.err) == (2, True)
