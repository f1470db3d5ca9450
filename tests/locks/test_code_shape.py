"""The kernel's measuring loops as compiled. A contended lock's time depends on their shape."""

import re
import subprocess

import pytest

from support.lock_library import LOCKS, SOURCES
from support.native import BUILD, ROOT

LOOPS = ["run_pausing", "run_spinning", "run_by_policy", "run_waking", "run_sections"]
SIMPLE = ["tas", "ticket", "anderson", "mcs", "clh"]


def functions(lock):
    return functions_in(BUILD / "obj" / "kernel" / "locks" / f"{SOURCES[lock].stem}.o")


def functions_in(path):
    """The code of each, with the names of what it calls."""
    command = ["objdump", "-dr", "--no-show-raw-insn", path]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return dict(re.findall(r"<([\w.]+)>:\n(.*?)(?:\n\n|\Z)", listing, re.DOTALL))


@pytest.mark.parametrize("lock", ["none", *SIMPLE])
def test_the_loops_spin_inline_with_no_indirect_call_and_no_time_stamp(lock):
    code = functions(lock)
    assert not re.search(r"rdtsc|(call|jmp) +\*", "".join(code[loop] for loop in LOOPS))
    assert all(("pause" in code[loop]) == (lock != "none") for loop in (LOOPS[0], LOOPS[-1]))
    assert "pause" not in code["run_spinning"]


@pytest.mark.parametrize("lock", LOCKS)
def test_a_loop_that_only_spins_has_nothing_of_the_policies(lock):
    code = functions(lock)
    for loop in "run_pausing", "run_spinning":
        assert not re.search(r"_by_policy|wake_waiters|wait_finish", code[loop])
        assert code[loop].count("waiter_manner") == 1


@pytest.mark.parametrize("program", ["kernel.elf", "barebench-linux", "barebench-model"])
def test_no_function_asks_for_a_manner_that_it_changes(program):
    """The compiler may move the question to before the change."""
    changing = {
        name: code
        for name, code in functions_in(BUILD / program).items()
        if re.search(r"<waiter_(init|meter)>", code)
    }
    assert changing
    assert not [name for name, code in changing.items() if "<waiter_manner>" in code]


@pytest.mark.parametrize("lock", ["ticket", "partitioned", "anderson", "mcs", "clh", "ttas"])
def test_a_turn_of_a_spin_has_one_branch(lock):
    steps = re.findall(r"^ *(\w+):\t(\w+) *(\w*)", functions(lock)["run_pausing"], re.MULTILINE)
    pauses = [at for at, (_, name, _) in enumerate(steps) if name == "pause"]
    assert pauses
    for at in pauses:
        branch = next(index for index in range(at, len(steps)) if steps[index][1][0] == "j")
        # It goes back or, where the compiler has unrolled the loop, on to the next turn.
        assert steps[branch][2] in {steps[each][0] for each in pauses} or branch + 1 in pauses


@pytest.mark.parametrize("lock", LOCKS)
def test_a_spin_lies_in_no_function_that_the_compiler_alone_kept_apart(lock):
    texts = [path.read_text() for path in (SOURCES[lock], *(ROOT / "locks").glob("*.h"))]
    meant = re.findall(r"OUT_OF_LINE [\w *]*?(\w+)\(", "".join(texts))
    meant += [*LOOPS, "acquire", "release", "read_acquire", "read_release", "execute", "serve"]
    spinning = {name.split(".")[0] for name, code in functions(lock).items() if "pause" in code}
    assert spinning <= set(meant)
