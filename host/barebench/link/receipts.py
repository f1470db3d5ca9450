"""Lines that carry a checksum, and what the machine's answers say that it made of them."""

from collections.abc import Iterable, Iterator
from zlib import crc32

from barebench.stream.framing import Record


def sealed(command: str) -> bytes:
    return f"{command} *{checksum(command):08x}\n".encode()


def checksum(command: str) -> int:
    return crc32(command.encode())


def acknowledged(ready: Record) -> int | None:
    """The checksum of the last line that the machine took in."""
    after = ready.get("after")
    try:
        return after if isinstance(after, int) else int(str(after), 16)
    except ValueError:
        return None


def lines_taken(records: Iterable[Record]) -> Iterator[tuple[int | None, list[Record]]]:
    """The checksum of each line that the machine took in, and the errors that refused it."""
    last, errors = None, list[Record]()
    for record in records:
        if record["type"] == "error":
            errors.append(record)
        elif record["type"] == "ready":
            # An empty, damaged or repeated line leaves `after` as it was.
            if acknowledged(record) != last:
                last = acknowledged(record)
                yield last, errors
            errors = []


def plan_refusals(commands: list[str], records: Iterable[Record]) -> list[Record] | None:
    """The errors that refuse a plan's commands. None if the open plan may not be the one sent.

    A line that is cut loses its checksum, and the machine takes the piece as typed by a person.
    """
    header, ours = checksum(commands[0]), set(map(checksum, commands))
    refusals = None
    for line, errors in lines_taken(records):
        if line == header:
            refusals = errors
        elif line in ours:
            refusals = None if refusals is None else refusals + errors
        # A refused `plan` still drops the open one. A refused `skip` keeps only ids of ours.
        elif not errors or str(errors[0].get("line")).startswith("plan"):
            refusals = None
    return refusals
