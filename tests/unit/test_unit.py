"""Runs each C unit test in this folder."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PROGRAMS = HERE.parents[1] / "build" / "testing" / "unit"


@pytest.mark.parametrize("name", sorted(source.stem for source in HERE.glob("*.c")))
def test_c_unit(name):
    done = subprocess.run([PROGRAMS / name], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
