"""Diversity and retrieval in an encoder's space (CAL Tables 2 and 4)."""

import warnings

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2
from torch import Tensor

from rankgan.core.randomness import Key
from rankgan.metrics.monitored.undefined import Reasons, for_recall, withhold
from rankgan.models.rankers.joint_encoder import JointEncoder
from rankgan.models.rankers.judge import Heads

RECALL_AT = (1, 3, 5, 10)
_BLOCK = 1024
Retrieval = tuple[dict[str, float | None], Reasons, dict[str, list[float]]]


@torch.no_grad()
def embed(encoder: JointEncoder, tokens: Tensor) -> Tensor:
    return torch.cat([encoder.captions(block) for block in tokens.split(_BLOCK)])


def deviations(embeddings: Tensor, normalise: bool = True) -> list[float]:
    """Each caption's squared distance from the mean: its part in the diversity."""
    points = embeddings.cpu().double()
    points = F.normalize(points) if normalise else points
    return (points - points.mean(0)).square().sum(1).tolist()


def diversity(embeddings: Tensor, normalise: bool = True) -> float | None:
    """The sum of the covariance's singular values, which is its trace. None for one caption."""
    if len(embeddings) < 2:
        return None
    return sum(deviations(embeddings, normalise)) / (len(embeddings) - 1)


@torch.no_grad()
def ranks(encoder: JointEncoder | Heads, features: Tensor, embeddings: Tensor) -> NDArray[np.int64]:
    """(N,): where image n comes, from 1, when caption n is the query. Ties count against it."""
    images = encoder.images(features)
    places = []
    for index, block in enumerate(embeddings.split(_BLOCK)):
        scores = encoder.similarity(images, block)  # (N, block)
        places.append((scores >= scores.diagonal(-index * _BLOCK)).sum(0))
    return torch.cat(places).cpu().numpy()


def recall(places: NDArray[np.int64]) -> dict[str, float]:
    return {f"recall_{k}": 100 * float((places <= k).mean()) for k in RECALL_AT}


def retrieval(places: NDArray[np.int64], name: str = "{}") -> Retrieval:
    """The recalls, why any is null, and each image's part in the first. `name` shapes the keys."""
    scores = {name.format(key): value for key, value in recall(places).items()}
    reasons = {
        name.format(f"recall_{k}"): why for k in RECALL_AT if (why := for_recall(len(places), k))
    }
    items = {name.format("recall_1"): (100.0 * (places == 1)).tolist()}
    return withhold(scores, reasons), reasons, items


def cluster(features: Tensor, count: int) -> NDArray[np.int32]:
    """(N,) k-means labels of the normalised image features; the same for every method."""
    points = F.normalize(features).cpu().double().numpy()
    count = min(count, len(np.unique(points, axis=0)))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        labels: NDArray[np.int32] = kmeans2(
            points, count, 20, minit="++", rng=(Key(0) / "k").rng()
        )[1]
    return labels


def diversity_by_cluster(
    embeddings: Tensor, labels: NDArray[np.int32], normalise: bool = True
) -> list[float | None]:
    members = (torch.from_numpy(labels == label) for label in range(labels.max() + 1))
    return [diversity(embeddings.cpu()[rows], normalise) for rows in members]
