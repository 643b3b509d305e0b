"""What params.yaml tells of the listed runs before they are trained.

The evaluators check each model file again, since a user's method may tell less in advance.
"""

from functools import reduce
from inspect import isabstract, isclass
from typing import Any

from rankgan.core.config.overrides import leaves, merge
from rankgan.core.config.runs import runs_of
from rankgan.core.jobs.job import Job
from rankgan.methods.base import Adversary
from rankgan.methods.registry import Methods


def may_keep(methods: Methods, name: str, hook: str) -> bool:
    """False if `build` says which class it returns, and that class does not fill this hook."""
    made = methods[name].returns
    if not isclass(made) or isabstract(made):
        return True
    return getattr(made, hook, None) not in (None, getattr(Adversary, hook))


def hub_sources(job: Job, methods: Methods) -> list[object]:
    """The generator's network, and the pretrained encoder of each listed run's adversary."""

    def written(section: str) -> dict[str, Any]:
        return job.params.merged(job.experiment, section)

    sources = [leaves(written("pretrain")).get("generator.network")]
    for run in runs_of(job.params, job.experiment).trained:
        varied = (block.values for block in job.params.variant(job.experiment, run))
        own = reduce(merge, varied, written(f"methods.{methods.name_of(run)}"))
        sources.append(leaves(own).get("network.pretrained"))
    return sources
