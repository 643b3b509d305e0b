"""Filling the templates beside this file. Every value is escaped unless it is marked `safe`."""

import re
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from rankgan.core.console import printable
from rankgan.metrics import registry
from rankgan.report import names


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is. An underscore inside a word means nothing there."""
    text = re.sub(r"([\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text)
    return re.sub(r"\r\n?|\n", "<br>", text.replace("&", "&amp;").replace("<", "&lt;"))


def _escape_markdown(value: object) -> Markup:
    return value if isinstance(value, Markup) else Markup(markdown_text(str(value)))


def _escape_html(value: object) -> Markup:
    """`_fill` would take out a text's own indentation and blank lines."""
    if isinstance(value, Markup):
        return value
    return Markup(re.sub(r"\n(?=[ \n])", "&#10;", escape(value)))


def _no_list(paragraph: Markup) -> Markup:
    """Or a user's text could begin a list, a quotation or a rule."""
    return Markup(re.sub(r"^(\d*)([-+>]|[.)](?= ))", r"\1\\\2", paragraph))


_HTML = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    undefined=jinja2.StrictUndefined,
    autoescape=True,
    finalize=_escape_html,
    trim_blocks=True,
    lstrip_blocks=True,
)
_HTML.filters |= {"one_line": lambda markup: Markup(" ").join(markup.split()), "no_list": _no_list}
_HTML.globals |= {"names": names, "metric": registry.metric}
_MARKDOWN = _HTML.overlay(finalize=_escape_markdown)


def as_page(body: str, **values: Any) -> str:
    return _fill(_HTML.get_template("page.html.j2"), body=body, html=True, **values)


def as_markdown(body: str, **values: Any) -> str:
    return _fill(_MARKDOWN.get_template("page.md.j2"), body=body, html=False, **values)


def _fill(template: jinja2.Template, **values: Any) -> str:
    """Without the templates' own indentation, which Markdown would take for code."""
    text = re.sub(r"(?m)^ +", "", template.render(values))
    return printable(re.sub(r"\n{3,}", "\n\n", text).strip() + "\n")
