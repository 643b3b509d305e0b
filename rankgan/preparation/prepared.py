"""The folder that the `vocabulary` and `oracle` stages write (docs/formats.md)."""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save

from rankgan.core.files import write_json, write_text
from rankgan.preparation.splitting import Prepared


def write_prepared(
    folder: Path,
    prepared: Prepared,
    provenance: dict[str, Any],
    source: dict[str, Any] | None = None,
) -> None:
    """`source` says where the images are, for captions."""
    folder.mkdir()
    prepared.vocabulary.save(folder / "vocabulary.json", provenance)
    arrays = {}
    for name, items in prepared.splits.items():
        sentences = prepared.sentences(name)
        write_text(folder / f"{name}.txt", "".join(" ".join(words) + "\n" for words in sentences))
        arrays[f"{name}.tokens"] = prepared.vocabulary.encode(sentences)
        counts = [len(item.sentences) for item in items]
        arrays[f"{name}.offsets"] = np.cumsum([0, *counts]).astype(np.int32)
    (folder / "tokens.safetensors").write_bytes(save(arrays))
    if source is not None:
        names = {name: [item.image for item in items] for name, items in prepared.splits.items()}
        write_json(folder / "images.json", {"source": source, "names": names})
        references = {
            name: [
                {"image_id": item.image if item.coco_id is None else item.coco_id}
                | {"captions": item.captions}
                for item in prepared.splits[name]
            ]
            for name in ("validation", "test")
        }
        write_json(folder / "references.json", references)
