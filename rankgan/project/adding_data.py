"""`rankgan add`: check new data against a project's, then copy it in. No earlier item moves."""

import filecmp
import shutil
from itertools import count
from pathlib import Path

from rankgan.core.config.params import Params
from rankgan.core.console import say
from rankgan.core.errors import UserError, some
from rankgan.core.files import atomic, exclusive_lock, replace_text, write_json
from rankgan.core.jobs.job import Job
from rankgan.core.kinds import KINDS
from rankgan.core.layout import WORK, Layout
from rankgan.data.image_files import find_images
from rankgan.data.prompts import shown
from rankgan.data.seen import image_hashes
from rankgan.data.splits import DataSettings
from rankgan.data.tokenizer import tidy
from rankgan.pipeline.files.params_file import set_keys
from rankgan.pipeline.graph import is_demo
from rankgan.pipeline.raw_data import data_owner
from rankgan.preparation.readers.captions.caption_files import Additions, Record, image_name
from rankgan.preparation.readers.captions.image_names import Finder
from rankgan.preparation.readers.columns import NO_COLUMN, Entry, Wanted
from rankgan.preparation.readers.pairs import holds_pairs
from rankgan.preparation.readers.stored_records import dumped_records
from rankgan.preparation.readers.text_files import BySplit
from rankgan.preparation.responses import prepare_pairs, project_pairs
from rankgan.preparation.splitting import (
    Prepared,
    match_captions,
    prepare_lines,
    project_captions,
    project_lines,
)
from rankgan.preparation.vocabularies import vocabulary_settings
from rankgan.project.user_files import Given, take_pairs, take_text
from rankgan.project.user_images import readable_images, take_captions


def add_data(name: str | None, given: Given) -> None:
    Params()  # outside a project, this says so before the lock leaves a folder there
    with exclusive_lock(WORK / "add.lock", "another `rankgan add` is running"):
        job = Job(_experiment(name, bool(given.images)), "vocabulary")
        data = job.settings(DataSettings, "data")
        job.raw()
        if KINDS[job.kind].has_prompts:
            stored = _add_pairs(job, data, given)
        elif given.wanted.label or given.wanted.prompt not in (None, NO_COLUMN):
            raise UserError(f"{job.experiment} has no prompts or labels; start with `rankgan init`")
        elif given.text:
            stored = _add_text(job, data, take_text(given.text, given.wanted)[0])
        elif data.precomputed:
            raise UserError(f"{job.experiment} has precomputed features, and no pictures to add to")
        else:
            with take_captions(given.images, given.captions, given.wanted) as taken:
                stored = _add_images(job, data, taken.images, taken.records)
        if stored is None:
            return say("nothing was added: the project has all of it already")
        set_keys(Params(), {f"experiments.{job.experiment}.data.added": [*data.added, stored]})
    say(f"added to {job.paths.raw}. Run `dvc repro`, or `rankgan run {job.experiment}`")


def _experiment(name: str | None, has_images: bool) -> str:
    params, kind = Params(), "captions" if has_images else "text"
    kinds = [k for k in KINDS if KINDS[k].is_language and KINDS[k].has_images == has_images]
    own = [
        each
        for each in params.experiments
        if params.kind(each) in kinds and not is_demo(params, each)
    ]
    parents = {each: _sharing_parent(params, each) for each in own}
    if parent := parents.get(name or ""):
        raise UserError(f"{name} reads the data of {parent}; add to {parent}, and both get it")
    own = [each for each in own if not parents[each]]
    if name is None and len(own) == 1:
        return own[0]
    if name not in own:
        problem = f"'{name}' is none of them" if name else "name one with --name"
        have = f"{some(own)}; {problem}" if own else "none; start one with `rankgan init`"
        raise UserError(f"this project's own experiments on {kind} are {have}")
    return name


def _sharing_parent(params: Params, experiment: str) -> str | None:
    """The furthest of the experiments that it extends whose raw folder it reads."""
    folder = Layout(data_owner(params, experiment)).raw.resolve()
    parents = params.lineage(experiment)[:-1]
    return next((name for name in parents if Layout(name).raw.resolve() == folder), None)


def _add_text(job: Job, data: DataSettings, given: BySplit) -> str | None:
    raw, settings = job.paths.raw, vocabulary_settings(job)
    lines, added = project_lines(raw, data)
    held = {tidy(line) for group in (lines, added) for own in group.values() for line in own}
    rows = [(split, tidy(line)) for split, own in given.items() for line in own if tidy(line)]
    new = [(split, line) for split, line in rows if line not in held]
    if len(new) < len(rows):
        say(f"sentences that the project has already, skipped: {len(rows) - len(new):,}")
    if not new:
        return None
    before = prepare_lines(lines, raw, data, settings, added)
    for split, line in new:
        added.setdefault(split, []).append(line)
    _compare(before, prepare_lines(lines, raw, data, settings, added), "sentences")
    if any(split for split, _ in new):
        stored = _free_name(raw, ".jsonl")
        replace_text(raw / stored, dumped_records(Entry(line, split) for split, line in new))
    else:
        stored = _free_name(raw, ".txt")
        replace_text(raw / stored, "".join(f"{line}\n" for _, line in new))
    return stored


