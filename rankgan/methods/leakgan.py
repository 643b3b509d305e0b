"""LeakGAN (Guo et al., 2018): the discriminator shows the generator its features.

We depart from the paper in these ways:

- The CNN has `hidden` filters of each width from 1 to 4, where the authors' has 1,720. The
  generator holds a copy, renewed before each update, so its file works alone. On real text it is
  not renewed from a discriminator that would give away its training sentences.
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

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.randomness import Key
from rankgan.core.settings import Dropout, Settings
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.methods.seqgan import Classifier
from rankgan.models.generators.leaked import LeakedPolicy
from rankgan.models.generators.policy import Policy
from rankgan.models.membership import Membership
from rankgan.models.rankers.text_cnn import TextCNN

KINDS = ("oracle", "text")
NEEDS_NETWORK = "leaked"
LOOP = {"rollouts": 4, "lr": 0.001, "mle_weight": 1.0}


class MethodSettings(Settings):
    delta: PositiveFloat = 12.0
    l2: NonNegativeFloat = 0.2
    dropout: Dropout = 0.25


class LeakGAN(Classifier):
    def __init__(self, settings: MethodSettings, corpus: Corpus) -> None:
        super().__init__(settings.l2)
        self.settings, self.corpus, self._has_held_back = settings, corpus, False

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
        if not self._gives_away():
            self._generator().reader.load_state_dict(self.network.state_dict())
        elif not self._has_held_back:
            self._has_held_back = True
            say(
                "note: the discriminator knows its training sentences by heart. While it does, "
                "the generator keeps an earlier copy of it, so that its file does not reveal them"
            )

    @torch.no_grad()
    def _gives_away(self) -> bool:
        if not self.corpus.kind.is_language:  # an oracle's sentences are nobody's
            return False
        members = Membership(self._generator(), self.corpus, Key(0) / "leaked")
        scores = (self._logit(batch.tokens) for batch in (members.trained, members.held_out))
        return members.leak(*scores) > 0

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
    return LeakGAN(settings, corpus)
