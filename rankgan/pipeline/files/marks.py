"""What a user may add to a stage of ours, and which stays with it wherever its record goes."""

import re
from typing import Any

from rankgan.pipeline import graph

# A stage's `frozen`, `desc` and `meta`, and under `outs` each output's own marks, by its path.
Marks = dict[str, Any]
# With `push: false` or `cache: false`, she keeps an output at home.
ON_OUTPUTS = ("push", "remote", "cache")


def marks_of(stage: dict[str, Any]) -> Marks:
    """From its entry in dvc.yaml."""
    marks = {key: stage[key] for key in ("frozen", "desc", "meta") if key in stage}
    if graph.is_our_description(marks.get("desc")):
        del marks["desc"]
    outs = {}
    for out in stage.get("outs", ()):
        for path, flags in out.items() if isinstance(out, dict) else ():
            own = {key: value for key, value in (flags or {}).items() if key in ON_OUTPUTS}
            if not path.startswith(("runs/", "data/")):  # we say what else git keeps
                own.pop("cache", None)
            if own:
                outs[path] = own
    return marks | ({"outs": outs} if outs else {})


def marks_on(path: str, marks: Marks) -> dict[str, Any]:
    """Those of one run's output, whose path in dvc.yaml stands for every seed."""
    return next((own for out, own in marks.get("outs", {}).items() if stands_for(out, path)), {})


def stands_for(template: str, path: str) -> bool:
    parts = re.split(r"\$\{item\.\w+\}", template)
    return bool(re.fullmatch("[^/]+".join(map(re.escape, parts)), path))


def privacy(flags: dict[str, Any]) -> dict[str, Any]:
    """The marks that give a file which quotes an output the same readers as that output."""
    at_home = {"push": False} if False in (flags.get("push"), flags.get("cache")) else {}
    return at_home | ({"remote": flags["remote"]} if "remote" in flags else {})
