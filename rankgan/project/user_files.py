"""A user's new files, read and checked before any project holds them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rankgan.core.console import say, tracked
from rankgan.core.errors import UserError, some
from rankgan.core.kinds import Kind
from rankgan.data.image_files import find_files, find_images, open_image
from rankgan.preparation.readers.captions.caption_files import (
    MAX_CAPTIONS_MB,
    Record,
    as_records,
    image_name,
    read_entries,
)
from rankgan.preparation.readers.captions.image_folders import (
    read_folder,
    unpack_images,
    with_folder_splits,
)
from rankgan.preparation.readers.captions.image_names import Finder
from rankgan.preparation.readers.columns import Entry, Wanted
from rankgan.preparation.readers.formats import open_content
from rankgan.preparation.readers.split_names import splits_of_sources
from rankgan.preparation.readers.stored_records import dumped_records
from rankgan.preparation.readers.text_files import (
    MAX_TEXT_MB,
    BySplit,
    by_split,
    is_table,
    open_text,
)

_SHOWN = 3


@dataclass(frozen=True)
class Given:
    """The data that `init` or `add` was given."""

    text: list[Path]
    images: list[Path]
    captions: list[Path]  # if none, they lie with the images
    wanted: Wanted

    def __post_init__(self) -> None:
        if bool(self.text) == bool(self.images) or (self.text and self.captions):
            raise UserError("give --text FILE, or --images DIR and perhaps --captions FILE")
        if self.wanted.image and self.text:
            raise UserError("--image-column is for captions, and not for --text")

    @property
    def kind(self) -> Kind:
        return "text" if self.text else "captions"


class Stored(NamedTuple):
    """What a project keeps so that its stages read the same: the one file, or else the records."""

    name: str
    source: Path | str  # a file to copy, or the text to write
    columns: Wanted = Wanted()


class Captioned(NamedTuple):
    records: list[Record]
    images: Path  # the folder that they name their images in
    stored: Stored


def take_text(paths: list[Path], wanted: Wanted) -> tuple[BySplit, Stored]:
    columns = _columns_by_file(paths, wanted)
    tables = [path for path in columns if is_table(open_content(path, MAX_TEXT_MB))]
    splits = _splits_by_file(list(columns))
    lines: BySplit = {}
    for path, own in columns.items():
        is_plain = tables and path not in tables and not own.whole_lines  # the column is a table's
        text = open_text(path, Wanted() if is_plain else own)
        for split, sentences in by_split(path, text).items():
            lines.setdefault(split or splits.get(path), []).extend(sentences)
    _show([line for own in lines.values() for line in own if line])
    if len(columns) == 1 and len(wanted.texts) < 2:
        return lines, _copy("text", paths[0], wanted, text.columns)
    entries = (Entry(line, split) for split, own in lines.items() for line in own)
    return lines, Stored("text.jsonl", dumped_records(entries))


@contextmanager
def take_captions(images: list[Path], files: list[Path], wanted: Wanted) -> Iterator[Captioned]:
    """The folder of images may be a temporary one, which lasts as long as this context."""
    folders = _distinct([path for path in images if not path.is_file()])
    files = [*files, *(path for path in images if path.is_file())]
    with TemporaryDirectory() as scratch:
        folder, entries, stored = _gather(folders, files, wanted, Path(scratch))
        records = as_records(entries)
        _show([f"{record.image}: {record.caption}" for record in records if record.caption])
        yield Captioned(
            records, folder, stored or Stored("captions.jsonl", dumped_records(entries))
        )


def _gather(
    folders: list[Path], files: list[Path], wanted: Wanted, scratch: Path
) -> tuple[Path, list[Entry], Stored | None]:
    """One folder with all the images, their captions, and the one file that has those, if any."""
    uncaptioned = [] if files else list(folders)
    for folder in list(uncaptioned):
        if not find_images(folder) and (shards := find_files(folder, (".parquet",))):
            files = [*files, *(folder / name for name in shards)]
            uncaptioned.remove(folder)
    columns = _columns_by_file(files, wanted)
    unpacked = {file: unpack_images(file, own, scratch) for file, own in columns.items()}
    if not folders and (bare := [file for file, own in unpacked.items() if own is None]):
        raise UserError(
            f"{bare[0]}: --images takes a folder, or a Parquet file with pictures in it"
        )
    if len(folders) == 1 and not any(unpacked.values()):
        root, places = folders[0], {folders[0]: ""}
        if len(columns) == 1 and len(wanted.texts) < 2:
            entries, chosen = read_entries(files[0], wanted)
            return root, entries, _copy("captions", files[0], wanted, chosen)
    else:
        root, places = scratch, {folder: _link(folder, scratch) for folder in folders}
    entries = [
        entry._replace(image=places[folder] + entry.image)
        for folder in uncaptioned
        for entry in read_folder(folder, wanted)
    ]
    entries = with_folder_splits(entries) if entries else []
    splits = _splits_by_file(list(columns))
    for number, (file, own) in enumerate(columns.items()):
        # As many folders as files go in pairs.
        near = [folders[number]] if len(folders) == len(columns) else folders
        found = unpacked[file] or _placed(read_entries(file, own)[0], file, near, places)
        entries += [entry._replace(split=entry.split or splits.get(file)) for entry in found]
    return root, entries, None


def _link(folder: Path, root: Path) -> str:
    """Show a folder inside `root`, under a name that is free there. Its images' prefix."""
    find_images(folder)  # refuses one that is not there
    stem = folder.resolve().name.lstrip(".@#$~_")
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    link = next(root / name for name in names if not (root / name).exists())
    link.symlink_to(folder.resolve(), target_is_directory=True)
    return f"{link.name}/"


