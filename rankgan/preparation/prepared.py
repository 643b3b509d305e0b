"""The folder that the `vocabulary` and `oracle` stages write (docs/formats.md)."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

from rankgan.core.files import write_json, write_text
from rankgan.data.chat import ChatSubwords
from rankgan.data.responses_file import save_responses
from rankgan.data.tokenizer import tidy
from rankgan.data.vocabulary_file import save_vocabulary
from rankgan.preparation.splitting import Prepared


def write_prepared(
    folder: Path,
    prepared: Prepared,
    provenance: dict[str, Any],
    source: dict[str, Any] | None = None,
) -> None:
    """`source` says where the images are, for captions."""
    folder.mkdir()
    save_vocabulary(folder / "vocabulary.json", prepared.vocabulary, provenance)
    arrays: dict[str, NDArray[Any]] = {}
    for name, items in prepared.splits.items():
        sentences = prepared.sentences(name)
        write_text(folder / f"{name}.txt", "".join(" ".join(words) + "\n" for words in sentences))
        arrays[f"{name}.tokens"] = prepared.vocabulary.encode(sentences, prepared.texts(name))
        counts = [len(item.sentences) for item in items]
        arrays[f"{name}.offsets"] = np.cumsum([0, *counts]).astype(np.int32)
    if isinstance(prepared.vocabulary, ChatSubwords):
        for name, items in prepared.splits.items():
            prompts = [prepared.vocabulary.spell_prompt(item.prompt) for item in items]
            arrays[f"{name}.prompts"] = np.concatenate(prompts, dtype=np.int32)
            arrays[f"{name}.prompt_ends"] = np.cumsum(list(map(len, prompts)), dtype=np.int64)
        save_responses(folder, _listing(prepared))
    elif prepared.vocabulary.has_end:
        arrays |= _sizes(prepared)
    (folder / "tokens.safetensors").write_bytes(save(arrays))
    if source is not None:
        names = {name: [item.image for item in items] for name, items in prepared.splits.items()}
        copies = [c for items in prepared.splits.values() for item in items for c in item.copies]
        unused = {item.image: list(map(" ".join, item.sentences)) for item in prepared.unused}
        # An empty entry would change the file's bytes, and DVC would train every model again.
        more = {key: some for key, some in {"copies": copies, "unused": unused}.items() if some}
        write_json(folder / "images.json", {"source": source, "names": names, **more})
        references = {
            name: [
                {"image_id": item.image if item.coco_id is None else item.coco_id}
                | {"captions": item.texts}
                for item in prepared.splits[name]
            ]
            for name in ("validation", "test")
        }
        write_json(folder / "references.json", references)


def _listing(prepared: Prepared) -> dict[str, Any]:
    labels = [item.prompt for item in prepared.splits["train"]] if prepared.has_labels else []
    unused = {str(item.prompt): item.texts for item in prepared.unused}
    return {"labels": labels, "unused": [unused.get(str(label), []) for label in labels]} | {
        name: [{"prompt": item.prompt, "responses": item.texts} for item in items]
        for name, items in prepared.splits.items()
    }


def _sizes(prepared: Prepared) -> dict[str, NDArray[Any]]:
    """For bits per byte: each held-out split's bytes, and the bits for what its ids leave out.

    That is spelled byte by byte, at the training text's frequencies. Otherwise a model would gain
    by a small vocabulary or a short limit.
    """

    def counts(texts: Iterable[str]) -> NDArray[np.int64]:
        data = "".join(f"{text} " for text in texts).encode()
        return np.bincount(np.frombuffer(data, np.uint8), minlength=256)

    seen = counts(map(tidy, prepared.texts("train"))) + 1
    bits, sizes = -np.log2(seen / seen.sum()), {}
    for name in ("validation", "test"):
        pairs = zip(prepared.sentences(name), prepared.texts(name), strict=True)
        spelled = counts(part for pair in pairs for part in prepared.vocabulary.left_out(*pair))
        total = counts(map(tidy, prepared.texts(name))).sum()
        sizes[f"{name}.size"] = np.array([total, round(spelled @ bits)], np.int64)
    return sizes
