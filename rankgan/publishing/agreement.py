"""Whether a run has the settings of its publication. It is quick to import, for `rankgan run`."""

from typing import Any

from rankgan.core.config.overrides import leaves
from rankgan.core.config.params import Params
from rankgan.core.layout import Layout
from rankgan.report.stored import read_about, read_record


def changed_settings(params: Params, experiment: str) -> list[str]:
    """The keys in which the last run departs from the published one, but for the machine's."""
    paths = Layout(experiment)
    if not paths.published.exists():
        return []
    theirs, trained = read_record(paths.published)["settings"], read_about(paths.report)["settings"]
    ours = {
        stage: trained.get(stage.partition(" ")[2]) or {}
        if stage.startswith("adversarial ")
        else {section: params.merged(experiment, section) for section in sections}
        for stage, sections in theirs.items()
    }
    a, b = leaves(ours), leaves(theirs)
    differing = (key for key in a if key in b and _differ(a[key], b[key]))
    keys = (key.partition(".")[2] for key in differing)
    return [key for key in dict.fromkeys(keys) if not key.startswith(("runtime.", "report."))]


def _differ(one: Any, other: Any) -> bool:
    """Settings as written lack their defaults, inside a list of blocks too."""
    if isinstance(one, dict) and isinstance(other, dict):
        return any(_differ(one[key], other[key]) for key in one.keys() & other.keys())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) != len(other) or any(map(_differ, one, other))
    return bool(one != other)
