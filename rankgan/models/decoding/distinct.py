"""Captions that tell look-alikes apart: CAL's comparison, made at the time of use."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import torch

from rankgan.core.console import tracked
from rankgan.data.condition import Condition
from rankgan.data.tokenizer import letters_of
from rankgan.models.model_file import ModelParts
from rankgan.models.rankers.look_alikes import look_alikes

LOOK_ALIKES = 2
WEIGHT = 0.25  # of the comparison; chosen on Flickr8k's validation images
_ROWS_AT_ONCE = 256
Pair = tuple[int, str]  # an image's row, and a caption


@torch.no_grad()
def log_likelihoods(
    model: ModelParts, features: torch.Tensor, pairs: Sequence[Pair]
) -> dict[Pair, float]:
    """log pi(caption | image), as a mean over the caption's tokens."""
    generator, counts = model.require_generator(), Counter(row for row, _ in set(pairs))
    # An image's captions together, beside images that have as many, so that little is padding.
    pairs = sorted(set(pairs), key=lambda pair: (counts[pair[0]], pair))
    size, found = generator.rows_at_once(_ROWS_AT_ONCE), []
    for start in tracked("likelihoods", range(0, len(pairs), size)):
        rows, texts = zip(*pairs[start : start + size], strict=True)
        tokens = torch.from_numpy(model.vocabulary.encode_texts(texts)).long().to(features.device)
        found += model.likelihoods(tokens, Condition(features[list(rows)])).tolist()
    return dict(zip(pairs, found, strict=True))


def most_telling(
    model: ModelParts, features: torch.Tensor, candidates: list[list[str]], count: int
) -> list[list[str]]:
    """For each image I, `count` of its candidates c, by log pi(c | I) - w log mean pi(c | J).

    J runs over its look-alikes. With w = 1 this ranks as the cr-score does (CAL Eq. 3), with the
    likelihood for a similarity and images for a comparison set; less keeps captions fluent.
    """
    pooled = features[:, : model.require_generator().feature_size]
    rivals = look_alikes(pooled, pooled, min(LOOK_ALIKES, max(1, len(pooled) - 1))).tolist()
    own = [(image, text) for image, texts in enumerate(candidates) for text in texts]
    theirs = [(rival, text) for image, text in own for rival in rivals[image]]
    log_p = log_likelihoods(model, features, own + theirs)

    def score(pair: Pair) -> float:
        others = features.new_tensor([log_p[rival, pair[1]] for rival in rivals[pair[0]]])
        return log_p[pair] - WEIGHT * float(others.exp().mean().log())

    return unshared(sorted(own, key=score, reverse=True), len(candidates), count)


def unshared(ranked: list[Pair], images: int, count: int) -> list[list[str]]:
    """A caption goes to the image that ranks it highest, and to others only if they have none."""
    chosen: list[list[str]] = [[] for _ in range(images)]
    taken = set()
    for image, text in ranked:
        if len(chosen[image]) < count and letters_of(text) not in taken:
            chosen[image].append(text)
            taken.add(letters_of(text))
    for image, text in ranked:
        chosen[image] = chosen[image] or [text]
    return chosen


def still_alike(captions: dict[str, list[str]]) -> list[list[str]]:
    """The groups of images that share a caption."""
    groups = defaultdict(list)
    for image, texts in captions.items():
        for letters in dict.fromkeys(map(letters_of, texts)):
            groups[letters].append(image)
    return [group for group in groups.values() if len(group) > 1]
