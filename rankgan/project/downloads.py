"""Public data: fetched where it has an address, and otherwise described."""

import shutil
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from requests.utils import get_environ_proxies

from rankgan.core.console import say
from rankgan.core.errors import UserError, suggest
from rankgan.core.files import atomic, digest, write_text
from rankgan.core.layout import WORK, Layout
from rankgan.data.tokenizer import tokenize
from rankgan.preparation.caption_files import read_captions
from rankgan.project.transfer import download


def _move(download: Path, name: str, output: Path) -> None:
    shutil.move(download, output)


def _unzip(download: Path, name: str, output: Path) -> None:
    """Take the file or folder `name` out of an archive, and nothing else."""
    with zipfile.ZipFile(download) as archive, TemporaryDirectory(dir=download.parent) as folder:
        members = [member for member in archive.namelist() if member.split("/")[0] == name]
        if not members:
            raise UserError(f"{download}: the archive holds no {name}")
        archive.extractall(folder, members)  # zipfile drops '..' and absolute parts, and links
        shutil.move(Path(folder, name), output)
    download.unlink()


def _coco_text(download: Path, name: str, output: Path) -> None:
    """COCO's distinct captions of 8 to 20 words (RankGAN section 4.3)."""
    document = download.with_name("dataset_coco.json")
    _unzip(download, document.name, document)
    captions = dict.fromkeys(record.caption for record in read_captions(document))
    kept = (text for text in captions if 8 <= len(tokenize(text, "alphanumeric", True)) <= 20)
    write_text(output, "".join(text + "\n" for text in kept))
    document.unlink()


@dataclass(frozen=True)
class Source:
    name: str  # the file or folder in data/raw/EXPERIMENT
    url: str | None = None
    sha256: str | None = None
    make: Callable[[Path, str, Path], None] = _move
    instructions: str = ""


_KARPATHY = (
    "https://cs.stanford.edu/people/karpathy/deepimagesent/caption_datasets.zip",
    "4cfd70132527b80933105e5829dc9034eaab9573482e2e680abbab6130244817",
)
_FLICKR = "ask the authors for Flickr8k at https://forms.illinois.edu/sec/1713398"
_FLICKR_TEXT = [
    Source("Flickr8k.token.txt", instructions=_FLICKR),
    *(Source(f"Flickr_8k.{s}Images.txt", instructions=_FLICKR) for s in ("train", "dev", "test")),
]
SOURCES: dict[str, list[Source]] = {
    "oracle": [
        Source(
            "target_params.pkl",
            "https://raw.githubusercontent.com/LantaoYu/SeqGAN/"
            "e2b52fb6309851b14765290e8a972ccac09f1bec/save/target_params.pkl",
            "6a0b3b967aa03a952b353709493e2b430fc261d15f9dd658823019b4eaab6c1c",
        )
    ],
    # Gutenberg revises its files, so this one has no checksum.
    "shakespeare": [Source("pg1513.txt", "https://www.gutenberg.org/cache/epub/1513/pg1513.txt")],
    "coco_text": [Source("captions_8to20.txt", *_KARPATHY, _coco_text)],
    "poems": [
        Source(
            "quatrains_13123.txt",
            instructions="take the five-character quatrains from "
            "http://homepages.inf.ed.ac.uk/mlap/Data/EMNLP14/ and write one poem a line: "
            "train, then 1,000 for validation, then 1,025 for test",
        )
    ],
    "flickr8k": [
        *_FLICKR_TEXT,
        Source(
            "resnet50.h5",
            instructions="precomputed features (docs/data.md); or put the pictures in this "
            "folder and set experiments.flickr8k.data.precomputed to null",
        ),
        Source("ExpertAnnotations.txt", instructions=_FLICKR),
        Source(
            "dinov2.h5",
            instructions="the judge's features: a copy of data/features/flickr8k_best.h5",
        ),
    ],
    "flickr8k_best": [
        *_FLICKR_TEXT,
        Source("Flicker8k_Dataset", instructions=_FLICKR),
        Source("ExpertAnnotations.txt", instructions=_FLICKR),
        Source(
            "resnet50.h5",
            instructions="the judge's precomputed features (docs/data.md); or set "
            "experiments.flickr8k_best.encoder.judge.precomputed to null",
        ),
    ],
    "news_lstm": [
        Source(
            "valid.txt",
            instructions="the validation file of the EMNLP 2017 news set, "
            "from https://github.com/pclucas14/GansFallingShort",
        )
    ],
    "coco_mini": [
        Source(name, instructions="any few dozen COCO 2017 pictures, in COCO's own layout")
        for name in ("annotations", "train2017", "val2017")
    ],
    "paper_coco": [
        Source("dataset_coco.json", *_KARPATHY, _unzip),
        Source(
            "train2014",
            "http://images.cocodataset.org/zips/train2014.zip",
            "ede4087e640bddba550e090eae701092534b554b42b05ac33f0300b984b31775",
            _unzip,
        ),
        Source(
            "val2014",
            "http://images.cocodataset.org/zips/val2014.zip",
            "fe9be816052049c34717e077d9e34aa60814a55679f804cd043e3cbee3b9fde0",
            _unzip,
        ),
    ],
}
# These use another experiment's data, through a link.
SHARED = {f"paper_{name}": name for name in ("oracle", "poems", "coco_text", "shakespeare")}
SHARED |= {
    f"oracle_{name}": "oracle" for name in ("full", "full_shuffled", "tuned", "relgan", "leakgan")
}
SHARED |= dict.fromkeys(("news_transformer", "news_hub"), "news_lstm")


def download_experiment(name: str) -> None:
    if name not in SOURCES | SHARED:
        raise UserError(f"no public data set is named '{name}'; {suggest(name, SOURCES | SHARED)}")
    folder, owner = Layout(name).raw, SHARED.get(name, name)
    if owner != name and not folder.exists():
        Layout(owner).raw.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # Windows lets few users link; it then gets a download of its own
            folder.symlink_to(owner, target_is_directory=True)
    fetch(SOURCES[owner], folder)


def fetch(sources: Sequence[Source], folder: Path) -> None:
    """Files already in place are used as they are."""
    by_hand = []
    for source in sources:
        target = folder / source.name
        if target.exists():
            say(f"{target} is in place")
        elif source.url is None:
            by_hand.append(f"  {target}: {source.instructions}")
        else:
            file = _retrieve(source.url, source.sha256, target)
            with atomic(target) as output:
                source.make(file, source.name, output)
            say(f"{target} is ready")
    if by_hand:
        raise UserError("these have no public address; put them in place:\n" + "\n".join(by_hand))


def _retrieve(url: str, sha256: str | None, target: Path) -> Path:
    say(f"downloading {url}")
    path = WORK / "downloads" / digest(url)[:20]
    try:
        download(url, sha256, path)
    except (OSError, ValueError) as error:  # a malformed proxy address is a ValueError
        cause = getattr(error, "strerror", None) or type(error).__name__
        proxy = " through your proxy" if get_environ_proxies(url).keys() - {"no"} else ""
        raise UserError(
            f"cannot download {url}{proxy} ({cause}). Run this again to resume; or get it "
            f"elsewhere, unpack it if it is an archive, and put it at {target}"
        ) from None
    return path
