"""From raw files to tokenized splits, with an account of everything left out."""

import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from rankgan.core.console import tracked
from rankgan.core.errors import UserError, some
from rankgan.data.feature_store import FeatureFile
from rankgan.data.splits import DataSettings, divide
from rankgan.data.tokenizer import tidy, tokenize
from rankgan.data.vocabulary import Vocabulary, VocabularySettings
from rankgan.preparation.caption_files import Record, image_name, read_captions
from rankgan.preparation.image_names import Finder
from rankgan.preparation.text_files import read_play, read_sentences
from rankgan.preparation.vocabularies import extended, inherited
from rankgan.vision.pictures import find_pictures


@dataclass
class Item:
    """What a split keeps together: one sentence, or one image with its captions."""

    sentences: list[list[str]] = field(default_factory=list)
    image: str | None = None
    texts: list[str] = field(default_factory=list)  # the same, as written
    coco_id: int | None = None
    split: str | None = None


@dataclass(frozen=True)
class Prepared:
    vocabulary: Vocabulary
    splits: dict[str, list[Item]]
    notes: list[str]

    def sentences(self, split: str) -> list[list[str]]:
        return [sentence for item in self.splits[split] for sentence in item.sentences]

    def texts(self, split: str) -> list[str]:
        return [text for item in self.splits[split] for text in item.texts]

    def summary(self) -> list[str]:
        lines = []
        for name, items in self.splits.items():
            images = f" of {len(items):,} images" if items[0].image else ""
            lines.append(f"{name}: {len(self.sentences(name)):,} sentences{images}")
        train = self.sentences("train")
        lengths = sorted(map(len, train))
        return [
            *lines,
            f"lengths: {lengths[0]} to {lengths[-1]} tokens, median {lengths[len(lengths) // 2]}",
            *self.vocabulary.summary(train, self.texts("train")),
            *self.notes,
        ]


class _Sieve:
    """Tokenizes, applies the length limits, and counts what they cost."""

    def __init__(self, settings: VocabularySettings) -> None:
        self.subwords = settings.tokenizer == "subwords" or settings.source is not None
        if self.subwords and settings.too_long == "drop":
            raise UserError("vocabulary.too_long: sentences of subwords can only be cut")
        self.settings = settings
        self.counts: Counter[str] = Counter()

    def __call__(self, sentence: str) -> list[str] | None:
        rules = self.settings
        words = tokenize(sentence, rules.tokenizer, rules.lowercase)
        if len(words) < rules.min_length:
            why = f"under {rules.min_length} tokens" if words else "empty"
            self.counts[f"left out, {why}"] += 1
            return None
        if len(words) > rules.max_length:
            if rules.too_long == "drop":
                self.counts[f"left out, over {rules.max_length} tokens"] += 1
                return None
            if not self.subwords:  # those count their own, which are more
                self.counts[f"cut to {rules.max_length} tokens"] += 1
        return list(map(sys.intern, words))  # one string a word keeps a large corpus small

    def notes(self) -> list[str]:
        return [f"sentences {what}: {count:,}" for what, count in sorted(self.counts.items())]


def prepare_text(raw: Path, data: DataSettings, settings: VocabularySettings) -> Prepared:
    files: dict[str | None, str] = {None: data.text} if data.text else {}
    files |= data.splits.items()
    if not files:
        raise UserError("data.text: name the text file, relative to data/raw/EXPERIMENT")
    read = read_play if data.format == "play" else read_sentences
    return prepare_lines(
        {split: read(raw / file) for split, file in files.items()}, raw, data, settings
    )


def prepare_lines(
    lines: dict[str | None, list[str]], raw: Path, data: DataSettings, settings: VocabularySettings
) -> Prepared:
    """`lines` are by split, and under None where that is not given."""
    base = inherited(settings, raw)
    sieve = _Sieve(base.settings)
    items = [
        Item([words], texts=[tidy(line)], split=split)
        for split, own in lines.items()
        for line in tracked("sentences", own)
        if (words := sieve(line))
    ]
    prepared = _finish(items, data, base, "sentences", sieve.notes())
    training = set(map(tuple, prepared.sentences("train")))
    for split in ("validation", "test"):
        if shared := sum(tuple(words) in training for words in prepared.sentences(split)):
            prepared.notes.append(
                f"{split} sentences that are in the training text too: {shared:,}"
            )
    return prepared


def prepare_captions(raw: Path, data: DataSettings, settings: VocabularySettings) -> Prepared:
    if not data.captions:
        raise UserError("data.captions: name the caption file, relative to data/raw/EXPERIMENT")
    source = raw / (data.precomputed or data.images)
    available = FeatureFile(source).names if data.precomputed else find_pictures(source)
    records = [record for file in data.captions for record in read_captions(raw / file)]
    return match_captions(records, available, raw, data, settings)


def match_captions(
    records: list[Record],
    available: list[str],
    raw: Path,
    data: DataSettings,
    settings: VocabularySettings,
) -> Prepared:
    """Pair the captions with the `available` images."""
    base = inherited(settings, raw)
    finder, sieve = Finder(available), _Sieve(base.settings)
    items: dict[str, Item] = {}
    absent: dict[str, None] = {}
    for record in tracked("captions", records):
        image = finder.find(record.image)
        if image is None:
            absent[record.image] = None
        elif words := sieve(record.caption):
            item = items.setdefault(image, Item(image=image, coco_id=record.coco_id))
            item.sentences.append(words)
            item.texts.append(record.caption)
            _assign(item, record.split)
    if absent and not items:
        raise UserError(
            f"no caption matches an image: the captions name {some(list(absent), 3)}; "
            f"the images are {some(available, 3) or 'missing'}"
        )
    for split, file in data.splits.items():
        for name in read_sentences(raw / file):
            if (image := finder.find(image_name(name))) in items:
                _assign(items[image], split)
            else:
                absent[name] = None
    # With a list of training images, an image on no list is not meant to train.
    unlisted = [n for n, item in items.items() if "train" in data.splits and item.split is None]
    left_out = {
        "named but not found": list(absent),
        "with no caption": [name for name in available if name not in items],
        "in no split's list": unlisted,
    }
    notes = [f"images left out, {why}: {len(n):,} ({some(n)})" for why, n in left_out.items() if n]
    kept = [items[name] for name in sorted(items.keys() - unlisted, key=image_name)]
    return _finish(kept, data, base, "images", sieve.notes() + notes)


def _assign(item: Item, split: str | None) -> None:
    if split and item.split not in (None, split):
        raise UserError(f"{item.image} is listed in two splits, {item.split} and {split}")
    item.split = split or item.split


def _finish(
    items: list[Item], data: DataSettings, base: Vocabulary, unit: str, notes: list[str]
) -> Prepared:
    for split, file in data.splits.items():
        if not any(item.split == split for item in items):
            raise UserError("; ".join([f"{file} gives no usable {unit} for {split}", *notes]))
    try:
        positions = divide([item.split for item in items], data, unit)
    except UserError as error:
        raise UserError("; ".join([str(error), *notes])) from None
    splits = {name: [items[i] for i in chosen] for name, chosen in positions.items()}
    if spare := len(items) - sum(map(len, splits.values())):
        notes = [*notes, f"{unit} left out by data.max_train: {spare:,}"]
    read = Prepared(base, splits, notes)
    return Prepared(extended(base, read.sentences("train"), read.texts("train")), splits, notes)
