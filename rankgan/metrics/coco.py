"""Caption accuracy through pycocoevalcap's scorers, called one by one."""

import subprocess
import threading
from typing import Any

import regex
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.spice.spice import Spice

from rankgan.core.errors import UserError
from rankgan.data.vocabulary import Vocabulary
from rankgan.metrics.captions import within_images
from rankgan.metrics.monitored import undefined
from rankgan.metrics.monitored.java import ScoringSettings, english_java, ptb_tokenize, require_java

Captions = dict[int, list[str]]


class CaptionScorer:
    def __init__(self, settings: ScoringSettings, vocabulary: Vocabulary) -> None:
        require_java(settings)
        self.settings, self.vocabulary = settings, vocabulary
        self._meteor: Any = None  # started once, when first needed: it takes half a minute
        self._tokenized: dict[str, str] = {}

    @property
    def tokenizer(self) -> str:
        return "ptb" if self.settings.tokenizer == "ptb" else self.vocabulary.settings.tokenizer

    @property
    def signature(self) -> str:
        return f"pycocoevalcap|bleu:corpus,closest|cider:d,idf-of-split|tok:{self.tokenizer}"

    def __call__(
        self, captions: list[str], references: list[list[str]], orders: tuple[int, ...] = (4,)
    ) -> tuple[dict[str, float | None], list[float | None]]:
        """The corpus scores, and each image's CIDEr-D. None where `reasons` has a reason."""
        reasons = self.reasons(references)
        if not captions:
            return dict.fromkeys((*(f"bleu_{n}" for n in orders), *undefined.CAPTION_SCORES)), []
        results = {image: [text] for image, text in enumerate(self._tokenize(captions))}
        truths = dict(enumerate(self.tokenize(references)))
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
        by_image = [None] * len(each) if "cider" in reasons else each.tolist()
        return undefined.withhold(scores, reasons), by_image

    def several(
        self, groups: list[list[str]], references: list[list[str]]
    ) -> tuple[dict[str, float | None], undefined.Reasons]:
        """The scores of several captions for each image."""
        scores = within_images(self.words(groups), self.words(references))
        reasons = {name: "no image has two captions" for name in scores if scores[name] is None}
        if why := self.reasons(references).get("cider"):
            reasons |= dict.fromkeys(("self_cider", "oracle_cider"), why)
        return undefined.withhold(scores, reasons), reasons

    def reasons(self, references: list[list[str]]) -> undefined.Reasons:
        return undefined.for_captions(self.words(references))

    def words(self, groups: list[list[str]]) -> list[list[list[str]]]:
        return [[text.split() for text in group] for group in self.tokenize(groups)]

    def tokenize(self, groups: list[list[str]]) -> list[list[str]]:
        """Each text is tokenized once, since that may start Java."""
        if new := [*dict.fromkeys(t for g in groups for t in g if t not in self._tokenized)]:
            self._tokenized.update(zip(new, self._tokenize(new), strict=True))
        return [[self._tokenized[text] for text in group] for group in groups]

    def _tokenize(self, texts: list[str]) -> list[str]:
        if self.settings.tokenizer != "ptb":
            return [" ".join(self.vocabulary.tokenize(text)) for text in texts]
        cut = ptb_tokenize(texts)
        # It deletes the letters and vowel signs of scripts that it does not know.
        before, after = (len(regex.findall(r"[\p{L}\p{M}]", "".join(own))) for own in (texts, cut))
        if after < 0.97 * before:
            raise UserError(
                "the ptb tokenizer loses letters of this script. Pass --tokenizer words to "
                "`score`, or set evaluate.captions.scoring.tokenizer to vocabulary"
            )
        return cut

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
