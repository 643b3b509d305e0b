"""Caption accuracy through pycocoevalcap's scorers, called one by one."""

import subprocess
import threading
from typing import Any

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.spice.spice import Spice

from rankgan.core.errors import UserError
from rankgan.data.vocabulary import Vocabulary
from rankgan.metrics.java import ScoringSettings, english_java, ptb_tokenize, require_java

Captions = dict[int, list[str]]


class CaptionScorer:
    def __init__(self, settings: ScoringSettings, vocabulary: Vocabulary) -> None:
        require_java(settings)
        self.settings, self.vocabulary = settings, vocabulary
        self._meteor: Any = None  # started once, when first needed: it takes half a minute

    @property
    def signature(self) -> str:
        ptb = self.settings.tokenizer == "ptb"
        tokenizer = "ptb" if ptb else self.vocabulary.settings.tokenizer
        return f"pycocoevalcap|bleu:corpus,closest|cider:d,idf-of-split|tok:{tokenizer}"

    def __call__(
        self, captions: list[str], references: list[list[str]], orders: tuple[int, ...] = (4,)
    ) -> tuple[dict[str, float | None], list[float]]:
        """The corpus scores, and each image's CIDEr-D."""
        flat = iter(self._tokenize(captions + [text for group in references for text in group]))
        results = {image: [next(flat)] for image in range(len(captions))}
        truths = {image: [next(flat) for _ in group] for image, group in enumerate(references)}
        if not any(text for group in truths.values() for text in group):
            raise UserError("the tokenizer leaves no word of the reference captions")
        cider, each = Cider().compute_score(truths, results)
        bleu, _ = Bleu(4).compute_score(truths, results, verbose=0)
        scores = {
            **{f"bleu_{order}": float(bleu[order - 1]) for order in orders},
            "meteor": self._score_meteor(truths, results) if self.settings.meteor else None,
            "rouge_l": float(Rouge().compute_score(truths, results)[0]),
            "cider": float(cider),
            "spice": _score_spice(truths, results) if self.settings.spice else None,
        }
        return scores, each.tolist()

    def _tokenize(self, texts: list[str]) -> list[str]:
        if self.settings.tokenizer == "ptb":
            return ptb_tokenize(texts)
        return [" ".join(self.vocabulary.tokenize(text)) for text in texts]

    def _score_meteor(self, truths: Captions, results: Captions) -> float:
        with english_java():
            self._meteor = meteor = self._meteor or Meteor()
        # Killing a stuck Java turns the scorer's endless read into an error.
        watchdog = threading.Timer(300 + len(results) / 5, meteor.meteor_p.kill)
        watchdog.start()
        try:
            return float(meteor.compute_score(_no_pipes(truths), _no_pipes(results))[0])
        except (ValueError, OSError):
            raise UserError("METEOR's Java process died or hung; it needs 2 GB of memory") from None
        finally:
            watchdog.cancel()
            meteor.lock = threading.Lock()  # a failed call keeps its lock, and __del__ waits on it


def _no_pipes(captions: Captions) -> Captions:
    """METEOR's protocol separates sentences by three pipes."""
    return {
        image: [" ".join(text.replace("|", " ").split()) for text in texts]
        for image, texts in captions.items()
    }


@english_java()
def _score_spice(truths: Captions, results: Captions) -> float:
    """`require_java` has found CoreNLP, so the scorer downloads nothing."""
    try:
        return float(Spice().compute_score(truths, results)[0])
    except subprocess.CalledProcessError as error:
        raise UserError(f"SPICE's Java process failed with code {error.returncode}") from None
