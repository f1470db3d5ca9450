"""Tables as data, for the page and the terminal to lay out in their own ways."""

from dataclasses import dataclass, field
from typing import Literal

Tone = Literal["", "good", "warn", "bad", "dim"]


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    value: float | None = None  # makes the column numeric, and orders it
    aside: str = ""  # follows the text, less prominent
    notes: tuple[str, ...] = ()  # lines under it
    tone: Tone = ""


UNMEASURED = Cell("–", tone="dim")


@dataclass
class Table:
    title: str
    columns: list[str]
    rows: list[list[Cell]] = field(default_factory=list)
    note: str = ""

    @property
    def numeric(self) -> list[bool]:
        return [
            any(row[column].value is not None for row in self.rows)
            for column in range(len(self.columns))
        ]

    def without_empty_columns(self) -> "Table":
        used = [
            column
            for column in range(len(self.columns))
            if any(row[column].text and row[column] is not UNMEASURED for row in self.rows)
        ]
        columns = [self.columns[column] for column in used]
        rows = [[row[column] for column in used] for row in self.rows]
        return Table(self.title, columns, rows, self.note)


def count_cell(count: int, tone: Tone = "") -> Cell:
    return Cell(f"{count:,}", count, tone=tone if count else "")
