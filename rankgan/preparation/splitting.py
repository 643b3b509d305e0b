"""From raw files to tokenized splits, with an account of everything left out."""

import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from rankgan.core.console import tracked
from rankgan.core.errors import UserError, some
from rankgan.data.feature_store import FeatureFile
from rankgan.data.image_files import find_images
from rankgan.data.prompts import Prompt
from rankgan.data.seen import Seen, image_hashes, seen_by, sentence_hash
from rankgan.data.splits import SPLITS, Candidate, DataSettings, divide
from rankgan.data.tokenizer import tidy, tokenize
from rankgan.data.vocabulary import MAX_LENGTH, Vocabulary, VocabularySettings
from rankgan.preparation.readers.captions.caption_files import (
    Additions,
    Record,
    image_name,
    read_additions,
    read_captions,
)
from rankgan.preparation.readers.captions.image_names import Finder
from rankgan.preparation.readers.columns import Wanted
from rankgan.preparation.readers.markers import markers_note, unmarked
from rankgan.preparation.readers.text_files import (
    BySplit,
    read_added,
    read_play,
    read_sentences,
    read_stored,
    without_markers,
)
from rankgan.preparation.vocabularies import extended, inherited


@dataclass
class Item:
    """What a split keeps together: one sentence, or an image or a prompt with its texts."""

    sentences: list[list[str]] = field(default_factory=list)
    image: str | None = None
    texts: list[str] = field(default_factory=list)  # the same, as written
    coco_id: int | None = None
    split: str | None = None
    added: bool = False  # after the project's first data
    content: int | None = None  # a hash of the sentence, or of the image's file
    copies: list[str] = field(default_factory=list)  # the image's other names
    prompt: Prompt = ""


@dataclass(frozen=True)
class Prepared:
    vocabulary: Vocabulary
    splits: dict[str, list[Item]]
    notes: list[str]
    held_out_is_new: bool = True  # known to be so, to the model that training starts from
    unused: list[Item] = field(default_factory=list)  # what `data.max_train` left out, for a judge
    has_labels: bool = False

    def sentences(self, split: str) -> list[list[str]]:
        return [sentence for item in self.splits[split] for sentence in item.sentences]

    def texts(self, split: str) -> list[str]:
        return [text for item in self.splits[split] for text in item.texts]

    def summary(self) -> list[str]:
        lines = []
        for name, items in self.splits.items():
            unit = f"sentences of {len(items):,} images" if items[0].image else "sentences"
            if items[0].prompt:
                form = "texts of {:,} labels" if self.has_labels else "responses to {:,} prompts"
                unit = form.format(len(items))
            lines.append(f"{name}: {len(self.sentences(name)):,} {unit}")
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
        if settings.max_length > MAX_LENGTH:
            raise UserError(f"vocabulary.max_length: a sentence has at most {MAX_LENGTH} tokens")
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


def project_lines(raw: Path, data: DataSettings) -> tuple[BySplit, BySplit]:
    """An experiment's first sentences, and those added since."""
    files: dict[str | None, str] = {None: data.text} if data.text else {}
    files |= data.splits.items()
    if not files:
        raise UserError("data.text: name the text file, relative to data/raw/EXPERIMENT")
    lines: BySplit = {}
    for split, file in files.items():
        path = raw / file
        own = {None: read_play(path)} if data.format == "play" else None
        for given, sentences in (own or read_stored(path, data.column)).items():
            lines.setdefault(split or given, []).extend(sentences)
    added: BySplit = {}
    for file in data.added:
        for given, sentences in read_added(raw / file).items():
            added.setdefault(given, []).extend(sentences)
    return lines, added


def prepare_text(raw: Path, data: DataSettings, settings: VocabularySettings) -> Prepared:
    lines, added = project_lines(raw, data)
    return prepare_lines(lines, raw, data, settings, added)


def prepare_lines(
    lines: BySplit,
    raw: Path,
    data: DataSettings,
    settings: VocabularySettings,
    added: BySplit | None = None,
) -> Prepared:
    base = inherited(settings, raw)
    sieve, items, markers = _Sieve(base.settings), [], 0
    for late, group in ((False, lines), (True, added or {})):
        for split, own in group.items():
            own, count = without_markers(own) if data.drop_markers else (own, 0)
            markers += count
            items += [
                Item(
                    [words],
                    texts=[tidy(line)],
                    split=split,
                    added=late,
                    content=sentence_hash(words),
                )
                for line in tracked("sentences", own)
                if (words := sieve(line))
            ]
    notes = markers_note(markers)
    prepared = _finish(items, raw, data, base, "sentences", sieve.notes() + notes)
    training = set(map(tuple, prepared.sentences("train")))
    for split in ("validation", "test"):
        if shared := sum(tuple(words) in training for words in prepared.sentences(split)):
            prepared.notes.append(
                f"{split} sentences that are in the training text too: {shared:,}"
            )
    return prepared


def project_captions(raw: Path, data: DataSettings) -> tuple[list[Record], Additions]:
    """An experiment's first captions, and those added since."""
    if not data.captions:
        raise UserError("data.captions: name the caption file, relative to data/raw/EXPERIMENT")
    wanted = Wanted(data.column, data.image_column)
    return (
        [record for file in data.captions for record in read_captions(raw / file, wanted)],
        read_additions(raw / file for file in data.added),
    )


def prepare_captions(raw: Path, data: DataSettings, settings: VocabularySettings) -> Prepared:
    records, added = project_captions(raw, data)
    source = raw / (data.precomputed or data.images)
    available = FeatureFile(source).names if data.precomputed else find_images(source)
    hashes = None if data.precomputed else image_hashes(source, available)
    return match_captions(records, available, raw, data, settings, added, hashes)


