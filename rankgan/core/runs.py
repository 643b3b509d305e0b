"""Which runs an experiment has. Reports list them from here, never from the disk."""

from pydantic import Field

from rankgan.core.params import Kind
from rankgan.core.settings import Seed, Settings

HUMAN = "human"
PRETRAINED: dict[Kind, tuple[str, ...]] = {
    "oracle": ("mle", "mle_best"),
    "text": ("mle", "mle_best"),
    "captions": ("mle",),
}


class RunSettings(Settings):
    experiments: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    seeds: tuple[Seed, ...] = Field((0,), min_length=1)

    def rows(self, kind: Kind) -> tuple[str, ...]:
        return (*baselines(kind), *self.methods, *self.variants)


def baselines(kind: Kind) -> tuple[str, ...]:
    """The rows of a report that need no adversarial run."""
    return (HUMAN, *PRETRAINED[kind])