def _placed(
    entries: list[Entry], file: Path, folders: list[Path], places: dict[Path, str]
) -> list[Entry]:
    """With each image's path among all the folders: from beside the file, or else in `folders`."""
    beside = {}
    for folder, prefix in places.items():
        if (home := file.parent.resolve()).is_relative_to(folder.resolve()):
            inside = home.relative_to(folder.resolve()).parts
            beside[prefix + "".join(f"{part}/" for part in inside)] = Finder(find_images(home))
    others = {places[folder]: Finder(find_images(folder)) for folder in folders}

    def path(name: str) -> str:
        for finders in (beside, others):
            found = [prefix + own for prefix, each in finders.items() if (own := each.find(name))]
            if len(found) > 1:
                raise UserError(f"{file}: '{name}' could mean {some(found)}; give its folder too")
            if found:
                return found[0]
        # A missing image must not be taken for another folder's of the same name.
        near = [*(beside or others)]
        return near[0] + name if len(near) == 1 and "/" not in name else name

    return [entry._replace(image=path(image_name(entry.image))) for entry in entries]


def _distinct(paths: list[Path]) -> list[Path]:
    return list({path.resolve(): path for path in paths}.values())


def _columns_by_file(files: list[Path], wanted: Wanted) -> dict[Path, Wanted]:
    """As many columns as files go in pairs. Otherwise every table has them all."""
    distinct = _distinct(files)
    if len(distinct) != len(wanted.texts):
        return dict.fromkeys(distinct, wanted)
    pairs = zip(distinct, wanted.texts, strict=True)
    return {file: Wanted(name, wanted.image) for file, name in pairs}


def _splits_by_file(files: list[Path]) -> dict[Path, str]:
    """By their names, as `train.csv` and `test.csv`, or else by their folders'."""
    for names in ([f.name.partition(".")[0] for f in files], [f.parent.name for f in files]):
        if len(files) > 1 and (splits := splits_of_sources(names)):
            found = {
                f: splits[name] for f, name in zip(files, names, strict=True) if name in splits
            }
            say(f"splits by name: {some([f'{file} is {split}' for file, split in found.items()])}")
            return found
    return {}


def readable_images(folder: Path) -> list[str]:
    names = []
    for name in tracked("checking pictures", find_images(folder)):
        try:
            open_image(_as_given(folder, name))
            names.append(name)
        except UserError as error:
            say(f"left out: {error}")
    if not names:
        raise UserError(f"{folder}: holds no picture that can be read")
    return names


def _as_given(folder: Path, name: str) -> Path:
    """For messages: the image in the user's own folder, and not under our link to that."""
    top, _, rest = name.partition("/")
    return (
        (folder / top).resolve() / rest if rest and (folder / top).is_symlink() else folder / name
    )


def _show(records: list[str]) -> None:
    """The first, the middle and the last, where a misread header or footer would show."""
    places = {place * (len(records) - 1) // (_SHOWN - 1) for place in range(_SHOWN)}
    lines = (" ".join(records[place].split()) for place in sorted(places) if records)
    say("\n".join(["as read:", *(f"  {line:.150}" for line in lines)]))


def _copy(stem: str, path: Path, wanted: Wanted, found: Wanted) -> Stored:
    """Under a name, and with columns, by which the stages will read it as the original was read."""
    chosen = Wanted(next(iter(wanted.texts), found.text), wanted.image or found.image)
    content = open_content(path, MAX_CAPTIONS_MB)
    suffixes = {"json": ".json", "text": ".csv" if stem == "text" and chosen.text else ".txt"}
    suffix = ".txt" if chosen.whole_lines else suffixes.get(content.form, content.suffix)
    packed = ".gz" if path.name.lower().endswith(".gz") else ""
    return Stored(f"{stem}{suffix}{packed}", path, chosen)
