"""An experiment's samples under a pretrained language model, if its settings name one."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from rankgan.core.errors import UserError
from rankgan.data.corpus import Corpus
from rankgan.metrics.language_model import LanguageModel, LanguageModelSettings, Reading
from rankgan.metrics.undefined import Reasons
from rankgan.models.hub_encoder import HubEncoder
from rankgan.models.model_file import Model


class TextJudge:
    """People's sentences are read as the vocabulary prints them, just as samples are."""

    def __init__(self, corpus: Corpus, settings: LanguageModelSettings) -> None:
        self.corpus, self.settings = corpus, settings
        wanted = settings.model and corpus.space.has_end  # an oracle's numbers are no language
        self.model = LanguageModel(settings, corpus.test.device) if wanted else None
        self.human: dict[str, Reading] = {}
        if self.model and settings.mauve:
            for name, split in corpus.held_out.items():
                self.human[name] = self.model.read(self._texts(split.tokens))

    def require_independent(self, model: Model) -> None:
        sources = [model.require_generator().settings.network]
        if model.ranker and isinstance(model.ranker.network, HubEncoder):
            sources.append(str(model.ranker.network.settings.pretrained))
        if self.model and _bare(str(self.settings.model)) in map(_bare, sources):
            raise UserError(
                f"evaluate.text.judge.model: training started from {self.settings.model}, "
                "so it would not be independent; name another"
            )

    def read(self, tokens: Tensor) -> Reading | None:
        return self.model.read(self._texts(tokens)) if self.model else None

    def scores(self, read: Reading | None, split: str) -> tuple[dict[str, float | None], Reasons]:
        """And why any that was asked for is null."""
        if self.model is None or read is None:
            return dict.fromkeys(("lm_nll", "mauve")), {}
        return self.model.scores(read, self.human.get(split))

    def _texts(self, tokens: Tensor | NDArray[np.int32]) -> list[str]:
        return self.corpus.vocabulary.texts(tokens[: self.settings.samples].tolist())

    def signatures(self, samples: int) -> dict[str, str]:
        count = min(samples, self.settings.samples)
        return {"lm_nll, mauve": self.model.signature(count)} if self.model else {}


def _bare(name: str) -> str:
    """Without its owner or revision: gpt2 is openai-community/gpt2."""
    return name.partition("@")[0].rstrip("/").rpartition("/")[2]
