"""Writing params.yaml as people read it, with its comments and its short blocks on one line."""

import io
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from rankgan.core.config.overrides import leaves

_COMMENT_COLUMN = 28
_WIDTH = 90


def _yaml() -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 10**6, True
    yaml.representer.ignore_aliases = lambda _: True
    yaml.representer.add_representer(
        type(None), lambda writer, _: writer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml


def parsed(text: str) -> Any:
    """A document that `dumped` writes again as it was, but for what is changed in it."""
    return _yaml().load(text)


def dumped(document: Any) -> str:
    text = io.StringIO()
    _yaml().dump(document, text)
    return text.getvalue()


def laid_out(values: dict[str, Any], notes: dict[str, str], prefix: str = "") -> CommentedMap:
    """`notes` are comments by dotted key. A block that is deep and short, with none, is a line."""
    block = CommentedMap()
    for name, value in values.items():
        key, block[name] = prefix + name, on_one_line(value)
        line = "  " * key.count(".") + dumped({name: block[name]}).rstrip()
        as_block = len(line) > _WIDTH + 1 and isinstance(value, dict | list)
        if isinstance(value, dict) and value:
            noted = any(inner in notes for inner in leaves(value, f"{key}."))
            if as_block := as_block or noted or key.count(".") < 2:
                block[name] = laid_out(value, notes, f"{key}.")
        elif as_block:
            block[name].fa.set_block_style()
        if key in notes:
            used = len(line.partition(":")[0]) + 1 if as_block else len(line)
            block.yaml_add_eol_comment(notes[key], name, max(_COMMENT_COLUMN, used + 2))
    return block


def on_one_line(value: Any) -> Any:
    if isinstance(value, dict):
        value = CommentedMap({name: on_one_line(item) for name, item in value.items()})
    elif isinstance(value, list | tuple):
        value = CommentedSeq(map(on_one_line, value))
    else:
        return value
    value.fa.set_flow_style()
    return value
