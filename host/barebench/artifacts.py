"""Where the compiled kernel and the native programs are."""

import os
from pathlib import Path

from barebench.errors import UsageError

CHECKOUT = Path(__file__).resolve().parents[2]


def artifact(name: str) -> Path:
    """The path of a build product, such as `kernel.elf` or `barebench-linux`.

    `BAREBENCH_BUILD` names another build folder than the checkout's.
    """
    path = Path(os.environ.get("BAREBENCH_BUILD") or CHECKOUT / "build") / name
    if not path.is_file():
        raise UsageError(f"{path} is missing: run `make` in the barebench checkout")
    return path
