"""The report and the terminal's summary. Importing this package loads no plotting library."""

from pathlib import Path
from typing import TYPE_CHECKING

from barebench.results import Results

if TYPE_CHECKING:
    from rich.console import Console


def write_report(results: Results, output: Path, *, figures: str | None = None) -> None:
    """Writes the HTML file `output`.

    With `figures` (pdf, svg or png), each chart also goes to the folder `figures` beside it.
    """
    from barebench.report import page

    page.write_report(results, output, figures)


def print_summary(results: Results, console: "Console") -> None:
    from barebench.report import terminal

    terminal.print_summary(results, console)
