"""Bochs, where unknown MSRs fault and MWAIT sleeps. The serial line is a pseudo-terminal."""

import contextlib
import os
import re
import select
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from barebench.errors import UsageError
from barebench.link.line import Line, LineClosedError
from barebench.link.process_line import ProcessLine
from barebench.targets.emulator_options import EmulatorOptions

CPUS_MAX = 14  # what its BIOS numbers beside the I/O APIC
DEFAULT_CPU = "corei7_haswell_4770"
# Instructions in a guest second, and so the TSC's rate. Fewer make timed windows pass sooner.
INSTRUCTIONS_PER_S = 20_000_000
MEMORY_MIB_MAX = 2048
POLL_S = 0.05
READ_BYTES = 1 << 16
LOG = "bochs.log"
COMMAND = ("bochs", "-q", "-f", "bochsrc", "-rc", "bochs.commands")
ERRORS_TO_OUTPUT = ("/bin/sh", "-c", 'exec "$@" 2>&1', "sh")

CONFIG = """\
memory: guest={memory}, host={memory}
romimage: file=$BXSHARE/BIOS-bochs-latest, options=fastboot
vgaromimage: file=$BXSHARE/VGABIOS-lgpl-latest
cpu: model={cpu}, count={cpus}, ips={ips}, ignore_bad_msrs=0, reset_on_triple_fault=0{msrs}
clock: sync=none, time0=utc
ata0-master: type=cdrom, path=image.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=term, dev={terminal}
# Without VBE no loader picks a graphics mode, which the terminal cannot show.
vga: extension=none
display_library: term
speaker: enabled=0
sound: driver=dummy
log: {log}
panic: action=fatal
error: action=ignore
info: action=ignore
debug: action=ignore{reports}
"""


class MsrWrite(NamedTuple):
    cpu: int
    msr: int
    value: int


def write_msrs(path: Path, values: Mapping[int, int]) -> Path:
    """Writes a file for `EmulatorOptions.bochs_msrs`: plain registers with these reset values."""
    path.write_text(
        "".join(
            f"{index:#05x} 0 {value >> 32:08x} {value & 0xFFFFFFFF:08x} "
            "00000000 00000000 00000000 00000000\n"
            for index, value in values.items()
        )
    )
    return path


def logged(workdir: Path, pattern: re.Pattern[str]) -> list[re.Match[str]]:
    """The matches in the log of a run with `bochs_log_msrs`, in order."""
    with (workdir / LOG).open(errors="replace") as log:
        return [found for found in map(pattern.search, log) if found]


def msr_writes(workdir: Path) -> list[MsrWrite]:
    """Every WRMSR of a run with `bochs_log_msrs`, in order. The firmware's are among them."""
    pattern = re.compile(r"\[CPU(\w+) *\] WRMSR: write (\w{8}):(\w{8}) to MSR (\w+)")
    return [
        MsrWrite(int(found[1], 16), int(found[4], 16), int(found[2] + found[3], 16))
        for found in logged(workdir, pattern)
    ]


def start(image: Path, workdir: Path, options: EmulatorOptions) -> Line:
    """Boots the image as a CD. Bochs's configuration and log are left in `workdir`."""
    if options.firmware != "bios":
        raise UsageError("Bochs has only a BIOS; use QEMU for UEFI")
    cpus = options.cpu_count("Bochs", CPUS_MAX)
    cpu = options.cpu or DEFAULT_CPU
    if not re.fullmatch(r"\w+", cpu, re.ASCII):
        raise UsageError(f"{cpu!r} is no Bochs model; `bochs --help cpu` lists them")

    if not shutil.which("bochs"):
        raise UsageError("Bochs is not installed: install bochs, bochsbios, vgabios and bochs-term")

    # Bochs cannot quote a path, so its files get plain names in its own folder.
    workdir.mkdir(parents=True, exist_ok=True)
    _copy(image, workdir / "image.iso")
    if options.bochs_msrs:
        _copy(options.bochs_msrs, workdir / "msrs.def")
    (workdir / "bochs.commands").write_text("continue\nquit\n")

    import tty  # Windows has none, and imports this module too.

    with contextlib.ExitStack() as stack:
        ours, theirs = os.openpty()
        stack.callback(os.close, ours)
        stack.callback(os.close, theirs)
        tty.setraw(theirs)
        logged = range(cpus if options.bochs_log_msrs else 0)
        (workdir / "bochsrc").write_text(
            CONFIG.format(
                cpu=cpu,
                cpus=cpus,
                memory=min(options.memory_mib(256), MEMORY_MIB_MAX),
                ips=INSTRUCTIONS_PER_S,
                msrs=', msrs="msrs.def"' if options.bochs_msrs else "",
                terminal=os.ttyname(theirs),
                log=LOG,
                reports="".join(f", cpu{number:x}=report" for number in logged),
            )
        )
        process = ProcessLine(
            [*ERRORS_TO_OUTPUT, *COMMAND, *options.extra_args],
            name="Bochs",
            cwd=workdir,
            env={**os.environ, "TERM": "vt100"},
        )
        stack.callback(process.close)
        return _BochsLine(process, ours, stack.pop_all())


def _copy(source: Path, destination: Path) -> None:
    with contextlib.suppress(shutil.SameFileError):
        shutil.copyfile(source, destination)


class _BochsLine:
    def __init__(
        self, process: ProcessLine, terminal: int, resources: contextlib.ExitStack
    ) -> None:
        self._process = process
        self._terminal = terminal
        self._resources = resources
        self._unsent = bytearray()
        self._messages = b""
        self._screen: int | None = None
        self._ending: LineClosedError | None = None
        os.set_blocking(terminal, False)

    def read(self, timeout_s: float) -> bytes:
        deadline = time.monotonic() + timeout_s
        while True:
            self._send()
            if not self._ending:
                self._take_messages()
                self._drain_screen()
            left_s = max(0, deadline - time.monotonic())
            if select.select([self._terminal], [], [], min(left_s, POLL_S))[0]:
                return os.read(self._terminal, READ_BYTES)
            if self._ending:
                raise self._ending
            if not left_s:
                return b""

    def write(self, data: bytes) -> None:
        self._unsent += data
        self._send()

    def close(self) -> None:
        self._resources.close()

    def _send(self) -> None:
        if self._unsent:
            with contextlib.suppress(BlockingIOError):
                del self._unsent[: os.write(self._terminal, self._unsent)]

    def _take_messages(self) -> None:
        try:
            self._messages = self._messages[-READ_BYTES:] + self._process.read(0)
        except LineClosedError as ending:
            text = self._messages.decode(errors="replace")
            said = re.search(r"(?:following message:\n|>>PANIC<< )(.*)", text)
            self._ending = LineClosedError(f"{ending}: {said[1] if said else text[-500:].strip()}")

    def _drain_screen(self) -> None:
        """Bochs draws on a terminal of its own making, and stops when that is full."""
        with contextlib.suppress(OSError):
            if self._screen is not None:
                os.read(self._screen, READ_BYTES)
            elif named := re.search(rb'connected to screen "(/dev/pts/\d+)"', self._messages):
                self._screen = os.open(named[1], os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
                self._resources.callback(os.close, self._screen)
