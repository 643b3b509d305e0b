"""All of a project's own metrics, as evaluation stores them."""

import math
from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any, NamedTuple

from rankgan.core.errors import UserError
from rankgan.core.jobs.job import Job
from rankgan.evaluation.text_parts import BLOCKS
from rankgan.metrics.monitored.own_metric import SECTION, OwnFunction, OwnMetric
from rankgan.metrics.own import own_metrics


class OwnScores(NamedTuple):
    values: dict[str, float | None]
    reasons: dict[str, str]  # why a value is null
    parts: dict[str, list[Any]]


class OwnMetrics(NamedTuple):
    functions: tuple[OwnFunction, ...] = ()

    def __call__(
        self,
        texts: Sequence[str],
        references: Sequence[Sequence[str]] = (),
        prompts: Sequence[Any] = (),
        parts: bool = False,
    ) -> OwnScores:
        """`parts` give one seed its interval: each item's number, or else those of blocks."""
        found, blocks = OwnScores({}, {}, {}), min(BLOCKS, len(texts))
        for function in self.functions:
            name, (value, each) = function.name, function(texts, references, prompts)
            found.values[name] = value if math.isfinite(value) else None
            if not math.isfinite(value):
                found.reasons[name] = f"`score` gave {value}"
            elif parts and each and references:
                found.parts[name] = [None if math.isnan(number) else number for number in each]
            elif parts:
                with suppress(UserError):  # a block may be too small for it
                    dealt = (slice(n, None, blocks) for n in range(blocks))
                    own = [function(texts[b], references[b], prompts[b]).value for b in dealt]
                    if all(map(math.isfinite, own)):
                        found.parts[name] = [part - fmean(own) + value for part in own]
        return found

    @property
    def signatures(self) -> dict[str, str]:
        return {function.name: f"own|{function.module.name}" for function in self.functions}


def open_own_metrics(job: Job) -> OwnMetrics:
    """Their files are imported now, so that a mistake there shows before anything trains."""
    job.blocks(SECTION)
    names = own_metrics(job.params, job.experiment)
    settings = {name: job.settings(OwnMetric, f"{SECTION}.{name}") for name in names}
    return OwnMetrics(tuple(OwnFunction.open(job, name, own) for name, own in settings.items()))


def watch_own_metrics(job: Job) -> None:
    for name, settings in own_metrics(job.params, job.experiment).items():
        settings.watch_deps(job, name)
