"""The report's samples and its gallery. Nothing here is picked by hand."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from rankgan.core.files import read_json, write_json
from rankgan.core.layout import CAPTIONS_FILE, SAMPLES_FILE
from rankgan.core.params import Kind
from rankgan.core.randomness import Key
from rankgan.reporting.document import Block, Heading, Paragraph, Picture, Table
from rankgan.reporting.results import Results
from rankgan.reporting.settings import ReportSettings
from rankgan.vision.pictures import open_picture

_WORST = 3
_THUMBNAIL = (240, 240)
_FILE = "examples.json"


@dataclass(frozen=True)
class Examples:
    """All of the data that a page shows, by each sentence's or test image's number."""

    texts: dict[str, dict[int, str]]  # by method, for the first seed
    names: dict[int, str] = field(default_factory=dict)
    pictures: dict[int, bytes] = field(default_factory=dict)

    @classmethod
    def gather(cls, results: Results, settings: ReportSettings) -> Self:
        paths, count = results.paths, settings.samples
        texts = {
            method: read_texts(paths.scores(method, results.seeds[0]), results.kind)
            for method in results.methods
        }
        if results.kind != "captions":
            return cls({method: dict(enumerate(lines[:count])) for method, lines in texts.items()})
        listing = read_json(paths.prepared / "images.json")
        shown = sorted({*_random_images(results, count), *_worst_images(results)[1]})
        names, source = {n: listing["names"]["test"][n] for n in shown}, listing["source"]
        copied = shown if settings.pictures and not source["precomputed"] else []
        return cls(
            {method: {n: lines[n] for n in shown} for method, lines in texts.items()},
            names,
            {n: _thumbnail(paths.raw / source["images"] / names[n]) for n in copied},
        )

    def save(self, folder: Path) -> None:
        """Into a report's folder, which has the pictures already."""
        pictures = sorted(self.pictures)
        write_json(folder / _FILE, {"texts": self.texts, "names": self.names, "pictures": pictures})

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = read_json(folder / _FILE)
        return cls(
            {m: {int(n): text for n, text in own.items()} for m, own in stored["texts"].items()},
            {int(n): name for n, name in stored["names"].items()},
            {n: (folder / _picture_file(n)).read_bytes() for n in stored["pictures"]},
        )


def read_texts(folder: Path, kind: Kind) -> list[str]:
    """A run's samples, or its test captions, in the order they were made."""
    if kind == "captions":
        return [row["caption"] for row in read_json(folder / CAPTIONS_FILE)]
    return (folder / SAMPLES_FILE).read_text(encoding="utf-8").split("\n")[:-1]


def samples(shown: Examples, count: int) -> Iterator[Block]:
    yield Heading("Samples")
    yield Paragraph(f"The first {count} that each model drew at temperature 1, for the first seed.")
    rows = [[method, "\n".join(texts.values())] for method, texts in shown.texts.items()]
    yield Table(["method", "sentences"], rows)


def gallery(results: Results, shown: Examples, count: int) -> Iterator[Block]:
    def entry(image: int) -> Iterator[Block]:
        if image in shown.pictures:
            yield Picture(_picture_file(image), shown.names[image], shown.pictures[image])
        rows = []
        for method, texts in shown.texts.items():
            run = results.runs[method, results.seeds[0]]
            cider = run["items"]["cider"][image]
            draws = "\n".join(draw[image] for draw in run.get("draws", ()) if image < len(draw))
            rows.append([method, texts[image], "n/a" if cider is None else f"{cider:.2f}", draws])
        yield Table([shown.names[image], "caption", "cider", "samples with other noise"], rows)

    yield Heading("Gallery")
    yield Paragraph("Random test images from those with noise draws, for the first seed.")
    for image in _random_images(results, count):
        yield from entry(image)
    method, worst = _worst_images(results)
    yield Heading("Worst cases")
    yield Paragraph(f"The test images where {method} has its lowest CIDEr.")
    for image in worst:
        yield from entry(image)


def _random_images(results: Results, count: int) -> list[int]:
    drawn = len(results.runs["mle", results.seeds[0]]["draws"][0])
    return [int(n) for n in (Key(0) / "gallery").rng().permutation(drawn)[:count]]


def _worst_images(results: Results) -> tuple[str, list[int]]:
    method = "cal" if "cal" in results.methods else results.methods[-1]
    cider = results.runs[method, results.seeds[0]]["items"]["cider"]
    return method, [int(n) for n in np.argsort(np.array(cider, float), kind="stable")[:_WORST]]


def _picture_file(image: int) -> str:
    return f"picture-{image}.jpg"


def _thumbnail(path: Path) -> bytes:
    picture, content = open_picture(path), io.BytesIO()
    picture.thumbnail(_THUMBNAIL)
    picture.save(content, "JPEG", quality=85)
    return content.getvalue()
