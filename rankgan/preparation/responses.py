"""From prompts or labels with their responses to splits, with an account of all that is left out.

An item is a prompt, so none is in two splits. Where the prompts are labels, each label's texts
are divided instead, and `data`'s counts are for each label.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

from rankgan.core.console import tracked
from rankgan.core.errors import UserError, some
from rankgan.data.chat import ChatSubwords
from rankgan.data.prompts import Prompt, shown
from rankgan.data.seen import Seen, seen_by, sentence_hash
from rankgan.data.splits import SPLITS, Candidate, DataSettings, divide, place_of
from rankgan.data.tokenizer import tidy
from rankgan.data.vocabulary import MAX_TOKENS, VocabularySettings
from rankgan.preparation.readers.columns import Entry, Wanted
from rankgan.preparation.readers.markers import markers_note, unmarked
from rankgan.preparation.readers.pairs import read_pairs
from rankgan.preparation.splitting import Item, Prepared, doubt_about
from rankgan.preparation.vocabularies import chat_vocabulary

_UNUSED = "unused"


class _Pair(NamedTuple):
    entry: Entry
    key: str  # equal for pairs that must not be parted
    batch: int  # 0 for the project's first data, and then one for each `rankgan add`


def project_pairs(raw: Path, data: DataSettings) -> list[list[Entry]]:
    """An experiment's first pairs, and then those of each addition."""
    files: dict[str | None, str] = {None: data.text} if data.text else {}
    files |= data.splits.items()
    if not files:
        raise UserError("data.text: name the file of prompts, relative to data/raw/EXPERIMENT")
    wanted = Wanted(data.column, prompt=data.prompt_column, label=data.label_column)
    first = [
        entry._replace(split=split or entry.split)
        for split, file in files.items()
        for entry in read_pairs(raw / file, wanted)
    ]
    return [first, *(read_pairs(raw / file, wanted) for file in data.added)]


def prepare_responses(raw: Path, data: DataSettings, settings: VocabularySettings) -> Prepared:
    return prepare_pairs(project_pairs(raw, data), raw, data, settings)


def prepare_pairs(
    batches: Sequence[Sequence[Entry]], raw: Path, data: DataSettings, settings: VocabularySettings
) -> Prepared:
    vocabulary, labelled = chat_vocabulary(settings, raw), bool(data.label_column)
    counts: Counter[str] = Counter()
    notes: list[str] = []
    if data.drop_markers:
        batches, markers = _without_markers(batches)
        notes += markers_note(markers)
    pairs = [
        _Pair(entry, tidy(entry.text if labelled else shown(entry.prompt)).casefold(), batch)
        for batch, entries in enumerate(batches)
        for entry in _fitting(entries, vocabulary, counts)
    ]
    start = settings.start_from
    seen = seen_by(raw / start) if start else Seen(whole=True)
    try:
        for split, file in data.splits.items():
            if not any(pair.entry.split == split for pair in pairs):
                raise UserError(f"{file} gives no usable pairs for {split}")
        if labelled:
            parts = _divided_by_label(pairs, data, seen, counts, notes)
        else:
            parts = _divided(pairs, data, seen, counts)
    except UserError as error:
        raise UserError("; ".join([str(error), *_notes(counts)])) from None
    held_out = [Item(content=_hash(p.key)) for name in SPLITS[1:] for p in parts[name]]
    unit = "texts" if labelled else "prompts"
    if doubt := doubt_about(held_out, seen, unit) if start else "":
        notes.append(f"warning: {start} {doubt}")
    unused = _items(parts.pop(_UNUSED), vocabulary)
    return Prepared(
        vocabulary,
        {name: _items(parts[name], vocabulary) for name in SPLITS},
        [*_notes(counts), *notes],
        held_out_is_new=not doubt,
        unused=unused,
        has_labels=labelled,
    )


def _without_markers(batches: Sequence[Sequence[Entry]]) -> tuple[list[list[Entry]], int]:
    """In their responses. And how many went."""
    texts, count = unmarked([entry.text for batch in batches for entry in batch])
    bare = iter(texts)
    return [[entry._replace(text=next(bare)) for entry in batch] for batch in batches], count


