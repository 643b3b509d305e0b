"""What a method provides to the training loop (docs/architecture.md)."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from rankgan.core.errors import UserError
from rankgan.core.jobs.own_call import OwnCall
from rankgan.core.parallel import own_rows, sharded
from rankgan.core.randomness import Key
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.models.decoding.rollouts import Scorer
from rankgan.models.generators.policy import Policy
from rankgan.models.rankers.joint_encoder import JointEncoder
from rankgan.models.rankers.text_network import TextNetwork
from rankgan.models.rankers.text_ranker import TextRanker

# Keyword arguments of a loss: tensors that were made on the host, since the loss may read none.
LossInputs = dict[str, Any]
HostInputs = tuple[Any, ...]  # what a network's `prepare` gave


class LoopSettings(Protocol):
    """What a built-in method's `check_settings` reads of the adversarial loop's."""

    rounds: int
    batch_size: int
    adversary_batch_size: int
    baseline: str


def require_batches_over(loop: LoopSettings, rows: int, what: str) -> None:
    for key in ("batch_size", "adversary_batch_size"):
        if (size := getattr(loop, key)) <= rows:
            raise UserError(f"adversarial.{key} of {size} must exceed {what} ({rows})")


class Turn(NamedTuple):
    """Where training stands, at one update or measurement."""

    generator: Policy
    key: Key
    progress: float  # the share of the rounds that are finished


class Reward(ABC):
    """Only `bind` is needed. The last six methods are hooks, in the order that they are called."""

    policy_gradient = True  # if not, the generator learns from `generator_loss` alone
    has_schedule = False  # if so, it reads `Turn.progress`, and more rounds make another run

    @abstractmethod
    def bind(self, real: Batch) -> Scorer:
        """Encode references and images once. Row b of a generated batch goes with row b here."""

    def floats_per_candidate(self) -> int:
        """The scorer's working memory, for the rollout budget."""
        return 1024

    def across_batch(self, scores: Tensor) -> Tensor:
        """(B, ...) -> (B, ...), on the whole batch, however it was cut into chunks and ranks."""
        return scores

    def check(self, batch_size: int, baseline: str) -> None:  # noqa: B027
        """Raise UserError if the loop does not suit this reward. `check_settings` comes sooner."""

    def on_start(self, generator: Policy) -> None:  # noqa: B027
        """Once, before any training. It may build networks, or refuse the generator."""

    def on_turn(self, turn: Turn) -> None:  # noqa: B027
        """Before every update, of the generator or of the adversary."""

    def before_generating(self) -> None:  # noqa: B027
        """Before the generator draws the sentences for one of its updates."""

    def generator_loss_inputs(self, fake: Batch) -> LossInputs:
        return {}

    def generator_loss(
        self, real: Batch, fake: Batch, values: Tensor, **inputs: Any
    ) -> Tensor | None:
        """A loss to add, given the values (B, T) of `fake`'s tokens. Each rank computes it all."""
        return None

    def token_values(self, fake: Batch, values: Tensor) -> Tensor:
        """(B, T) -> (B, T): the values that the policy gradient takes."""
        return values


