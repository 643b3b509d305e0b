"""A user's images and their captions, gathered from any folders and files into one of each."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rankgan.core.console import say, tracked
from rankgan.core.errors import UserError, some
from rankgan.data.image_files import find_files, find_images, open_image
from rankgan.preparation.readers.captions.caption_files import (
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
from rankgan.preparation.readers.stored_records import dumped_records
from rankgan.project.user_files import (
    Stored,
    columns_by_file,
    distinct_paths,
    show_records,
    splits_by_file,
    stored_copy,
)


class Captioned(NamedTuple):
    records: list[Record]
    images: Path  # the folder that they name their images in
    stored: Stored


@contextmanager
def take_captions(images: list[Path], files: list[Path], wanted: Wanted) -> Iterator[Captioned]:
    """The folder of images may be a temporary one, which lasts as long as this context."""
    folders = distinct_paths([path for path in images if not path.is_file()])
    files = [*files, *(path for path in images if path.is_file())]
    with TemporaryDirectory() as scratch:
        folder, entries, stored = _gather(folders, files, wanted, Path(scratch))
        records = as_records(entries)
        show_records([f"{record.image}: {record.caption}" for record in records if record.caption])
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
    columns = columns_by_file(files, wanted)
    unpacked = {file: unpack_images(file, own, scratch) for file, own in columns.items()}
    if not folders and (bare := [file for file, own in unpacked.items() if own is None]):
        raise UserError(
            f"{bare[0]}: --images takes a folder, or a Parquet file with pictures in it"
        )
    if len(folders) == 1 and not any(unpacked.values()):
        root, places = folders[0], {folders[0]: ""}
        if len(columns) == 1 and len(wanted.texts) < 2:
            entries, chosen = read_entries(files[0], wanted)
            return root, entries, stored_copy("captions", files[0], wanted, chosen)
    else:
        root, places = scratch, {folder: _link(folder, scratch) for folder in folders}
    entries = [
        entry._replace(image=places[folder] + entry.image)
        for folder in uncaptioned
        for entry in read_folder(folder, wanted)
    ]
    entries = with_folder_splits(entries) if entries else []
    splits = splits_by_file(list(columns))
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
