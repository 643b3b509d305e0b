"""Text as a pretrained language model sees it: how likely it is, and how like people's."""

from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt, model_validator
from tokenizers import Tokenizer
from torch import Tensor

from rankgan.core import hub
from rankgan.core.errors import UserError
from rankgan.core.runtime import CPU
from rankgan.core.settings import Settings
from rankgan.metrics.monitored.ngrams import Floats, Integers
from rankgan.metrics.monitored.undefined import Reasons
from rankgan.models.generators.hub.layers import speed_up

FEWEST_FOR_MAUVE = 50  # a side; it sorts texts into one bucket for every ten
_TOKENS_AT_ONCE = 512  # each takes a row of logits
_MOST_POSITIONS = 2048  # at once, where a model has more or names no limit


class LanguageModelSettings(Settings):
    model: str | None = Field(None, description="a causal language model on the hub, for lm_nll")
    mauve: bool = Field(False, description="on that model's features; needs rankgan[mauve]")
    samples: PositiveInt = 500

    @model_validator(mode="after")
    def _mauve_has_a_model(self) -> Self:
        if self.mauve and not self.model:
            raise ValueError("mauve needs a language model for its features")
        return self

    def require_available(self) -> None:
        if self.model:
            hub.require_causal(self.model)
        if self.mauve and not find_spec("mauve"):
            raise UserError("MAUVE needs mauve-text: pip install 'rankgan[mauve]'")

    def require_independent(self, sources: Iterable[object]) -> None:
        """Of the hub models that a generator and its adversary start from."""
        if self.model and hub.is_among(self.model, sources):
            raise UserError(
                f"evaluate.text.judge.model: training starts from {self.model}, "
                "so it would not be independent; name another"
            )


class Reading(NamedTuple):
    """One entry for each text."""

    nats: Floats
    tokens: Integers
    features: Floats  # (N, width): the last layer after its last token

    @property
    def nll(self) -> float | None:
        return float(self.nats.sum() / self.tokens.sum()) if self.tokens.any() else None


class LanguageModel:
    def __init__(self, settings: LanguageModelSettings, device: torch.device) -> None:
        settings.require_available()
        name = str(settings.model)
        with CPU:
            self.network = hub.pretrained_network("AutoModelForCausalLM", name).to(device)
        speed_up(self.network)
        tokenizer = hub.open_pretrained("AutoTokenizer", name)
        marks = (tokenizer.bos_token_id, tokenizer.eos_token_id)
        if not (starts := [mark for mark in marks if mark is not None]):
            raise UserError(f"{name} has no token with which to start a text")
        self.settings, self.start = settings, starts[0]
        positions = getattr(self.network.config, "max_position_embeddings", None)
        self.window = min(positions or _MOST_POSITIONS, _MOST_POSITIONS)
        self.tokenizer = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # a user's text stays text

    @torch.no_grad()
    def read(self, texts: Sequence[str]) -> Reading:
        """Each text follows the start token. Its end is not scored."""
        encoded = self.tokenizer.encode_batch(list(texts), add_special_tokens=False)
        lengths = np.array([len(each.ids) for each in encoded], np.int64)
        nats = np.zeros(len(texts))
        features = np.zeros((len(texts), self.network.config.hidden_size))
        for length in np.unique(lengths):  # so nothing is padded
            alike = np.flatnonzero(lengths == length)
            for rows in np.array_split(
                alike, min(len(alike), 1 + len(alike) * length // _TOKENS_AT_ONCE)
            ):
                ids = [[self.start, *encoded[row].ids] for row in rows]
                tokens = torch.tensor(ids, device=self.network.device)  # (n, 1 + length)
                nats[rows], features[rows] = self._read_whole(tokens)
        return Reading(nats, lengths, features)

    def _read_whole(self, tokens: Tensor) -> tuple[Floats, Floats]:
        """(n, L) -> nats (n,), features (n, width). Past its window, the model moves on by half."""
        nats, done, length = np.zeros(len(tokens)), 1, tokens.shape[1]
        for end in (*range(self.window, length, self.window // 2), length):
            part = tokens[:, max(0, end - self.window) : end]
            output = self.network(part, output_hidden_states=True, use_cache=False)
            first = part.shape[1] - (end - done)  # of the tokens that are not yet scored
            log_p = F.log_softmax(output.logits[:, first - 1 : -1], 2)
            nats -= log_p.gather(2, part[:, first:, None]).sum((1, 2)).cpu().numpy()
            done = end
        return nats, output.hidden_states[-1][:, -1].cpu().numpy()

    def scores(
        self, samples: Reading, human: Reading | None
    ) -> tuple[dict[str, float | None], Reasons]:
        """MAUVE is measured if there is `human` text."""
        scores = {"lm_nll": samples.nll, "mauve": mauve(samples, human) if human else None}
        reasons = {"lm_nll": "all are empty"} if samples.nll is None else {}
        if human and scores["mauve"] is None:
            reasons["mauve"] = f"it needs {FEWEST_FOR_MAUVE} samples and as many human sentences"
        return scores, reasons

    def signature(self, samples: int) -> str:
        return f"lm:{self.settings.model}|end:not-counted|samples:{samples}"


def mauve(samples: Reading, human: Reading) -> float | None:
    """Pillutla et al. (2021), on equally many of each. None for too few."""
    from mauve import compute_mauve  # optional, and slow to import

    if (count := min(len(samples.nats), len(human.nats))) < FEWEST_FOR_MAUVE:
        return None
    sides = {"p_features": human.features[:count], "q_features": samples.features[:count]}
    return float(compute_mauve(**sides, seed=0).mauve)
