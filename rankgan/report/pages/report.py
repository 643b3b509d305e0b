"""A report's page and README, both from report.j2."""

import base64
import hashlib
from typing import Any, NamedTuple
from urllib.parse import quote

from rankgan.core.files import atomic
from rankgan.core.layout import PAGE_FILE, Layout
from rankgan.report.figures import catalogue
from rankgan.report.figures.details import curve_metrics
from rankgan.report.figures.drawing import Drawn
from rankgan.report.pages import gallery, tables
from rankgan.report.pages.examples import WITHHELD, Examples, item_metric
from rankgan.report.pages.templates import as_markdown, as_page
from rankgan.report.papers import SOURCES
from rankgan.report.settings import ReportSettings
from rankgan.report.stored import README_FILE
from rankgan.report.verdicts.findings import Findings
from rankgan.report.verdicts.rule import RULE, basis

_IN_TEMPLATE: dict[str, Any] = {"rule": RULE, "sources": SOURCES, "withheld": WITHHELD}
_IN_TEMPLATE |= {"tables": tables, "catalogue": catalogue, "gallery": gallery}
_IN_TEMPLATE |= {"basis": basis, "item_metric": item_metric, "curve_metrics": curve_metrics}


class Rest(NamedTuple):
    """The listed runs that a report does not cover."""

    finished: dict[tuple[str, int], dict[str, Any]]  # their test scores, by method and seed
    waiting: dict[str, list[int]]  # each method's seeds


def report_pages(
    found: Findings,
    shown: Examples,
    settings: ReportSettings,
    drawn: dict[str, Drawn],
    rest: Rest | None,
) -> dict[str, bytes]:
    results = found.results
    images: dict[str | int, str] = {  # a figure by its name, and a thumbnail by its number
        name: _embedded("svg+xml", figure.svg.encode()) for name, figure in drawn.items()
    }
    for number, content in shown.thumbnails.items():
        images[number] = _linked(results.paths, content) if rest else _embedded("jpeg", content)
    values = _IN_TEMPLATE | {"title": results.paths.experiment, "rest": rest}
    values |= {"results": results, "found": found, "shown": shown, "settings": settings}
    readme, page = as_markdown("report.j2", **values), as_page("report.j2", images=images, **values)
    return {README_FILE: readme.encode(), PAGE_FILE: page.encode()}


def _embedded(subtype: str, content: bytes) -> str:
    return f"data:image/{subtype};base64,{base64.b64encode(content).decode()}"


def _linked(paths: Layout, thumbnail: bytes) -> str:
    """Outside the page, which `dvc push` sends. Named by its bytes, for older pages' sake."""
    file = paths.thumbnails / f"{hashlib.sha256(thumbnail).hexdigest()[:16]}.jpg"
    with atomic(file) as partial:
        partial.write_bytes(thumbnail)
    return f"../../{quote(file.as_posix())}"
