"""The sentences and images that a page shows. Nothing here is picked by hand."""

import base64
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from rankgan.core.files import read_json
from rankgan.core.layout import CAPTIONS_FILE, DECODED_FILE, SAMPLES_FILE
from rankgan.core.randomness import Key
from rankgan.data.image_files import open_image
from rankgan.report.settings import ReportSettings
from rankgan.report.statistics.results import Results
from rankgan.report.verdicts.choice import Choice

Texts = dict[int, str]  # by each sentence's or test image's number
WITHHELD = (
    "Samples and pictures are left out, since they can reveal the data. "
    "Set report.share_examples to true to publish them."
)
_WORST = 3
_THUMBNAIL = (240, 240)


@dataclass(frozen=True)
class Examples:
    """All of the data that a page shows, for the first seed. It is empty if withheld."""

    texts: dict[str, Texts] = field(default_factory=dict)  # by method, each in its own decoding
    # By method, then by decoding or temperature.
    decoded: dict[str, dict[str, Texts]] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)
    thumbnails: dict[int, bytes] = field(default_factory=dict)
    worst_of: str = ""  # whose worst captions the images beyond the random ones show

    @classmethod
    def gather(cls, results: Results, settings: ReportSettings, choice: Choice) -> Self:
        paths, count = results.paths, settings.samples
        folders = {method: paths.scores(method, results.seeds[0]) for method in results.methods}
        shown = _images(results, count, choice) if results.common_decoding else list(range(count))

        def picked(lines: list[str]) -> Texts:
            return {n: lines[n] for n in shown if n < len(lines)}

        texts, decoded = {}, {}
        for method, folder in folders.items():
            texts[method] = picked(read_texts(folder))
            wanted = {results.common_decoding, choice.decoding if method == choice.method else ""}
            stored = read_json(folder / DECODED_FILE) if (folder / DECODED_FILE).exists() else {}
            decoded[method] = {how: picked(stored[how]) for how in stored if how in wanted}
        if not results.kind.has_images:
            return cls(texts, decoded)
        listing = read_json(paths.prepared / "images.json")
        names, source = picked(listing["names"]["test"]), listing["source"]
        copied = shown if settings.pictures and not source["precomputed"] else []
        files = {n: paths.raw / source["images"] / names[n] for n in copied}
        # A clone may have the features and not the images.
        thumbnails = {n: _thumbnail(file) for n, file in files.items() if file.exists()}
        return cls(texts, decoded, names, thumbnails, choice.method)

    def as_json(self) -> dict[str, Any]:
        encoded = {n: base64.b64encode(content).decode() for n, content in self.thumbnails.items()}
        texts = {"texts": self.texts, "decoded": self.decoded, "names": self.names}
        return {**texts, "pictures": encoded, "worst_of": self.worst_of}

    @classmethod
    def parse(cls, stored: dict[str, Any]) -> Self:
        def numbered(texts: dict[str, str]) -> Texts:
            return {int(n): text for n, text in texts.items()}

        def each(by_name: dict[str, Any]) -> dict[str, Texts]:
            return {name: numbered(texts) for name, texts in by_name.items()}

        return cls(
            each(stored["texts"]),
            {method: each(own) for method, own in stored["decoded"].items()},
            numbered(stored["names"]),
            {int(n): base64.b64decode(content) for n, content in stored["pictures"].items()},
            stored["worst_of"],
        )


def read_texts(folder: Path) -> list[str]:
    """A run's samples, or its test captions, in the order they were made."""
    if (folder / CAPTIONS_FILE).exists():
        return [row["caption"] for row in read_json(folder / CAPTIONS_FILE)]
    return (folder / SAMPLES_FILE).read_text(encoding="utf-8").split("\n")[:-1]


def random_images(results: Results, count: int) -> list[int]:
    """From those that have noise draws."""
    drawn = len(results.first("mle").draws[0])
    return [int(n) for n in (Key(0) / "gallery").rng().permutation(drawn)[:count]]


def _images(results: Results, count: int, choice: Choice) -> list[int]:
    random = random_images(results, count)
    items = results.first(choice.method).items_by_decoding[choice.decoding]
    cider = np.array(items["cider"], float)
    rising = [int(n) for n in cider.argsort(kind="stable") if not np.isnan(cider[n])]
    return sorted(random + [n for n in rising if n not in random][: _WORST if count else 0])


def _thumbnail(path: Path) -> bytes:
    image, content = open_image(path), io.BytesIO()
    image.thumbnail(_THUMBNAIL)
    image.info.clear()  # or Pillow writes the file's comment again
    image.save(content, "JPEG", quality=85)
    return content.getvalue()