class SentenceReward(Reward):
    """A reward that needs only text. `score` may also take `prompts` or `references`."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus

    @abstractmethod
    def score(self, sentences: list[str]) -> Sequence[float]:
        """A number for each; higher is better."""

    def bind(self, real: Batch) -> Scorer:
        groups = real.condition.groups

        def scores(candidates: Tensor, rows: Tensor) -> Tensor:
            items = None if groups is None else groups[rows].repeat_interleave(candidates.shape[1])
            values = self._scores_of(candidates.flatten(0, 1), items)
            flat = torch.tensor(values, dtype=torch.float32, device=rows.device)
            return flat.view(candidates.shape[:2])

        return scores

    def _scores_of(self, tokens: Tensor, groups: Tensor | None) -> list[float]:
        """`score`, for sentences (N, T) that were written for these items of the training split."""
        sentences, train = self.corpus.vocabulary.texts(tokens.tolist()), self.corpus.train
        items = [] if groups is None else groups.tolist()
        wanted = "references" in (*self._call.positional, *self._call.by_keyword)
        references = [self._references[item] for item in items] if wanted else []
        prompts = [train.prompts[item] for item in items] if train.prompts else []
        values = [float(value) for value in self._call(sentences, references, prompts)]
        if len(values) != len(sentences):
            raise UserError(f"`score` gave {len(values)} numbers for {len(sentences)} sentences")
        for value, sentence in zip(values, sentences, strict=True):
            if not math.isfinite(value):
                raise UserError(f"`score` gave {value} for {sentence!r}")
        return values

    def _scorer(self) -> Callable[..., Sequence[float]]:
        return self.score

    @cached_property
    def _call(self) -> OwnCall:
        if call := OwnCall.of(self._scorer(), self.corpus.kind):
            return call
        raise UserError(
            "a reward takes a list of texts, and where the data has them also `prompts` or "
            f"`references`; this data is of kind {self.corpus.kind.name}"
        )

    @cached_property
    def _references(self) -> list[list[str]]:
        train = self.corpus.train
        captions = map(" ".join, train.sentences())
        return train.responses or [[*islice(captions, n)] for n in np.diff(train.offsets)]


class FunctionReward(SentenceReward):
    """A plain function in the place of `score`."""

    def __init__(self, function: Callable[..., Sequence[float]], corpus: Corpus) -> None:
        """It is tried at once, so that a mistake need not wait for the pretraining."""
        super().__init__(corpus)
        self.function = function
        real = corpus.train.batch(np.arange(2))
        try:
            self._scores_of(real.tokens, real.condition.groups)
        except UserError:
            raise
        except Exception as error:  # it is the user's code, and can raise anything
            raise UserError(
                f"the reward failed on a list of sentences ({error!r:.200}); it must return a "
                "number for each"
            ) from error

    def score(self, sentences: list[str]) -> Sequence[float]:
        return self.function(sentences)

    def _scorer(self) -> Callable[..., Sequence[float]]:
        return self.function


class Adversary(nn.Module, Reward):
    """A reward that learns."""

    turn: Turn
    draws = 1  # generated sentences for each human one; `fake` then holds `real`'s rows repeated
    stops_early = False  # whether its pretraining ends once its `ranker` stops gaining

    def on_turn(self, turn: Turn) -> None:
        self.turn = turn

    def loss_inputs(self, real: Batch, fake: Batch) -> LossInputs:
        return {}

    @abstractmethod
    def forward(self, real: Batch, fake: Batch) -> Tensor:
        """The loss. Encode through `parallel.sharded`, so that ranks share the work."""

    def bind_learned(self, real: Batch) -> Scorer:
        """The learned part of the reward, whose AUC on held-out sentences is logged."""
        return self.bind(real)

    def loss_settings(self) -> Any:
        """All that `forward` depends on, as JSON. Runs that agree in it share one pretraining."""
        return None

    def reranker(self) -> JointEncoder | None:
        """What the model file keeps for best-of-N decoding."""
        return None

    def ranker(self, real: Batch) -> TextRanker | None:
        """What the model file keeps for ranking text, with `real` as its human sentences."""
        return None


class Shuffled(Adversary):
    """Makes a control of any adversary: each sentence gets another's rewards."""

    def across_batch(self, scores: Tensor) -> Tensor:
        # Rows are independent draws, so a rotation is a shuffle that leaves none in place.
        return scores.roll(1, 0)


class NetworkAdversary(Adversary):
    """One that encodes both batches' sentences with one of our networks."""

    network: TextNetwork | JointEncoder

    def on_start(self, generator: Policy) -> None:
        if isinstance(self.network, TextNetwork):
            self.network.attach(generator)

    def floats_per_candidate(self) -> int:
        return self.network.floats_per_sentence()

    def loss_inputs(self, real: Batch, fake: Batch) -> LossInputs:
        return {"read": self.read(torch.cat([real.tokens, fake.tokens]))}

    def read(self, tokens: Tensor) -> HostInputs:
        return self.network.prepare(tokens[own_rows(tokens)])


def encoded(encode: Callable[..., Tensor], read: HostInputs, *batches: Tensor) -> Tensor:
    """All the batches' sentences, with the ranks sharing the work."""
    return sharded(lambda tokens: encode(tokens, *read), torch.cat(batches))


class CaptionDiscriminator(NetworkAdversary):
    """An adversary that compares captions with images."""

    def __init__(self, network: JointEncoder) -> None:
        super().__init__()
        self.network: JointEncoder = network

    def reranker(self) -> JointEncoder:
        return self.network

    def match(self, images: Tensor, candidates: Tensor) -> Tensor:
        """(b, H), (b, N, T) -> (b, N): each candidate's similarity to its own image."""
        captions = each(self.network.captions, candidates)
        return self.network.similarity(images[:, None], captions)[:, 0]

    def similarities(self, real: Batch, fake: Batch, read: HostInputs) -> tuple[Tensor, Tensor]:
        """(B, B) of image i with human caption j, and (B,) of image i with its generated one."""
        images = sharded(self.network.images, real.condition.require_features())
        captions = encoded(self.network.captions, read, real.tokens, fake.tokens)
        human, machine = self.network.similarity(images, captions).chunk(2, 1)
        return human, machine.diagonal()


def each(function: Callable[[Tensor], Tensor], candidates: Tensor) -> Tensor:
    """Apply a function of sentences (n, T) to candidates (b, N, T)."""
    return function(candidates.flatten(0, 1)).unflatten(0, candidates.shape[:2])  # type: ignore[no-any-return]


def log_odds(similarity: Tensor, rivals: Tensor, gamma: float) -> Tensor:
    """Eq. 3 of both papers, as the log of P / (1 - P). (..., N), (..., C) -> (..., N).

    P = exp(gamma s) / (exp(gamma s) + sum_c exp(gamma s_c)) is the sigmoid of this, and both
    log P and log(1 - P) follow from it without overflow.
    """
    return gamma * similarity - torch.logsumexp(gamma * rivals, -1, keepdim=True)
