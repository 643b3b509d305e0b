"""`rankgan download`: fetching a public data set, resuming after a broken connection."""

import shutil
import time
import zipfile
from collections.abc import Mapping
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory

from rankgan.core.config.params import PARAMS_FILE, Params
from rankgan.core.console import progress, say
from rankgan.core.errors import UserError, suggest
from rankgan.core.files import MEGABYTE, atomic, digest, sha256, write_text
from rankgan.core.jobs.sources import SHIPPED_PARAMS
from rankgan.core.layout import WORK, Layout
from rankgan.pipeline.raw_data import Source, data_owner, share_data, sources_of

_TRIES = 3  # in a row that get no further
_PAUSE_SECONDS = 2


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
    from rankgan.data.tokenizer import tokenize
    from rankgan.preparation.readers.captions.caption_files import read_captions

    document = download.with_name("dataset_coco.json")
    _unzip(download, document.name, document)
    captions = dict.fromkeys(record.caption for record in read_captions(document))
    kept = (text for text in captions if 8 <= len(tokenize(text, "alphanumeric", True)) <= 20)
    write_text(output, "".join(text + "\n" for text in kept))
    document.unlink()


_UNPACK = {None: _move, "zip": _unzip, "coco_text": _coco_text}


def download_experiment(name: str) -> None:
    shipped = Params(SHIPPED_PARAMS)
    params = Params() if PARAMS_FILE.exists() else shipped
    owner, sources = sources_of(params, name)
    owner = owner if sources else data_owner(params, name)
    if not sources and owner == name:
        public = [
            e for e in {*params.experiments, *shipped.experiments} if sources_of(params, e)[1]
        ]
        raise UserError(f"no public data set is named '{name}'; {suggest(name, public)}")
    share_data(name, owner)
    fetch(sources, Layout(name).raw)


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


def _retrieve(url: str, expected: str | None, target: Path) -> Path:
    from requests.utils import get_environ_proxies  # slow to import, and every run comes by here

    say(f"downloading {url}")
    path = WORK / "downloads" / digest(url)[:20]
    try:
        _download(url, expected, path)
    except (OSError, ValueError) as error:  # a malformed proxy address is a ValueError
        cause = getattr(error, "strerror", None) or type(error).__name__
        proxy = " through your proxy" if get_environ_proxies(url).keys() - {"no"} else ""
        raise UserError(
            f"cannot download {url}{proxy} ({cause}). Run this again to resume; or get it "
            f"elsewhere, unpack it if it is an archive, and put it at {target}"
        ) from None
    return path


def _download(url: str, expected: str | None, path: Path) -> None:
    """Fill `path`, from where an earlier call stopped. It raises OSError if it gives up.

    A file with no `expected` SHA-256 may have been revised since, so it starts again.
    """
    from requests.exceptions import ChunkedEncodingError, ConnectionError, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    furthest, failures = path.stat().st_size, 0
    while True:
        try:
            _receive(url, path, path.stat().st_size if expected else 0)
            break
        except (ConnectionError, Timeout, ChunkedEncodingError):
            failures = 0 if path.stat().st_size > furthest else failures + 1
            furthest = max(furthest, path.stat().st_size)
            if failures == _TRIES:
                raise
            say(
                f"the connection broke after {path.stat().st_size / MEGABYTE:,.0f} MB; trying again"
            )
            time.sleep(_PAUSE_SECONDS)
    if expected and sha256(path) != expected:
        path.unlink()
        raise UserError(f"{url}: the download does not have the expected SHA-256")


def _receive(url: str, path: Path, start: int) -> None:
    import requests

    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with requests.get(url, headers=headers, stream=True, timeout=30) as response:
        if start and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # it is all here
        response.raise_for_status()
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            start = 0  # some servers send it all
        total = start + int(response.headers.get("Content-Length", 0))
        with path.open("ab" if start else "wb") as file, progress("bytes", total, start) as advance:
            for block in response.iter_content(2**16):
                advance(file.write(block))
