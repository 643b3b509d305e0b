"""Reading and writing dvc.yaml and its lock, in a small part of the time that DVC takes."""

import re
from collections import OrderedDict
from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml.resolver import implicit_resolvers

from rankgan.core.errors import UserError
from rankgan.core.files import exclusive_lock, replace_text
from rankgan.core.git import has_conflicts
from rankgan.core.jobs.sources import STAGE_CODE
from rankgan.core.layout import WORK
from rankgan.pipeline.files.yaml_text import dumped, on_one_line, parsed
from rankgan.pipeline.stage import StageId

Entry = dict[str, Any]  # a stage's `cmd`, and the `deps`, `params` and `outs` of its last run
_HEADER = "# `rankgan pipeline` writes this file from params.yaml. Stages of your own are kept.\n"
_SHORT_MATRIX = 100  # characters
_written: dict[Path, tuple[bytes, dict[str, Any]]] = {}
_texts: dict[str, str] = {}


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers: dict[str, Any] = {}  # noqa: RUF012


class _Dumper(yaml.CSafeDumper):
    yaml_implicit_resolvers: dict[str, Any] = {}  # noqa: RUF012

    def ignore_aliases(self, data: Any) -> bool:
        return True


# DVC's files are YAML 1.2, where `no` is a word and `5e-4` a number.
for _versions, _tag, _pattern, _first in implicit_resolvers:
    if (1, 2) in _versions:
        _Loader.add_implicit_resolver(_tag, _pattern, _first)
        _Dumper.add_implicit_resolver(_tag, _pattern, _first)
_Dumper.add_representer(OrderedDict, _Dumper.represent_dict)
# As DVC writes them, so that git sees no change when the two take turns.
_Dumper.add_representer(type(None), lambda d, _: d.represent_scalar("tag:yaml.org,2002:null", ""))
_Dumper.add_representer(float, lambda d, x: d.represent_scalar("tag:yaml.org,2002:float", repr(x)))


def editing() -> AbstractContextManager[None]:
    """Held while any pipeline or lock file is read in order to be written again."""
    return exclusive_lock(
        WORK / "pipeline.lock", "another rankgan is writing the pipeline", seconds=120
    )


def read_yaml(path: Path) -> dict[str, Any]:
    """Empty if there is no such file. The result is shared, so do not change it."""
    content = path.read_bytes() if path.exists() else b""
    if _written.get(path, [None])[0] != content:
        _written[path] = content, parse_yaml(path, content.decode("utf-8-sig"))
    return _written[path][1]


def parse_yaml(path: Path, text: str) -> dict[str, Any]:
    if has_conflicts(text):
        raise UserError(f"{path} has merge conflicts; `rankgan pipeline` resolves them")
    try:
        document = yaml.load(text, _Loader) or {}
    except yaml.YAMLError as error:
        raise UserError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(document, dict) or not isinstance(document.get("stages") or {}, dict):
        raise UserError(f"{path}: not a file of DVC's")
    for name, stage in (document.get("stages") or {}).items():
        if not isinstance(stage, dict):
            raise UserError(f"{path}: the stage {name} must be a block with a `cmd`")
    return document


def stages_in(path: Path) -> dict[str, Any]:
    return read_yaml(path).get("stages") or {}


def write_lock(path: Path, entries: dict[str, Entry]) -> None:
    rest = {"schema": "2.0"} | {k: v for k, v in read_yaml(path).items() if k != "stages"}
    texts = (_entry_text({name: entry}) for name, entry in entries.items())
    text = as_yaml(rest) + ("stages:\n" if entries else "stages: {}\n") + "".join(texts)
    replace_text(path, text)
    _written[path] = text.encode(), rest | {"stages": entries}


def as_yaml(document: Any) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def _entry_text(entry: dict[str, Entry]) -> str:
    if (key := repr(entry)) not in _texts:
        _texts[key] = as_yaml({"stages": entry}).removeprefix("stages:\n")
    return _texts[key]


def is_earlier(file: Path) -> bool:
    """Whether a release that had one dvc.yaml for every project wrote it."""
    return any(_is_earlier_stage(stage) for stage in stages_in(file).values())


def _is_earlier_stage(stage: dict[str, Any]) -> bool:
    first = rf"rankgan (plan$|version --output|({'|'.join(STAGE_CODE)}) \$\{{item\.exp)"
    return bool(re.match(first, str(stage.get("cmd"))))


def users_stages(file: Path) -> dict[str, Any]:
    return {name: stage for name, stage in stages_in(file).items() if not is_ours(name, stage)}


def is_ours(name: str, stage: dict[str, Any]) -> bool:
    which = StageId.read(stage.get("cmd"))
    return bool(which and which.name == name) or _is_earlier_stage(stage)


def pipeline_text(file: Path, document: dict[str, Any], ours: Collection[str]) -> str:
    """Ours are in block style. What the user wrote keeps its layout and comments."""
    before = file.read_text("utf-8-sig") if file.exists() else ""
    written, plain = parsed(before) or {}, read_yaml(file)
    parts = [_HEADER, "stages:\n"] if document["stages"] else []
    for name, entry in document["stages"].items():
        if name in ours:
            node = _in_block_style(entry)
            parts += [] if parts[-1].endswith(("stages:\n", "\n\n")) else ["\n"]
        else:
            node, above = written["stages"][name], before.splitlines(True)
            above = above[: written["stages"].lc.key(name)[0]]
            comment = re.search(r"(?m)(^ *#.*\n)*\Z", "".join(above))
            if comment and not parts[-1].endswith(comment[0]):
                parts.append(comment[0])
        parts.append(dumped({"stages": {name: node}}).removeprefix("stages:\n"))
    for key, value in document.items():
        if key != "stages":
            parts.append(
                dumped({key: written[key] if plain.get(key) == value else on_one_line(value)})
            )
    return "".join(parts)


def _in_block_style(entry: dict[str, Any]) -> dict[str, Any]:
    """An item a line, but for an output's flags, and a matrix if it is short."""
    outs = [
        {path: on_one_line(flags) for path, flags in out.items()} if isinstance(out, dict) else out
        for out in entry["outs"]
    ]
    node = entry | {"outs": outs}
    if "matrix" in entry and len(str(entry["matrix"])) <= _SHORT_MATRIX:
        node["matrix"] = on_one_line(entry["matrix"])
    return node
