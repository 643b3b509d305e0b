"""The text of a dvc.yaml: which of its stages are the user's, and how it is laid out."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedMap

from rankgan.core.sources import LAYERS
from rankgan.project.graph import name_of
from rankgan.project.locks import read_yaml, stages_in
from rankgan.project.yaml_text import dumped, on_one_line, parsed

_HEADER = "# `rankgan pipeline` writes this file from params.yaml. Stages of your own are kept.\n"


def is_earlier(file: Path) -> bool:
    """Whether a release that had one dvc.yaml for every project wrote it."""
    return any(_is_earlier_stage(stage) for stage in stages_in(file).values())


def _is_earlier_stage(stage: dict[str, Any]) -> bool:
    first = rf"rankgan (plan$|version --output|({'|'.join(LAYERS)}) \$\{{item\.exp)"
    return bool(re.match(first, str(stage.get("cmd"))))


def users_stages(file: Path) -> dict[str, Any]:
    return {
        name: stage
        for name, stage in stages_in(file).items()
        if name != name_of(stage.get("cmd")) and not _is_earlier_stage(stage)
    }


def as_text(file: Path, document: dict[str, Any], ours: Collection[str]) -> str:
    """Ours have a line for each field. What the user wrote keeps its layout and comments."""
    before = file.read_text("utf-8-sig") if file.exists() else ""
    written, plain = parsed(before) or {}, read_yaml(file)
    parts = [_HEADER, "stages:\n"] if document["stages"] else []
    for name, entry in document["stages"].items():
        if name in ours:
            node = CommentedMap({field: on_one_line(value) for field, value in entry.items()})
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