def _fitting(
    entries: Sequence[Entry], vocabulary: ChatSubwords, counts: Counter[str]
) -> Iterable[Entry]:
    """No prompt is ever cut. A response's end token counts towards the limit."""
    rules, lengths = vocabulary.settings, dict[str, int]()
    for entry in tracked("pairs", entries):
        if not entry.prompt or not entry.text:
            counts[f"left out, with no {'response' if entry.prompt else 'prompt or label'}"] += 1
            continue
        if (key := repr(entry.prompt)) not in lengths:
            try:
                lengths[key] = len(vocabulary.spell_prompt(entry.prompt))
            except UserError as error:
                counts[f"left out, since {error}"] += 1
                continue
        asked, length = lengths[key], len(vocabulary.spell(entry.text))
        if asked + length + 1 > MAX_TOKENS:
            counts[f"left out, over {MAX_TOKENS:,} tokens with their prompt"] += 1
        elif asked > vocabulary.longest_prompt:
            counts[f"left out, with a prompt of over {vocabulary.longest_prompt:,} tokens"] += 1
        elif len(vocabulary.tokenize(entry.text)) < rules.min_length:
            counts[f"left out, with a response under {rules.min_length} words"] += 1
        elif length > rules.max_length and rules.too_long == "drop":
            counts[f"left out, over vocabulary.max_length ({rules.max_length} tokens)"] += 1
        else:
            if length > rules.max_length:
                counts[f"cut to vocabulary.max_length ({rules.max_length} tokens)"] += 1
            yield entry


def _divided(
    pairs: list[_Pair], data: DataSettings, seen: Seen, counts: Counter[str]
) -> dict[str, list[_Pair]]:
    """Each split in a random order, so that its first items are a fair sample of it."""
    grouped: dict[str, list[_Pair]] = {}
    for pair in pairs:
        grouped.setdefault(pair.key, []).append(pair)
    groups, candidates = [], []
    first = min((pair.batch for pair in pairs), default=0)
    for key, group in grouped.items():
        # Where given splits share a prompt, the held-out one keeps it. A later copy moves nothing.
        given = {pair.entry.split for pair in group if pair.batch == group[0].batch}
        split = next((name for name in reversed(SPLITS) if name in given), None)
        groups.append([p for p in group if not split or p.entry.split in (None, split)])
        counts["left out, since another given split has the same"] += len(group) - len(groups[-1])
        candidates.append(Candidate(key, split, group[0].batch > first, _hash(key) in seen.hashes))
    whole = data.model_copy(update={"max_train": None})
    parts: dict[str, list[_Pair]] = {_UNUSED: []}
    for name, positions in divide(candidates, whole, "prompts").items():
        own = [groups[position] for position in positions]
        if data.stable or data.shuffle:
            own.sort(key=lambda group: (group[0].batch, place_of(f"{group[0].key}/", data.seed)))
        if name == "train":  # a response of each prompt comes before a second of any
            ordered = [pair for pair in chain(*zip_longest(*own)) if pair]
            parts[name] = ordered[: data.max_train]
            parts[_UNUSED] = ordered[len(parts[name]) :]
            counts["left out by data.max_train"] += len(parts[_UNUSED])
        else:
            parts[name] = list(chain(*own))
    if empty := [name for name in SPLITS if not parts[name]]:
        raise UserError(f"{len(groups)} usable prompts leave none for {empty[0]}; add data")
    return parts


def _divided_by_label(
    pairs: list[_Pair], data: DataSettings, seen: Seen, counts: Counter[str], notes: list[str]
) -> dict[str, list[_Pair]]:
    by_label: dict[str, list[_Pair]] = {}
    for pair in pairs:
        by_label.setdefault(shown(pair.entry.prompt), []).append(pair)
    parts: dict[str, list[_Pair]] = {name: [] for name in (*SPLITS, _UNUSED)}
    small = []
    for label in sorted(by_label):
        try:
            for name, own in _divided(by_label[label], data, seen, counts).items():
                parts[name] += own
        except UserError:
            small.append(label)
    need = "a label needs 2 different texts for training, and others for validation and test"
    if len(by_label) - len(small) < 2:
        raise UserError(
            f"{len(by_label) - len(small)} of the {len(by_label):,} labels "
            f"({some([f'{label:.40}' for label in by_label], 3)}) have enough texts, and 2 must; "
            f"{need}. If each has its own response, they are prompts"
        )
    if small:
        notes.append(f"labels left out, since {need}: {len(small):,} ({some(small)})")
    return parts


def _items(pairs: list[_Pair], vocabulary: ChatSubwords) -> list[Item]:
    items: dict[str, Item] = {}
    for entry, _, _ in pairs:
        prompt: Prompt = entry.prompt
        item = items.setdefault(repr(prompt), Item(prompt=prompt))
        item.texts.append(entry.text)
        item.sentences.append(vocabulary.tokenize(entry.text))
    return list(items.values())


def _hash(key: str) -> int:
    return sentence_hash(key.split())


def _notes(counts: Counter[str]) -> list[str]:
    return [f"pairs {what}: {count:,}" for what, count in sorted(counts.items()) if count]