def _add_pairs(job: Job, data: DataSettings, given: Given) -> str | None:
    """With the project's own columns, unless the user or the files name others."""
    wanted, labelled = given.wanted, bool(data.label_column)
    if wanted.prompt if labelled else wanted.label or wanted.prompt == NO_COLUMN:
        needs = "labels; give --label-column" if labelled else "prompts; give --prompt-column"
        raise UserError(f"{job.experiment} has {needs}, or neither")
    if not (wanted.prompt or wanted.label) and (labelled or not all(map(holds_pairs, given.text))):
        wanted = Wanted(wanted.text or data.column, None, data.prompt_column, data.label_column)
    raw, settings = job.paths.raw, vocabulary_settings(job)
    batches = project_pairs(raw, data)
    held = {(shown(entry.prompt), entry.text) for batch in batches for entry in batch}
    rows = take_pairs(given.text, wanted)[0]
    new = [entry for entry in rows if (shown(entry.prompt), entry.text) not in held]
    if len(new) < len(rows):
        say(f"pairs that the project has already, skipped: {len(rows) - len(new):,}")
    if not new:
        return None
    after = prepare_pairs([*batches, new], raw, data, settings)
    _compare(prepare_pairs(batches, raw, data, settings), after, "pairs")
    for note in after.notes:
        say(note)
    stored = _free_name(raw, ".jsonl")
    replace_text(raw / stored, dumped_records(new))
    return stored


def _add_images(job: Job, data: DataSettings, images: Path, given: list[Record]) -> str | None:
    raw, settings = job.paths.raw, vocabulary_settings(job)
    folder, (records, added) = job.raw(data.images), project_captions(raw, data)
    there = find_images(folder)
    offered = _with_images(given, readable_images(images), there)
    hashes = image_hashes(folder, there)
    offered = _under_known_names(offered, images, hashes)
    copies = _to_copy([r.image for r in offered], images, folder, there)
    finder = Finder([*there, *copies])
    held = {(finder.find(r.image), r.caption) for r in (*records, *added.records)}
    new = Additions(
        tuple(r for r in offered if (finder.find(r.image), r.caption) not in held),
        frozenset(map(image_name, copies)),
    )
    if not any(new):
        return None
    hashes |= image_hashes(images, copies)
    before = match_captions(records, there, raw, data, settings, added, hashes)
    _compare(
        before,
        match_captions(records, [*there, *copies], raw, data, settings, added | new, hashes),
        "images",
    )
    stored = _free_name(raw, ".json")
    made = [folder / name for name in copies]
    try:
        for name, target in zip(copies, made, strict=True):
            with atomic(target) as partial:
                shutil.copyfile(images / name, partial)
        with atomic(raw / stored) as partial:
            write_json(partial, new.to_dict())
    except BaseException:  # or a second try would take these for the project's first images
        for target in made:
            target.unlink(missing_ok=True)
        raise
    return stored


def _with_images(given: list[Record], offered: list[str], there: list[str]) -> list[Record]:
    """The captions that have an image, new or old, under its path."""
    finders = Finder(offered), Finder(there)
    found = [(finders[0].find(r.image) or finders[1].find(r.image), r) for r in given if r.caption]
    records = [record._replace(image=image) for image, record in found if image]
    absent = list(dict.fromkeys(record.image for image, record in found if not image))
    if not records:
        raise UserError(
            f"no caption matches an image: the captions name {some(absent, 3)}; "
            f"the images are {some(offered, 3)}"
        )
    bare = sorted(set(offered) - {record.image for record in records})
    for why, names in {"named but not found": absent, "with no caption": bare}.items():
        if names:
            say(f"images left out, {why}: {len(names):,} ({some(names)})")
    return records


def _under_known_names(given: list[Record], source: Path, hashes: dict[str, int]) -> list[Record]:
    """An image that the project has in another folder is not new: `1.jpg` may be its `a/1.jpg`."""
    known = {(Path(name).name, content): name for name, content in hashes.items()}
    names = {r.image for r in given if r.image not in hashes and (source / r.image).is_file()}
    moved = {n: known.get((Path(n).name, own)) for n, own in image_hashes(source, names).items()}
    return [record._replace(image=moved.get(record.image) or record.image) for record in given]


def _to_copy(names: list[str], source: Path, folder: Path, there: list[str]) -> list[str]:
    taken = {image_name(name).lower(): name for name in there}  # as some disks compare names
    offered = [name for name in dict.fromkeys(names) if (source / name).is_file()]
    same = {name: taken[key] for name in offered if (key := image_name(name).lower()) in taken}
    if other := [n for n in same if not filecmp.cmp(source / n, folder / same[n], shallow=False)]:
        raise UserError(
            f"the project has other pictures named {some(other, 3)}; "
            "rename the new ones, or put them in a folder of their own inside --images"
        )
    return [name for name in offered if name not in same]


def _compare(before: Prepared, after: Prepared, unit: str) -> None:
    def held(prepared: Prepared, split: str) -> list[str]:
        return [
            f"{shown(item.prompt)} {key}".lstrip()
            for item in prepared.splits[split]
            for key in ([item.image] if item.image else item.texts)
        ]

    lost = ({*held(before, name)} - {*held(after, name)} for name in ("validation", "test"))
    if moved := sorted(set().union(*lost)):
        raise UserError(f"this would take {some(moved, 3)} out of their split; nothing was added")
    for name in after.splits:
        size = len(held(after, name))
        say(f"{name}: {size:,} {unit}, {size - len(held(before, name)):,} of them new")


def _free_name(raw: Path, suffix: str) -> str:
    numbers = (number for number in count(1) if not any(raw.glob(f"added/{number}.*")))
    return f"added/{next(numbers)}{suffix}"
