"""The manual's generated tables are current, and its links lead somewhere."""

import re

import pytest

from docs import tables
from tests.helpers import ROOT

PAGES = {str(page.relative_to(ROOT)): page for page in [*tables.pages(), ROOT / "CHANGELOG.md"]}


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_the_tables_are_current(name):
    text = PAGES[name].read_text("utf-8")
    assert text == tables.refreshed(text), "run `make docs`"


def test_one_seed_is_shown_with_no_deviation():
    assert tables.cell({"cider": 0.5, "cider_std": float("nan")}, "cider") == "0.500"


def test_every_table_is_on_a_page():
    text = "".join(page.read_text("utf-8") for page in PAGES.values())
    assert {block[2] for block in tables.BLOCK.finditer(text)} == tables.TABLES.keys()


@pytest.mark.parametrize("name", PAGES)
def test_every_link_resolves(name):
    page = PAGES[name]
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_code_names_only_pages_that_exist():
    folders = ("rankgan", "stages", "benchmarks", "examples", "experiments")
    files = [
        f for name in folders for f in (ROOT / name).rglob("*") if f.suffix in (".py", ".yaml")
    ]
    for file in [*files, ROOT / "params.yaml"]:
        for path in re.findall(r"docs/[\w/-]+\.md", file.read_text("utf-8")):
            assert path in PAGES, f"{file} names {path}"