def match_captions(
    records: list[Record],
    available: list[str],
    raw: Path,
    data: DataSettings,
    settings: VocabularySettings,
    added: Additions = Additions(),  # noqa: B008
    hashes: Mapping[str, int] | None = None,
) -> Prepared:
    """Pair the captions with the `available` images, whose files have these `hashes`."""
    base = inherited(settings, raw)
    finder, sieve = Finder(available), _Sieve(base.settings)
    items: dict[str, Item] = {}
    absent: dict[str, None] = {}
    given = [*records, *added.records]
    texts = [record.caption for record in given]
    texts, markers = unmarked(texts) if data.drop_markers else (texts, 0)
    for place, record in enumerate(tracked("captions", given)):
        image = finder.find(record.image)
        late = place >= len(records) or image_name(image or "") in added.images
        if image is None:
            absent[record.image] = None
        elif words := sieve(texts[place]):
            item = items.setdefault(image, Item(image=image, coco_id=record.coco_id, added=late))
            item.sentences.append(words)
            item.texts.append(texts[place])
            if item.added == late:  # a later caption moves no image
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
    unlisted = [n for n, item in items.items() if not (item.split or item.added)]
    unlisted = unlisted if "train" in data.splits else []
    left_out = {
        "named but not found": list(absent),
        "with no caption": [name for name in available if name not in items],
        "in no split's list": unlisted,
    }
    notes = [f"images left out, {why}: {len(n):,} ({some(n)})" for why, n in left_out.items() if n]
    notes += markers_note(markers)
    kept = [items[name] for name in sorted(items.keys() - unlisted, key=image_name)]
    for item in kept:
        item.content = hashes[str(item.image)] if hashes else None
    kept = _merged(kept)
    if copies := [name for item in kept for name in item.copies]:
        notes.append(f"images merged with an equal file: {len(copies):,} ({some(copies)})")
    total = sum(len(item.texts) for item in kept)
    if repeats := total - sum(len(set(map(tuple, item.sentences))) for item in kept):
        notes.append(f"captions that repeat another of their image, kept: {repeats:,} of {total:,}")
    return _finish(kept, raw, data, base, "images", sieve.notes() + notes)


def _merged(items: list[Item]) -> list[Item]:
    """Equal files are one image, under its first name. If the data parts them, it trains."""
    first: dict[object, Item] = {}
    for item in sorted(items, key=lambda item: item.added):
        if (kept := first.setdefault(item.content or item.image, item)) is not item:
            kept.sentences += item.sentences
            kept.texts += item.texts
            kept.copies.append(str(item.image))
            if kept.added == item.added:  # a later copy moves no image
                kept.split = next((s for s in SPLITS if s in (kept.split, item.split)), None)
    return sorted(first.values(), key=lambda item: image_name(str(item.image)))


def _assign(item: Item, split: str | None) -> None:
    if split and item.split not in (None, split):
        raise UserError(f"{item.image} is listed in two splits, {item.split} and {split}")
    item.split = split or item.split


def _candidates(items: list[Item], data: DataSettings, seen: Seen) -> list[Candidate]:
    """An image is known by its name, and a sentence by its words, however it is tokenized."""
    keys = [image_name(item.image or "") for item in items]
    if keys and Path(keys[0]).is_absolute():  # `train` splits them as a project would
        folders = zip(*(key.split("/")[:-1] for key in keys), strict=False)
        shared = len(list(takewhile(lambda names: len(set(names)) == 1, folders)))
        keys = [key.split("/", shared)[-1] for key in keys]
    if keys and not keys[0] and (data.stable or any(item.added for item in items)):
        keys = [" ".join(tokenize(item.texts[0], "words", True)) for item in items]
    return [
        Candidate(key, item.split, item.added, item.content in seen.hashes)
        for key, item in zip(keys, items, strict=True)
    ]


def _finish(
    items: list[Item], raw: Path, data: DataSettings, base: Vocabulary, unit: str, notes: list[str]
) -> Prepared:
    for split, file in data.splits.items():
        if not any(item.split == split for item in items):
            raise UserError("; ".join([f"{file} gives no usable {unit} for {split}", *notes]))
    start = base.settings.start_from
    seen = seen_by(raw / start) if start else Seen(whole=True)
    try:
        positions = divide(_candidates(items, data, seen), data, unit)
    except UserError as error:
        raise UserError("; ".join([str(error), *notes])) from None
    splits = {name: [items[i] for i in chosen] for name, chosen in positions.items()}
    placed = {i for chosen in positions.values() for i in chosen}
    if unused := [item for i, item in enumerate(items) if i not in placed]:
        notes = [*notes, f"{unit} left out by data.max_train: {len(unused):,}"]
    doubt = doubt_about([*splits["validation"], *splits["test"]], seen, unit) if start else ""
    if doubt:
        notes = [*notes, f"warning: {start} {doubt}"]
    elif old := sum(item.content in seen.hashes for item in items):
        notes = [*notes, f"{unit} that the earlier model trained on, so not held out: {old:,}"]
    read = Prepared(base, splits, notes)
    vocabulary = extended(base, read.sentences("train"), read.texts("train"))
    return Prepared(vocabulary, splits, notes, held_out_is_new=not doubt, unused=unused)


def doubt_about(held_out: list[Item], seen: Seen, unit: str) -> str:
    """Why the held-out items may not be new to the model that training starts from."""
    if old := sum(item.content in seen.hashes for item in held_out):
        return f"trained on {old:,} of the held-out {unit}, since too few others are new to it"
    if not seen.whole or any(item.content is None for item in held_out):
        return f"may have trained on the held-out {unit}; only its own project could tell"
    return ""
