"""Talks to a machine over a line that may lose or damage anything, in both directions."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass

from barebench.errors import RunError
from barebench.link.listener import Listener, Position
from barebench.link.receipts import acknowledged, checksum, plan_refusals, sealed
from barebench.stream.framing import Record, parse
from barebench.text import time_span

ATTEMPTS = 20
RETRY_S = 1.0
# A large machine may be this long between two records while it starts.
BOOT_S = 300
SLOWEST_BYTES_PER_S = 960  # 9,600 baud
REPLAYS_TO_HEAR = 5
# Asking for a few known records again costs less than another round trip.
MERGE_WITHIN = 3
CTRL_C = b"\x03"
# Serial over LAN may keep back the last bytes typed until more follow, at most a packet's worth.
# The kernel ignores these.
PADDING = bytes(256)
PLAN_RECORDS = {"plan", "run", "begin", "series", "end", "done"}


@dataclass(frozen=True)
class Patience:
    """How long a machine may be silent before it counts as hung."""

    # For the first record. None: for ever.
    start_s: float | None
    # Beyond the time that the machine itself has asked for.
    slack_s: float
    # Our seconds for each of the machine's.
    slowdown: float = 1
    # Whether lines can be lost, so that silence is worth a question.
    lossy: bool = False


class SilenceError(RunError):
    """The machine has been silent for longer than it may be."""


class Dialogue:
    def __init__(self, listener: Listener, patience: Patience) -> None:
        self.listener = listener
        self.patience = patience
        self._commanded = self._wrote = time.monotonic()
        self._asked = 0
        # A line gets it after two silences in a row. It is more bytes to damage, so damage ends it.
        self._padding = b""

    @property
    def position(self) -> Position:
        assert self.listener.position
        return self.listener.position

    def write(self, data: bytes) -> None:
        self.listener.line.write(data + self._padding)
        self._wrote = time.monotonic()

    def poll(self, sending_s: float = 0) -> list[Record]:
        """Listens briefly. Asks a silent machine for a sign of life, and gives up on a hung one.

        `sending_s` is how long what was last written may take to arrive.
        """
        records = self.listener.poll()
        if records:
            self._asked = 0
        if any(record["type"] == "error" for record in records):
            self._padding = b""
        self._check_alive()
        idle_s = min(self.listener.quiet_s, time.monotonic() - self._wrote)
        if self.patience.lossy and idle_s > sending_s + self._pause_s():
            if self._asked:
                self._padding = PADDING
            self._asked = min(self._asked + 1, 10)
            self.write(b"\n")
        return records

    def await_prompt(self) -> None:
        """Returns once the machine waits for a command, however long its present plan takes."""
        while not (self.listener.position and self.position.at_prompt):
            self._poll_alive()
            if self.listener.position and self.position.fruitless_replays:
                self.position.fruitless_replays = 0
                self.write(CTRL_C)

    def send(self, command: str) -> list[Record]:
        """Delivers a command that is safe to send twice, and returns the records heard.

        It returns at the next prompt, or as soon as a plan has begun.
        """
        boot = self.position.boot
        heard: list[Record] = []
        for _ in range(ATTEMPTS):
            self.write(sealed(command))
            self._commanded, again = self._wrote, False
            while not (again and self.position.at_prompt):
                records = self._poll_alive(len(command) / SLOWEST_BYTES_PER_S)
                heard += records
                if self.position.boot is not boot:
                    raise RunError("the machine restarted")
                if command == "end" and any(r["type"] in PLAN_RECORDS for r in records):
                    return heard
                if records and self.position.at_prompt:
                    if acknowledged(self.position.newest) == checksum(command):
                        return heard
                    # Any other prompt may be the late answer to an earlier question.
                    again |= self._wrote > self._commanded
                again |= any(record["type"] == "error" for record in records)
        raise RunError(f"the line damaged `{command[:60]}` {ATTEMPTS} times; check the cable")

    def join(self) -> list[Record]:
        """Has a waiting machine introduce itself again, so that a log can start here."""
        self.position.wanted_from = self.position.newest_number + 1
        # A prompt before `hello` tells a reader that the boot's earlier records are not missing.
        return self.send("# a host joins") + self.send("machine") + self.fill_gaps()

    def queue_plan(self, commands: list[str]) -> list[Record]:
        """Sends a plan without its `end`, and returns the `error` records that refuse any of it."""
        # The comment is answered after every second copy of a command that is still on its way.
        # No piece of it is a command.
        commands = [*commands, "# sent"]
        for _ in range(ATTEMPTS):
            first = self.position.newest_number + 1
            for command in commands:
                self.send(command)
            numbers = range(first, self.position.newest_number + 1)
            self.fill_gaps()
            bodies = self.position.boot.bodies
            if all(number in bodies for number in numbers):
                errors = plan_refusals(commands, (parse(bodies[n]) for n in numbers))
                if errors is not None:
                    return errors
        raise RunError(f"the line damaged the plan {ATTEMPTS} times; check the cable")

    def fill_gaps(self) -> list[Record]:
        """At the prompt, asks again for lost records, for as long as that brings any."""
        heard: list[Record] = []
        fruitless = 0
        while not self.position.is_whole() and fruitless < REPLAYS_TO_HEAR:
            gaps = self.position.boot.gaps(self.position.wanted_from)
            for span in merged(gaps):
                heard += self.send(f"resend {span.start} {span.stop - 1}")
            bodies = self.position.boot.bodies
            found = any(number in bodies for gap in gaps for number in gap[-10_000:])
            fruitless = 0 if found else fruitless + 1
        return heard

    def has_finished(self) -> bool:
        """Whether a plan's records are all here, or no more of them will come."""
        if not self.listener.position:
            return False
        position = self.position
        if position.at_prompt:
            # If no answer comes the line cannot talk, and what is missing will be counted.
            with contextlib.suppress(SilenceError):
                self.fill_gaps()
            return True
        if position.panicked:
            return True
        return position.done_number is not None and (
            position.is_whole()
            or position.fruitless_replays >= REPLAYS_TO_HEAR
            or self.listener.silent_s > self.patience.slack_s / 3
        )

    def _poll_alive(self, sending_s: float = 0) -> list[Record]:
        records = self.poll(sending_s)
        if self.listener.position and self.position.panicked:
            raise RunError("the machine has stopped, and needs a reset")
        return records

    def _pause_s(self) -> float:
        """How long to wait before the next question."""
        position = self.listener.position
        if position and not (position.booting or position.in_plan):
            return RETRY_S
        # Never into a measuring window, and ever less often, since it may be a firmware's menu.
        return self._window_s() + RETRY_S * 1.5**self._asked

    def _window_s(self) -> float:
        """How long the machine said that it may be silent."""
        position = self.listener.position
        if position and position.newest.get("type") == "begin":
            return position.longest_limit_s * self.patience.slowdown
        return 0

    def _check_alive(self) -> None:
        position = self.listener.position
        waited_s = time.monotonic() - self._commanded
        if not position:
            limit_s = self.patience.start_s
            if limit_s is not None and waited_s > limit_s:
                raise SilenceError(f"no record came in {time_span(limit_s)}: {self._why_silent()}")
            return
        allowed_s = self._window_s()
        in_repeat = position.newest.get("type") == "begin"
        if self.patience.lossy and position.in_plan and not in_repeat:
            # The `begin` of a long repeat may have been lost.
            allowed_s = max(position.longest_limit_s, position.plan_s)
        allowed_s += self.patience.slack_s
        if position.booting:
            allowed_s = max(allowed_s, self.patience.start_s or BOOT_S)
        if min(self.listener.silent_s, waited_s) > allowed_s:
            where = f" in {describe_repeat(position.newest)}" if in_repeat else ""
            raise SilenceError(
                f"the machine hangs{where}: no record came for {time_span(allowed_s)} "
                "(--timeout gives it longer)"
            )

    def _why_silent(self) -> str:
        deframer = self.listener.stream.deframer
        if deframer.bytes_seen:
            return deframer.why_empty()
        if self.patience.lossy:
            return "the line is silent; check the cable, the port and that the image has booted"
        return "the kernel did not start (--timeout gives it longer)"


def merged(gaps: list[range]) -> Iterator[range]:
    span = gaps[0]
    for gap in gaps[1:]:
        if gap.start - span.stop > MERGE_WITHIN:
            yield span
            span = gap
        span = range(span.start, gap.stop)
    yield span


def describe_repeat(begin: Record) -> str:
    params = begin.get("params")
    settings = params.items() if isinstance(params, dict) else ()
    point = " ".join(f"{key}={value}" for key, value in settings)
    return f"repeat {begin.get('rep')} of `{begin.get('experiment')} {point}`"
