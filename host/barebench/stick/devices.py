"""What Linux knows of a disk, and whether it may be overwritten."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from barebench.errors import UsageError

ROOT = Path("/")  # of sys and proc
SYSFS_SECTOR_BYTES = 512


@dataclass(frozen=True)
class Disk:
    path: Path
    number: str  # major:minor
    model: str
    size: int
    sequence: str  # changes with the medium, on Linux 5.15 and later

    def __str__(self) -> str:
        size = f"{self.size / 1e9:.1f} GB" if self.size >= 1e9 else f"{self.size / 1e6:.0f} MB"
        return f"{self.path} ({self.model}, {size})"


def block_number(status: os.stat_result) -> str | None:
    if not stat.S_ISBLK(status.st_mode):
        return None
    return f"{os.major(status.st_rdev)}:{os.minor(status.st_rdev)}"


def writable_disk(path: Path) -> Disk:
    """Refuses all but a whole, removable disk that nothing uses."""
    try:
        number = block_number(path.stat())
    except OSError as error:
        raise UsageError(f"--write {path}: {error.strerror}") from error
    if not number:
        raise UsageError(f"{path} is not a disk; `lsblk` lists the disks, and -o writes a file")
    folder = (ROOT / "sys/dev/block" / number).resolve()
    if not folder.is_dir():
        raise UsageError(f"{path} is not listed in /sys, so it is not known to be removable")
    if (folder / "partition").exists():
        raise UsageError(f"{path} is a partition; name the whole stick, /dev/{folder.parent.name}")
    model = f"{_text(folder / 'device/vendor')} {_text(folder / 'device/model')}".strip()
    size = int(_text(folder / "size") or 0) * SYSFS_SECTOR_BYTES
    disk = Disk(path, number, model or "unknown model", size, _text(folder / "diskseq"))
    if _text(folder / "removable") != "1":
        raise UsageError(f"{disk} is not removable, so it is not written")
    if not size:
        raise UsageError(f"{disk} has no medium in it")
    if _text(folder / "ro") != "0":
        raise UsageError(f"{disk} is write-protected")
    for part in (folder, *sorted(file.parent for file in folder.glob("*/partition"))):
        if use := _use_of(part):
            raise UsageError(f"{disk} is in use: {part.name} {use}")
    return disk


def _text(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes()).strip()
    except OSError:
        return ""


def _use_of(part: Path) -> str | None:
    number, node = _text(part / "dev"), f"/dev/{part.name}"
    mounts = _text(ROOT / "proc/self/mountinfo")
    if not mounts:
        return "may be mounted, since /proc/self/mountinfo cannot be read"
    for fields in (line.split(" ") for line in mounts.split("\n")):
        # Btrfs gives its mounts numbers of their own, so the source's name counts too.
        if fields[2] == number or fields[-2] == node:
            place = fields[4].replace("\\040", " ")
            return f"is mounted on {place}; unmount it first"
    if node in _text(ROOT / "proc/swaps").split():
        return "is swap space"
    holder = next(part.glob("holders/*"), None)
    return f"is held by {holder.name}" if holder else None
