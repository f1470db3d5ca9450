"""Fills a page's template. Every value is escaped, apart from the drawings."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from barebench.export import replacing
from barebench.report.text import one_line

TEMPLATES = Path(__file__).parent / "templates"
MOST_TABLE_ROWS = 5000  # a browser is slow to sort and filter more


def _clean(value: object) -> object:
    return value if isinstance(value, Markup) else one_line(value)


def write_page(template: str, output: Path, **context: Any) -> None:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_clean,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = (TEMPLATES / "tables.js").read_text(encoding="utf-8")
    environment.globals.update(
        style=Markup((TEMPLATES / "page.css").read_text(encoding="utf-8")),
        script=Markup(script),
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        most_rows=MOST_TABLE_ROWS,
    )
    with replacing(output) as file:
        file.writelines(environment.get_template(template).generate(**context))
