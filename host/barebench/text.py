"""Wording, and keeping other people's text harmless in a terminal."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

# Control characters, marks that reorder text, and halves of surrogate pairs.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with everything that a terminal would obey written out as an escape."""
    return UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def time_span(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f} s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours:,} h {minutes} min" if hours else f"{minutes} min"


def suggestion(name: str, valid: Iterable[str]) -> str:
    """A sentence's ending that offers the valid name most like `name`."""
    plain = unicodedata.normalize("NFKC", name[:100]).lower()
    nearest = difflib.get_close_matches(plain, list(valid), n=1, cutoff=0)
    return f"; the nearest is `{nearest[0]}`" if nearest else ""
