"""Public data: fetched where it has an address, and otherwise described."""

import shutil
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from rankgan.core.console import say
from rankgan.core.errors import UserError, suggest
from rankgan.core.files import atomic, digest, write_text
from rankgan.core.layout import WORK, Layout
from rankgan.core.params import PARAMS_FILE, Params
from rankgan.core.settings import Settings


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
    from rankgan.data.readers.caption_files import read_captions
    from rankgan.data.tokenizer import tokenize

    document = download.with_name("dataset_coco.json")
    _unzip(download, document.name, document)
    captions = dict.fromkeys(record.caption for record in read_captions(document))
    kept = (text for text in captions if 8 <= len(tokenize(text, "alphanumeric", True)) <= 20)
    write_text(output, "".join(text + "\n" for text in kept))
    document.unlink()


_UNPACK = {None: _move, "zip": _unzip, "coco_text": _coco_text}


class Source(Settings):
    """Of one file or folder in data/raw/EXPERIMENT."""

    url: str | None = None
    sha256: str | None = None
    unpack: Literal["zip", "coco_text"] | None = None
    instructions: str = ""  # for what has no address


def sources_of(params: Params, experiment: str) -> tuple[str, dict[str, Source]]:
    """An experiment's `download` block, and whose that is: it may name another's instead."""
    if params.get(f"experiments.{experiment}.download") is None:
        params = Params(
            Path(__file__).with_name(PARAMS_FILE.name)
        )  # the papers' are known anywhere
    owner = params.get(f"experiments.{experiment}.download")
    if isinstance(owner, str):
        params.kind(owner)
    else:
        owner = experiment
    key, files = params.block(f"experiments.{owner}.download")
    for name in map(str, files):
        if Path(name).name != name or name in ("", ".."):
            raise UserError(f"{params.where(key)}: '{name}' must be a name with no folder in it")
    return owner, {str(n): Source.parse(f"{params.where(key)}.{n}", files[n]) for n in files}


def download_experiment(name: str) -> None:
    shipped = Params(Path(__file__).with_name(PARAMS_FILE.name))
    params = Params() if PARAMS_FILE.exists() else shipped
    owner, sources = sources_of(params, name)
    if not sources:
        public = [
            e for e in {*params.experiments, *shipped.experiments} if sources_of(params, e)[1]
        ]
        raise UserError(f"no public data set is named '{name}'; {suggest(name, public)}")
    folder = Layout(name).raw
    if owner != name and not folder.exists():
        Layout(owner).raw.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # Windows lets few users link; it then gets a download of its own
            folder.symlink_to(owner, target_is_directory=True)
    fetch(sources, folder)


def fetch(sources: Mapping[str, Source], folder: Path) -> None:
    """Files already in place are used as they are."""
    by_hand = []
    for name, source in sources.items():
        target = folder / name
        if target.exists():
            say(f"{target} is in place")
        elif source.url is None:
            by_hand.append(f"  {target}: {source.instructions}")
        else:
            file = _retrieve(source.url, source.sha256, target)
            with atomic(target) as output:
                _UNPACK[source.unpack](file, name, output)
            say(f"{target} is ready")
    if by_hand:
        raise UserError("these have no public address; put them in place:\n" + "\n".join(by_hand))


def _retrieve(url: str, sha256: str | None, target: Path) -> Path:
    from requests.utils import get_environ_proxies  # slow to import, and every run comes by here

    from rankgan.project.transfer import download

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
