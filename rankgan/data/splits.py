"""Where an experiment's raw data is, and how it divides into train, validation and test."""

from pathlib import PurePosixPath
from typing import Annotated, Literal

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
Size = Annotated[float, Field(gt=0), AfterValidator(_share_or_count)]


class DataSettings(Settings):
    text: RawPath | None = Field(None, description="one sentence a line")
    format: Literal["lines", "play"] = Field(
        "lines", description="or play: the spoken lines of a Project Gutenberg play"
    )
    captions: RawPaths = Field((), description="CSV, TSV, COCO or Karpathy JSON, Flickr's forms")
    images: RawPath = Field(".", description="the folder to search for pictures")
    precomputed: RawPath | None = Field(None, description="HDF5 features, instead of pictures")
    splits: dict[SplitName, RawPath] = Field(
        default_factory=dict,
        description="train, validation, test: files of sentences, or of image names",
    )
    validation: Size = Field(0.1, description="where a split is not given: a share, or a count")
    test: Size = 0.1
    max_train: PositiveInt | None = None
    shuffle: bool = Field(True, description="false takes validation and test from the end")
    seed: Seed = 0

    def files(self) -> list[str]:
        """Every file that is read whole."""
        named = [self.text, *self.captions, self.precomputed, *self.splits.values()]
        return [path for path in named if path]


def divide(given: list[str | None], settings: DataSettings, unit: str) -> dict[str, list[int]]:
    """Positions by split. Items with none train; a split that is not given comes out of train."""
    parts: dict[str, list[int]] = {
        name: [i for i, split in enumerate(given) if (split or "train") == name] for name in SPLITS
    }
    pool = parts["train"]
    if settings.shuffle:
        (Key(settings.seed) / "split").rng().shuffle(pool)
    for name, size in (("test", settings.test), ("validation", settings.validation)):
        if not parts[name]:
            count = int(size) if size >= 1 else max(1, round(size * len(given)))
            parts[name], pool = pool[-count:], pool[:-count]
    if len(pool) < 2:
        raise UserError(
            f"{len(given)} usable {unit} leave {len(pool)} for training, and 2 are needed; "
            "add data, or lower data.validation and data.test"
        )
    parts["train"] = pool[: settings.max_train]
    return {name: sorted(positions) for name, positions in parts.items()}
