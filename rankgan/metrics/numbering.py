"""From a model's tokens to numbered words, since BLEU and CIDEr count words whatever those are."""

from collections.abc import Iterable

from torch import Tensor

from rankgan.data.corpus import space_of
from rankgan.data.subwords import Subwords
from rankgan.data.vocabulary import BOUNDARY, Vocabulary
from rankgan.metrics.ngrams import Sentences


class Numbering:
    """With `count_end`, the end of a sentence is one more word."""

    def __init__(self, vocabulary: Vocabulary, count_end: bool = False) -> None:
        self.vocabulary, self.end = vocabulary, [""] if count_end else []
        self.lexicon = vocabulary.ids | {"": BOUNDARY}

    def references(self, sentences: Iterable[list[str]]) -> Sentences:
        """They keep their rare words, so the unknown token matches nothing."""
        return Sentences.from_words((words + self.end for words in sentences), self.lexicon)

    def __call__(self, tokens: Tensor) -> Sentences:
        """(N, T) generated sentences."""
        tokens, space = tokens.cpu(), space_of(self.vocabulary)
        if not isinstance(self.vocabulary, Subwords):  # a word's number is its id
            counted = space.actions(tokens) if self.end else space.words(tokens)
            return Sentences.from_tokens(tokens.numpy(), counted.numpy())
        rows = tokens.tolist()
        pairs = zip(self.vocabulary.decode(rows), rows, strict=True)
        sentences = (words + self.end * (BOUNDARY in row) for words, row in pairs)
        return Sentences.from_words(sentences, dict(self.lexicon))
