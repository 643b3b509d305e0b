"""Generated inputs of realistic size, so that the benchmarks need no data."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import nn

from rankgan.core import hub
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU, initialising
from rankgan.data.condition import Condition
from rankgan.data.corpus import Split
from rankgan.data.feature_store import FeatureStore, write_features
from rankgan.data.sequences import Batch, Space
from rankgan.methods.rankgan import MethodSettings, RankGAN
from rankgan.models.generators.lstm import LSTMPolicy
from rankgan.models.generators.policy import GeneratorSettings
from rankgan.models.generators.transformer import TransformerPolicy
from rankgan.models.rankers.text_cnn import TextCNN

BATCH, ROLLOUTS = 64, 16
ORACLE_SPACE = Space(5000, 20, has_end=False)
# COCO's captions have about 10.5 words, seldom under 8, and a tail toward 20.
_SHORTEST, _MEAN_LENGTH = 8, 10.5


def lengths(count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    return (_SHORTEST - 1 + rng.geometric(1 / (_MEAN_LENGTH - _SHORTEST + 1), count)).clip(max=20)


def sentences(count: int, words: int, seed: int, longer: int = 0) -> list[list[str]]:
    """Caption lengths plus `longer`, and words by Zipf's law."""
    rng = np.random.default_rng(seed)
    sizes, zipf = lengths(count, rng) + longer, 1 / np.arange(1, words + 1)
    drawn = rng.choice(words, sizes.sum(), p=zipf / zipf.sum())
    return [[f"w{word}" for word in part] for part in np.split(drawn, sizes.cumsum()[:-1])]


def batch(
    count: int, space: Space, feature_size: int, device: torch.device, seed: int = 0
) -> Batch:
    rng = np.random.default_rng(seed)
    tokens = rng.integers(2, space.size, (count, space.max_length))
    if space.has_end:
        tokens *= np.arange(space.max_length) < lengths(count, rng)[:, None]
    features = torch.from_numpy(rng.random((count, feature_size), np.float32)).to(device)
    return Batch(torch.from_numpy(tokens).to(device), Condition(features if feature_size else None))


def split(
    count: int, space: Space, device: torch.device, images: FeatureStore | None = None
) -> Split:
    """`count` sentences to train on, shared equally among the `images` if there are any."""
    names = images.names if images else []
    return Split(
        tokens=batch(count, space, 0, CPU).tokens.int().numpy(),
        offsets=np.linspace(0, count, 1 + (len(names) or count), dtype=np.int64),
        text_file=Path(),
        device=device,
        names=names,
        store=images,
        store_rows=np.arange(len(names)),
    )


def images(path: Path, count: int, width: int) -> FeatureStore:
    features = np.random.default_rng(0).random((count, width), np.float32)
    write_features(path, list(map(str, range(count))), [features], {"width": width}, {})
    return FeatureStore(path)


def generator(width: int, space: Space, feature_size: int, device: torch.device) -> LSTMPolicy:
    with initialising(Key(0)):
        model = LSTMPolicy(GeneratorSettings(embedding=width, hidden=width), space, feature_size)
        if space.has_end:
            _end_like_a_caption(model)
    return model.to(device)


def transformer(space: Space, device: torch.device) -> TransformerPolicy:
    """Two layers of width 128, as in `news_transformer`."""
    with initialising(Key(0)):
        model = TransformerPolicy(GeneratorSettings(network="transformer", hidden=128), space)
    return model.to(device)


def distilgpt2(device: torch.device) -> Any:
    """Its configuration is GPT-2's with six layers. Random weights take the same time."""
    with initialising(Key(0)):
        model = hub.blank_network("AutoModelForCausalLM", {"model_type": "gpt2", "n_layer": 6})
    return model.to(device)


def ranker(space: Space, device: torch.device) -> RankGAN:
    """RankGAN's defaults: the authors' 1,720 filters."""
    settings = MethodSettings()
    with initialising(Key(1)):
        model = RankGAN(settings, TextCNN(settings.network, space))
    return model.to(device)


@torch.no_grad()
def _end_like_a_caption(model: LSTMPolicy) -> None:
    """Wire the first hidden unit as a clock, so that an untrained model ends as `lengths` does.

    Its other words stay nearly uniform, so rollouts share fewer prefixes than a trained model's.
    """
    size = model.settings.hidden
    weights, recurrent, bias, _ = model.lstm.parameters()
    for gate, value in enumerate((20, 20, 0.1, 20)):  # always open, adding 0.1 a step
        weights[gate * size], recurrent[gate * size], bias[gate * size] = 0, 0, value
    nn.init.normal_(model.output.weight, std=0.01)
    model.output.weight[:, 0] = model.output.weight[0] = 0
    model.output.weight[0, 0] = 17
    model.output.bias[0] = np.log(model.space.size) - 14.6


def photographs(folder: Path, count: int) -> list[Path]:
    """640 x 480 JPEG files, smooth with some grain, of about a COCO file's size."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    paths = [folder / f"{index:06d}.jpg" for index in range(count)]
    for path in paths:
        smooth = Image.fromarray(rng.integers(0, 220, (12, 16, 3), np.uint8)).resize((640, 480))
        grain = rng.integers(0, 36, (480, 640, 1), np.uint8)
        Image.fromarray(np.asarray(smooth) + grain).save(path, quality=85)
    return paths
