"""The sentences and images that a page shows. Nothing here is picked by hand."""

import base64
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from rankgan.core.config.runs import HUMAN
from rankgan.core.files import read_json
from rankgan.core.layout import ANSWERS_FILE, CAPTIONS_FILE, DECODED_FILE, SAMPLES_FILE
from rankgan.core.randomness import Key
from rankgan.data.image_files import open_image
from rankgan.data.prompts import shown as prompt_text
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
    names: dict[int, str] = field(default_factory=dict)  # of the images; or the prompts
    thumbnails: dict[int, bytes] = field(default_factory=dict)
    worst_of: str = ""  # whose worst texts the items beyond the random ones show

    @classmethod
    def gather(cls, results: Results, settings: ReportSettings, choice: Choice) -> Self:
        paths, count = results.paths, settings.samples
        folders = {method: paths.scores(method, results.seeds[0]) for method in results.methods}
        shown = (
            _items(results, count, choice) if results.kind.has_references else list(range(count))
        )

        def picked(lines: list[str]) -> Texts:
            return {n: lines[n] for n in shown if n < len(lines)}

        texts, decoded = {}, {}
        for method, folder in folders.items():
            texts[method] = picked(read_texts(folder))
            wanted = {results.common_decoding, choice.decoding if method == choice.method else ""}
            if results.kind.has_prompts and method in ("mle", choice.method):
                wanted = {*results.decodings_of(method)}
            stored = read_json(folder / DECODED_FILE) if (folder / DECODED_FILE).exists() else {}
            decoded[method] = {how: picked(stored[how]) for how in stored if how in wanted}
        if results.kind.has_prompts:
            prompts, theirs = (picked(read_prompts(folders[m])) for m in ("mle", HUMAN))
            # People may have written fewer texts of a label.
            texts[HUMAN] = {n: text for n, text in texts[HUMAN].items() if theirs[n] == prompts[n]}
            return cls(texts, decoded, prompts, worst_of=choice.method)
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
    """A run's samples, or its test captions or responses, in the order they were made."""
    if (folder / ANSWERS_FILE).exists():
        return [row["response"] for row in read_json(folder / ANSWERS_FILE)]
    if (folder / CAPTIONS_FILE).exists():
        return [row["caption"] for row in read_json(folder / CAPTIONS_FILE)]
    return (folder / SAMPLES_FILE).read_text(encoding="utf-8").split("\n")[:-1]


def read_prompts(folder: Path) -> list[str]:
    return [prompt_text(row["prompt"]) for row in read_json(folder / ANSWERS_FILE)]


def random_items(results: Results, count: int) -> list[int]:
    """Images are from those that have noise draws."""
    mle = results.first("mle")
    among = len(mle.draws[0]) if results.kind.has_images else mle.test_items
    return [int(n) for n in (Key(0) / "gallery").rng().permutation(among)[:count]]


def item_metric(results: Results) -> str:
    """The objective, if it has a number for each test item."""
    mle = results.first("mle")
    return (
        results.objective
        if len(mle.items.get(results.objective, ())) == mle.test_items
        else "cider"
    )


def _items(results: Results, count: int, choice: Choice) -> list[int]:
    random, metric = random_items(results, count), results.metric(item_metric(results))
    items = results.first(choice.method).items_by_decoding[choice.decoding]
    scores = metric.direction * np.array(items[metric.key], float)
    rising = [int(n) for n in scores.argsort(kind="stable") if not np.isnan(scores[n])]
    return sorted(random + [n for n in rising if n not in random][: _WORST if count else 0])


def _thumbnail(path: Path) -> bytes:
    image, content = open_image(path), io.BytesIO()
    image.thumbnail(_THUMBNAIL)
    image.info.clear()  # or Pillow writes the file's comment again
    image.save(content, "JPEG", quality=85)
    return content.getvalue()
