"""Using a trained model: `sample`, `caption` and `score`. The commands call these."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch

from rankgan.core.errors import UserError
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime, pick_device
from rankgan.data.tokenizer import Tokenizer, tokenize
from rankgan.data.vocabulary import UNKNOWN, VocabularySettings
from rankgan.decoding import sampling
from rankgan.decoding.captions import Decoding, Strategy, write_out
from rankgan.metrics import text
from rankgan.metrics.likelihood import oracle_nll
from rankgan.models.model_file import load_model
from rankgan.models.oracle import load_oracle
from rankgan.preparation.text_files import read_lines
from rankgan.vision.backbone import Extractor
from rankgan.vision.pictures import find_pictures

PathLike = str | os.PathLike[str]
MAX_SAMPLES = 1_000_000
_PICTURES_AT_ONCE = 16


def sample(
    model: PathLike,
    n: int = 10,
    *,
    seed: int = 0,
    temperature: float = 1.0,
    unknown: bool = True,
    device: str = "auto",
) -> list[str]:
    """`n` sentences from a text model. With `unknown=False`, none holds the unknown token."""
    _check(n, seed)
    Decoding.parse("sample", {"temperature": temperature})
    loaded = load_model(Path(model), pick_device(device))
    generator = loaded.require_generator()
    if generator.feature_size:
        raise UserError(f"{model} is a captioner; use `rankgan caption` with pictures")
    banned = [] if unknown or not generator.space.has_end else [UNKNOWN]
    tokens = sampling.sample(generator, n, Key(seed), temperature=temperature, banned=banned)
    return [" ".join(words) for words in loaded.vocabulary.decode(tokens.tolist())]


def caption(
    model: PathLike,
    images: PathLike | Iterable[PathLike],
    n: int = 1,
    *,
    strategy: Strategy | None = None,
    beam: int = 3,
    temperature: float = 1.0,
    noise: bool | None = None,
    candidates: int = 1,
    seed: int = 0,
    weights: PathLike | None = None,
    device: str = "auto",
) -> dict[str, list[str]]:
    """`n` captions for each picture in the given files and folders, by the picture's path.

    One caption comes from beam search; several, or the best of `candidates`, from sampling with
    noise. `weights` is a local copy of the ResNet that the model was trained with.
    """
    _check(n, seed)
    strategy = strategy or ("sample" if n > 1 or candidates > 1 else "beam")
    how = Decoding.parse(
        "caption",
        {"strategy": strategy, "beam": beam, "temperature": temperature, "candidates": candidates}
        | {"noise": strategy == "sample" if noise is None else noise},
    )
    runtime = Runtime(pick_device(device))
    loaded = load_model(Path(model), runtime.device)
    loaded.require_generator()
    if loaded.extractor is None:
        raise UserError(f"{model} is a text model; use `rankgan sample`")
    if candidates > 1:
        loaded.require_encoder()
    paths = _pictures([images] if isinstance(images, str | os.PathLike) else images)
    features = _features(paths, Extractor(**loaded.extractor), weights, runtime)
    texts = write_out(loaded, features.repeat_interleave(n, 0), how, Key(seed))
    return {str(path): texts[index * n : (index + 1) * n] for index, path in enumerate(paths)}


def score(
    samples: PathLike | Iterable[str],
    references: PathLike | Iterable[str] | None = None,
    *,
    oracle: PathLike | None = None,
    tokenizer: Tokenizer = "whitespace",
    lowercase: bool = False,
    device: str = "auto",
) -> dict[str, Any]:
    """Score any system's sentences. Each of the two sets is a file's path or a list of lines.

    What was not asked for is None. An empty sample scores 0; an empty reference is ignored.
    """
    VocabularySettings.parse("score", {"tokenizer": tokenizer})

    def words(source: PathLike | Iterable[str]) -> list[list[str]]:
        lines = read_lines(Path(source)) if isinstance(source, str | os.PathLike) else source
        return [tokenize(line, tokenizer, lowercase) for line in lines]

    sentences = words(samples)
    if not sentences:
        raise UserError("there are no samples to score")
    result: dict[str, Any] = {
        f"bleu_{n}{old}": None for old in ("", "_nltk324") for n in text.ORDERS
    }
    convention = tokenizer + (",lowercase" if lowercase else "")
    signature = f"{text.variety_signature(len(sentences))}|tok:{convention}"
    if references is not None:
        known = [sentence for sentence in words(references) if sentence]
        if not known:
            raise UserError("the references hold no words")
        result |= text.References(known).score(sentences)
        signature = f"{text.bleu_signature(len(known), convention)}; {signature}"
    result |= text.variety(sentences)
    result["oracle_nll"] = _oracle_nll(Path(oracle), sentences, device) if oracle else None
    return result | {"empty": text.empty_share(sentences), "signature": signature}


def _check(n: int, seed: int) -> None:
    if not 1 <= n <= MAX_SAMPLES:
        raise UserError(f"n must be from 1 to {MAX_SAMPLES:,} (got {n})")
    if seed < 0:
        raise UserError(f"the seed must not be negative (got {seed})")


def _pictures(sources: Iterable[PathLike]) -> list[Path]:
    paths = []
    for source in map(Path, sources):
        if not source.exists():
            raise UserError(f"{source}: no such file or folder")
        paths += [source / name for name in find_pictures(source)] if source.is_dir() else [source]
    if not paths:
        raise UserError("no pictures were found")
    return paths


def _features(
    paths: list[Path], extractor: Extractor, weights: PathLike | None, runtime: Runtime
) -> torch.Tensor:
    from rankgan.vision.resnet import ResNet, find_weights  # torchvision is slow to import

    if extractor.backbone == "other":
        raise UserError("this model was trained on features that rankgan cannot make from pictures")
    file = (
        Path(weights) if weights else find_weights(extractor, Path(), "Pass the file as --weights")
    )
    resnet = ResNet(extractor, file, runtime)
    if extractor.weights_sha256 not in (None, resnet.fingerprint):
        raise UserError(
            f"the model was trained on {extractor.weights}, and {file} holds other weights"
        )
    starts = range(0, len(paths), _PICTURES_AT_ONCE)
    batches = [list(range(len(paths))[at : at + _PICTURES_AT_ONCE]) for at in starts]
    features, errors = zip(*resnet(paths, batches), strict=True)
    if problems := [error for batch in errors for error in batch if error]:
        raise UserError("\n".join(problems))
    return torch.cat(features).half().float()  # as the feature file rounds them


def _oracle_nll(path: Path, sentences: list[list[str]], device: str) -> float:
    oracle = load_oracle(path, pick_device(device))
    size, length = oracle.space.size, oracle.space.max_length
    ids = {str(token): token for token in range(size)}
    for number, words in enumerate(sentences, 1):
        if words and (len(words) != length or not all(word in ids for word in words)):
            raise UserError(
                f"sample {number}: the oracle scores {length} numbers from 0 to {size - 1}"
            )
    tokens = [[ids[word] for word in words] for words in sentences if words]
    if not tokens:
        raise UserError("every sample is empty")
    return oracle_nll(oracle, torch.tensor(tokens, device=oracle.device))
