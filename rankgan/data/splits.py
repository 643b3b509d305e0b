"""Where an experiment's raw data is, and how it divides into train, validation and test."""

import hashlib
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt

from rankgan.core.errors import UserError
from rankgan.core.randomness import Key
from rankgan.core.settings import Seed, Settings

SplitName = Literal["train", "validation", "test"]
SPLITS: tuple[SplitName, ...] = ("train", "validation", "test")


def _inside_raw(path: str) -> str:
    if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
        raise ValueError("must lie inside data/raw/EXPERIMENT, the folder that DVC watches")
    return path


def _share_or_count(size: float) -> float:
    if size >= 1 and size != int(size):
        raise ValueError("must be a share below 1 or a whole count")
    return size


RawPath = Annotated[str, AfterValidator(_inside_raw)]
RawPaths = Annotated[
    tuple[RawPath, ...], BeforeValidator(lambda paths: [paths] if isinstance(paths, str) else paths)
]
Column = Annotated[str | None, BeforeValidator(lambda c: str(c) if isinstance(c, int) else c)]
Size = Annotated[float, Field(gt=0), AfterValidator(_share_or_count)]


class DataSettings(Settings):
    text: RawPath | None = Field(None, description="one sentence a line, or a table")
    format: Literal["lines", "play"] = Field(
        "lines", description="or play: the spoken lines of a Project Gutenberg play"
    )
    captions: RawPaths = Field((), description="a table, COCO or Karpathy JSON, Flickr's forms")
    column: Column = Field(None, description="a table's text, by name or from 1; null finds it")
    image_column: Column = None
    prompt_column: Column = Field(None, description="null finds chats, `prompt` or `instruction`")
    label_column: Column = Field(None, description="with it, the counts below are for each label")
    added: RawPaths = Field((), description="what `rankgan add` wrote; it moves no earlier item")
    drop_markers: bool = Field(False, description="true takes <|endoftext|> and the like out")
    images: RawPath = Field(".", description="the folder to search for pictures")
    precomputed: RawPath | None = Field(None, description="HDF5 features, instead of pictures")
    splits: dict[SplitName, RawPath] = Field(
        default_factory=dict,
        description="train, validation, test: files of sentences, or of image names",
    )
    validation: Size = Field(0.1, description="where a split is not given: a share, or a count")
    test: Size = 0.1
    max_train: PositiveInt | None = None
    stable: bool = Field(False, description="true: an item's split follows from the item alone")
    shuffle: bool = Field(True, description="if not stable, false holds out the last items")
    seed: Seed = 0

    def files(self) -> list[str]:
        """Every file that is read whole."""
        named = [self.text, *self.captions, *self.added, self.precomputed, *self.splits.values()]
        return [path for path in named if path]


class Candidate(NamedTuple):
    """An item, as far as its split goes."""

    key: str  # equal for items that must not be parted
    split: str | None = None  # if the data gives it
    added: bool = False
    seen: bool = False  # by the model that training starts from


def divide(items: Sequence[Candidate], settings: DataSettings, unit: str) -> dict[str, list[int]]:
    """Positions by split. Seen items train, unless that would leave a split empty."""
    result = _divide(items, settings, unit)
    if all(result.values()):
        return result
    return _divide([item._replace(seen=False) for item in items], settings, unit)


def _divide(items: Sequence[Candidate], settings: DataSettings, unit: str) -> dict[str, list[int]]:
    """Items with no split train; a split that is not given comes out of train."""
    seen = [i for i, item in enumerate(items) if item.seen]
    first = [i for i, item in enumerate(items) if not (item.added or item.seen)]
    parts: dict[str, list[int]] = {
        name: [i for i in first if (items[i].split or "train") == name] for name in SPLITS
    }
    sizes = {"test": settings.test, "validation": settings.validation}
    sizes = {name: size for name, size in sizes.items() if not parts[name]}
    pool = parts["train"]
    if settings.stable and len({items[i].key for i in pool}) > len(sizes):
        drawn = _by_key({i: place_of(items[i].key, settings.seed) for i in pool}, sizes)
    else:
        if settings.shuffle:
            (Key(settings.seed) / "split").rng().shuffle(pool)
        drawn = _by_position(pool, sizes, len(first))
    result = parts | drawn
    if len(result["train"]) + len(seen) < 2:
        raise UserError(
            f"{len(first)} usable {unit} leave {len(result['train'])} for training, and 2 are "
            "needed; add data, or lower data.validation and data.test"
        )
    if first and len(first) < len(items):
        shares = {name: size if size < 1 else size / len(first) for name, size in sizes.items()}
        known: dict[str, str] = {
            items[i].key: name for name in reversed(SPLITS) for i in result[name]
        }
        for i, item in enumerate(items):
            if item.added and not item.seen:
                own = item.split or _split_at(place_of(item.key, settings.seed), shares)
                result[known.setdefault(item.key, own)].append(i)
    result["train"] = [*result["train"], *seen][: settings.max_train]
    return {name: sorted(positions) for name, positions in result.items()}


def _by_position(pool: list[int], sizes: dict[str, float], total: int) -> dict[str, list[int]]:
    parts = {}
    for name, size in sizes.items():
        count = int(size) if size >= 1 else max(1, round(size * total))
        parts[name], pool = pool[-count:], pool[:-count]
    return parts | {"train": pool}


def place_of(key: str, seed: int) -> float:
    """Uniform from 0 to 1, and the same on every machine."""
    digest = hashlib.blake2b(f"{seed}/{key}".encode(errors="surrogatepass"), digest_size=6)
    return int.from_bytes(digest.digest()) / 2**48


def _split_at(place: float, shares: dict[str, float]) -> str:
    """Test and validation lie at opposite ends, so that resizing one leaves the other."""
    if place < shares.get("test", 0):
        return "test"
    return "validation" if 1 - place < shares.get("validation", 0) else "train"


def _by_key(places: dict[int, float], sizes: dict[str, float]) -> dict[str, list[int]]:
    """A count takes the items nearest its end. So does a share that would take none, or all."""
    free, names = sorted(set(places.values())), dict[float, str]()
    for name, size in sizes.items():
        free = sorted(free, reverse=name == "validation")
        count = int(size)
        if size < 1:
            count = sum(_split_at(place, {name: size}) == name for place in free)
            count = max(1, min(count, len(free) - len(sizes) + len(set(names.values())) - 1))
        names |= dict.fromkeys(free[:count], name)
        free = free[count:]
    order = sorted(places, key=places.__getitem__)  # for `max_train`, which keeps the first
    return {n: [i for i in order if names.get(places[i], "train") == n] for n in (*sizes, "train")}
