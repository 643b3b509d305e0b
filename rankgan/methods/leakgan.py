"""LeakGAN (Guo et al., 2018): the discriminator shows the generator its features.

We depart from the paper in these ways:

- The CNN has `hidden` filters of each width from 1 to 4, where the authors' has 1,720. The
  generator holds a copy, renewed before each update, so its file works alone.
- The worker follows four goals that include the newest one, which Eq. 4 leaves out. Its reward has
  no baseline.
- The generator is pretrained on the CNN's first, random weights, and not in turns with it.
- Every update has a likelihood term, where the paper puts an epoch of likelihood between every 15
  adversarial ones.
- We sample at temperature 1, and the authors' code at 0.67.
- On the oracle, the discriminator has only the training set, where the authors' code draws new
  oracle sentences.
"""

from typing import Any, cast

from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from rankgan.core.errors import UserError
from rankgan.core.settings import Dropout, Settings
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.methods.seqgan import Classifier
from rankgan.models.generators.leaked import LeakedPolicy
from rankgan.models.generators.policy import Policy
from rankgan.models.rankers.text_cnn import TextCNN

KINDS = ("oracle", "text")
NEEDS_NETWORK = "leaked"
LOOP = {"rollouts": 4, "lr": 0.001, "mle_weight": 1.0}


class MethodSettings(Settings):
    delta: PositiveFloat = 12.0
    l2: NonNegativeFloat = 0.2
    dropout: Dropout = 0.25


class LeakGAN(Classifier):
    def __init__(self, settings: MethodSettings) -> None:
        super().__init__(settings.l2)
        self.settings = settings

    def on_start(self, generator: Policy) -> None:
        """The discriminator starts as the CNN whose features the generator was pretrained on."""
        if not isinstance(generator, LeakedPolicy):  # a warm start's file decides, not params
            raise UserError(
                f"leakgan needs pretrain.generator.network: leaked, "
                f"and this generator is {generator.settings.network}"
            )
        cnn = generator.reader.settings.model_copy(update={"dropout": self.settings.dropout})
        self.classify_with(TextCNN(cnn, generator.space))
        self.network.load_state_dict(generator.reader.state_dict())

    def before_generating(self) -> None:
        self._generator().reader.load_state_dict(self.network.state_dict())

    def generator_loss(self, real: Batch, fake: Batch, values: Tensor, **inputs: Any) -> Tensor:
        """Eq. 7 pays the manager for good goals."""
        worth = rescaled(values, self.settings.delta)
        return -(worth * self._generator().foresight(fake.tokens)).sum() / len(fake)

    def token_values(self, fake: Batch, values: Tensor) -> Tensor:
        """Eq. 8 pays the worker for following them."""
        return self._generator().obedience(fake.tokens)

    def _generator(self) -> LeakedPolicy:
        return cast(LeakedPolicy, self.turn.generator)


def rescaled(values: Tensor, delta: float) -> Tensor:
    """(B, T): sigmoid(delta (0.5 - rank / B)), Eq. 11. A column's highest value has rank 1."""
    ranks = 1 + (values[None] > values[:, None]).sum(1)
    return (delta * (0.5 - ranks / len(values))).sigmoid()


def build(settings: MethodSettings, corpus: Corpus) -> LeakGAN:
    return LeakGAN(settings)
