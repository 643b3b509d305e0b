"""The files that `caption` writes as it goes. They are also its record of what is done."""

import csv
import os
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from rankgan.cli.common import require_free
from rankgan.core.console import as_field, say
from rankgan.core.errors import UserError, some
from rankgan.core.files import atomic, read_json, replace_text, sha256, write_json
from rankgan.preparation.readers.captions.image_names import image_ids, unguarded
from rankgan.preparation.readers.captions.sidecars import usual_sidecars

_COLUMNS = ["image", "caption", "confidence", "signature"]


class Sheet:
    """Rows are only ever added. Each is signed with the run's `signature`, and its image's hash."""

    def __init__(self, path: Path, signature: str, force: bool) -> None:
        self.path, self.signature, self.force = path, signature, force
        self._earlier = {} if force else self._read()
        self._is_begun = bool(self._earlier)
        may_write = force or self._is_begun
        if not may_write and path.is_file() and signature.encode() in path.read_bytes():
            raise UserError(f"{path} is no longer laid out as it was written; name another")
        require_free(path, may_write)

    def captions_of(self, image: str) -> list[str]:
        """From an earlier run. Cameras use their names again, so the name alone is not enough."""
        rows = self._earlier.get(_key(image), [])
        if rows and {signed for _, signed in rows} != {self._signed(image)}:
            raise UserError(f"{self.path} has a caption of another {image}; name another sheet")
        return [text for text, _ in rows]

    def besides(self, images: list[str]) -> dict[str, list[str]]:
        """The earlier captions of all other images."""
        own = set(map(_key, images))
        others = ((image, rows) for image, rows in self._earlier.items() if image not in own)
        return {str(image): [text for text, _ in rows] for image, rows in others}

    def require_copy(self, coco: Path, images: list[str]) -> None:
        """Refuse COCO's file unless all that it holds would be written again, for these images."""
        if not (self._earlier and coco.is_file()):
            return require_free(coco, self.force)
        ours = (text for image in images for text, _ in self._earlier.get(_key(image), []))
        with suppress(UserError, TypeError, KeyError):
            theirs = Counter((len(row), row["caption"]) for row in read_json(coco))
            if theirs and theirs <= Counter((2, text) for text in ours):
                return None
        raise UserError(
            f"{coco} holds what {self.path} does not have for these pictures; "
            "delete it, or name another file"
        )

    def _signed(self, image: str) -> str:
        return f"{self.signature}-{sha256(Path(image))[:8]}"

    def add(self, image: str, texts: list[str], confidences: list[float]) -> None:
        import pandas as pd

        from rankgan.report.pages.sheets import sheet_text

        signed = self._signed(image)
        rows = [
            (as_field(image), as_field(text), confidence, signed)
            for text, confidence in zip(texts, confidences, strict=True)
        ]
        lines = sheet_text(pd.DataFrame(rows, columns=_COLUMNS), header=not self._is_begun)
        if self._is_begun:
            with self.path.open("ab") as file:
                file.write(lines.encode())
        else:
            require_free(self.path, self.force)  # it may have appeared during the work
            replace_text(self.path.resolve(), "\ufeff" + lines)  # Excel needs the byte-order mark
            self._is_begun = True

    def _read(self) -> dict[Path, list[tuple[str, str]]]:
        """Each image's captions and signatures. Nothing, unless it is a whole sheet of ours."""
        if not self.path.is_file():
            return {}
        try:
            lines = self.path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
            header, *rows = filter(None, csv.reader(lines))
        except (ValueError, csv.Error):
            return {}
        if header != _COLUMNS or {*map(len, rows)} != {len(header)} or lines[-1][-1] != "\n":
            return {}
        found = defaultdict(list)
        for image, text, _, signature in rows:
            if not signature.startswith(self.signature):
                raise UserError(
                    f"{self.path} has captions by another model or other options; "
                    "name another file, or pass --force to replace it"
                )
            found[Path(unguarded(image)).absolute()].append((unguarded(text), signature))
        return found


def _key(image: str) -> Path:
    return Path(as_field(image)).absolute()


class Sidecars:
    """NAME.txt beside each image, with a line for each caption, as `init` reads them.

    An image with a sidecar of another name, such as NAME.caption, gets none, which would hide that.
    """

    def __init__(self, images: list[str], force: bool) -> None:
        self.force = force
        self._earlier = usual_sidecars(images)
        self.kept: list[str] = []
        owners: dict[Path, Path] = {}
        for image in (Path(name).absolute() for name in images):
            if (owner := owners.setdefault(_sidecar(image), image)) != image:
                raise UserError(f"--sidecar: {owner} and {image} would share one file; rename one")

    def keeps(self, image: str) -> bool:
        return not self.force and os.path.lexists(self._file(image))

    def captions_of(self, image: str) -> list[str]:
        """They are only compared, so the file need not be ours, nor even text."""
        file = self._file(image)
        return file.read_text("utf-8", "replace").splitlines() if file.is_file() else []

    def add(self, image: str, texts: list[str]) -> None:
        if not self.keeps(image):
            replace_text(_sidecar(image), "".join(f"{text}\n" for text in texts))
        elif self.captions_of(image) != texts:
            self.kept.append(str(self._file(image)))

    def _file(self, image: str) -> Path:
        return self._earlier.get(image, _sidecar(image))

    def note_kept(self) -> None:
        if self.kept:
            say(f"note: left as they were, since there is no --force: {some(self.kept)}")


def _sidecar(image: str | Path) -> Path:
    return Path(image).with_suffix(".txt")


def write_coco(path: Path, captions: dict[str, list[str]], ids: Path | None) -> None:
    rows = [
        {
            "image_id": as_field(n) if isinstance(n, str) and not ids else n,
            "caption": as_field(text),
        }
        for image, n in image_ids(captions, ids).items()
        for text in captions[image]
    ]
    with atomic(path.resolve()) as partial:
        write_json(partial, rows)
