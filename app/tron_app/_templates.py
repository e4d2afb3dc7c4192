"""Reports: single HTML files that need nothing else. All that is put into them is escaped."""

from pathlib import Path
from typing import Any

import jinja2

from tron_env._util.files import write_atomically

STATIC = Path(__file__).parent / "static"
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader([STATIC.with_name("templates"), STATIC]),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)


def write_page(folder: Path, template: str, **values: Any) -> Path:
    path = folder / "report.html"
    write_atomically(path, render(template, title=folder, **values).encode(errors="replace"))
    return path
