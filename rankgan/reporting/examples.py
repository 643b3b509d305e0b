"""The report's samples and its gallery. Nothing here is picked by hand."""

import io
from collections.abc import Iterator

import numpy as np

from rankgan.core.files import read_json
from rankgan.core.randomness import Key
from rankgan.reporting.document import Block, Heading, Paragraph, Picture, Table
from rankgan.reporting.results import Results
from rankgan.vision.pictures import open_picture

_WORST = 3
_THUMBNAIL = (240, 240)


def samples(results: Results, count: int) -> Iterator[Block]:
    yield Heading("Samples")
    yield Paragraph(f"The first {count} that each model drew at temperature 1, for the first seed.")
    rows = [[method, "\n".join(results.texts(method)[:count])] for method in results.methods]
    yield Table(["method", "sentences"], rows)


def gallery(results: Results, count: int, pictures: bool) -> Iterator[Block]:
    listing = read_json(results.paths.prepared / "images.json")
    names, source = listing["names"]["test"], listing["source"]
    texts = {method: results.texts(method) for method in results.methods}
    runs = {method: results.runs[method, results.seeds[0]] for method in results.methods}

    def entry(image: int) -> Iterator[Block]:
        if pictures and not source["precomputed"]:
            picture, content = (
                open_picture(results.paths.raw / source["images"] / names[image]),
                io.BytesIO(),
            )
            picture.thumbnail(_THUMBNAIL)
            picture.save(content, "JPEG", quality=85)
            yield Picture(f"picture-{image}.jpg", names[image], content.getvalue())
        rows = []
        for method, run in runs.items():
            cider = run["items"]["cider"][image]
            draws = "\n".join(draw[image] for draw in run.get("draws", ()) if image < len(draw))
            rows.append(
                [method, texts[method][image], "n/a" if cider is None else f"{cider:.2f}", draws]
            )
        yield Table([names[image], "caption", "cider", "samples with other noise"], rows)

    yield Heading("Gallery")
    yield Paragraph("Random test images from those with noise draws, for the first seed.")
    drawn = len(runs["mle"]["draws"][0])
    for image in (Key(0) / "gallery").rng().permutation(drawn)[:count]:
        yield from entry(int(image))
    method = "cal" if "cal" in runs else results.methods[-1]
    yield Heading("Worst cases")
    yield Paragraph(f"The test images where {method} has its lowest CIDEr.")
    for image in np.argsort(runs[method]["items"]["cider"], kind="stable")[:_WORST]:
        yield from entry(int(image))
