"""Resolving git's conflicts in the files that rankgan writes, once params.yaml is merged."""

from pathlib import Path
from typing import Any

from rankgan.core.config.params import Params, value_at
from rankgan.core.errors import UserError, some
from rankgan.core.files import edit_text
from rankgan.core.git import ask_git, has_conflicts
from rankgan.core.layout import INDEX, PIPELINE_FILE, Layout
from rankgan.pipeline.files.dvc_files import Entry, as_yaml, is_ours, parse_yaml
from rankgan.pipeline.files.records import UNLISTED_FILE, recorded_params
from rankgan.pipeline.files.yaml_text import dumped, parsed


def resolve_conflicts(params: Params) -> list[Path]:
    """Return the files that had any. A report's take one side, and are then out of date."""
    unmerged = ask_git("diff", "-z", "--name-only", "--relative", "--diff-filter=U").split("\0")
    files = [file for file in map(Path, dict.fromkeys(unmerged)) if file.is_file()]
    reported = {INDEX, INDEX.with_suffix(".md")}
    for name in params.experiments:
        reported.update(Layout(name).tracked_report(params.kind(name)))
    resolved = []
    for file in files:
        if not has_conflicts(file.read_text("utf-8", errors="replace")):
            continue
        # As git numbers them: the common ancestor, this branch, and the one that is merged in.
        base, ours, theirs = (ask_git("show", f":{n}:./{file.as_posix()}") for n in (1, 2, 3))
        if file.name == PIPELINE_FILE.name:
            edit_text(file, _pipeline(file, base, ours, theirs))
        elif file.name == "dvc.lock" or file == UNLISTED_FILE:
            versions = [parse_yaml(file, text) for text in (base, ours, theirs)]
            merged = _unlisted(*versions[1:]) if file == UNLISTED_FILE else _lock(params, *versions)
            edit_text(file, as_yaml(merged))
        elif reported & {file, file.parent}:
            edit_text(file, ours)
        else:
            continue
        resolved.append(file)
    return resolved


def _pipeline(file: Path, *texts: str) -> str:
    """Each side's changes to the user's stages and marks. Ours are written anew afterwards."""
    base, ours, theirs = (parsed(text) or {} for text in texts)
    stages = [document.setdefault("stages", {}) for document in (base, ours, theirs)]
    disputed = []
    for name in _take_changes(*stages):
        old, mine, new = (side.get(name) or {} for side in stages)
        if not is_ours(name, mine or new):
            disputed.append(name)
        elif mine and new and "outs" in _take_changes(old, mine, new):
            mine["outs"] = [*mine["outs"], *new["outs"]]  # so that the marks of both are read
    theirs["stages"] = ours["stages"]
    if disputed := disputed + _take_changes(base, ours, theirs):
        raise UserError(f"{file}: both branches changed {some(disputed)}; merge that by hand")
    return dumped(ours)


def _lock(params: Params, *versions: dict[str, Any]) -> dict[str, Any]:
    """Whole records from either side. Lines of both would name one run's model for another's."""
    base, ours, theirs = (dict(version.get("stages") or {}) for version in versions)
    for name in _take_changes(base, ours, theirs):
        if name in theirs and (name not in ours or not _fits(params, ours[name])):
            ours[name] = theirs[name]
    return versions[1] | {"stages": ours}


def _take_changes(base: Any, ours: Any, theirs: Any) -> list[str]:
    """Give `ours` what only `theirs` has changed since `base`, and return the disputed keys."""
    disputed = []
    for key in [*dict.fromkeys([*ours, *theirs])]:
        old, mine, new = (side.get(key) for side in (base, ours, theirs))
        if new in (old, mine):
            continue
        if mine != old:
            disputed.append(key)
        elif new is None:
            del ours[key]
        else:
            ours[key] = new
    return disputed


def _fits(params: Params, entry: Entry) -> bool:
    """Whether it ran with the settings that the merge has left."""
    return all(
        value_at(params.document(file), key) == value
        for (file, key), value in recorded_params(entry).items()
        if file.name == params.path.name and file.exists()
    )


def _unlisted(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, Any]:
    outs = {out["path"]: out for side in (theirs, ours) for out in side.get("outs", ())}
    metas = [side.get("meta", {}) for side in (theirs, ours)]
    runs = [entry for meta in metas for entry in meta.get("runs", ())]
    marks = metas[0].get("marks", {}) | metas[1].get("marks", {})
    return {"outs": [*outs.values()], "meta": {"runs": runs, "marks": marks}}
