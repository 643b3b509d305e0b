"""Where stored settings, perhaps an earlier release's, are not those of now."""

from collections.abc import Iterator
from typing import Any

from rankgan.core.config.overrides import leaves
from rankgan.core.config.params import RETIRED, Params
from rankgan.core.errors import UserError
from rankgan.core.settings import Settings
from rankgan.evaluation.captions import CaptionEvaluation
from rankgan.evaluation.responses import ResponseEvaluation
from rankgan.evaluation.text import TextEvaluation
from rankgan.methods.registry import Methods
from rankgan.metrics import own
from rankgan.pipeline.sections import CLASSES

Sections = dict[str, dict[str, Any]]
_CLASSES: dict[str, type[Settings]] = {
    **CLASSES,
    "evaluate.text": TextEvaluation,
    "evaluate.captions": CaptionEvaluation,
    "evaluate.responses": ResponseEvaluation,
}


def departures(params: Params, experiment: str, now: Sections, stored: Sections) -> Iterator[str]:
    """Of one stage's settings. Those of the machine and of the page change no result."""
    for section, values in now.items():
        if section in ("runtime", "report"):
            continue
        try:
            theirs = {k: v for k, v in stored[section].items() if f"{section}.{k}" not in RETIRED}
            whole = _class_of(params, experiment, section).parse(section, theirs)
        except (KeyError, UserError):  # another method's, or with a key that is not ours
            yield section
            continue
        a, b = leaves(values), leaves(whole.model_dump(mode="json"))
        yield from (f"{section}.{key}" for key in a | b if a.get(key) != b.get(key))


def _class_of(params: Params, experiment: str, section: str) -> type[Settings]:
    if section.startswith("methods."):
        return Methods(params, experiment)[section.removeprefix("methods.")].settings
    return own.OwnMetric if section.startswith(own.SECTION) else _CLASSES[section]
