"""Each job written the plain way, on the same networks. The tests use these as references."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

import h5py
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn
from torchvision import transforms

from rankgan.core.randomness import Key
from rankgan.data.corpus import Split
from rankgan.data.sequences import Batch
from rankgan.features.backbones import MEAN, STD
from rankgan.features.settings import CROP, Extractor
from rankgan.models.generators.lstm import LSTMPolicy
from rankgan.models.generators.policy import Policy
from rankgan.models.rankers.joint_encoder import JointEncoder
from rankgan.models.rankers.text_cnn import TextCNN
from rankgan.training.method_settings import AdversarialSettings


def _first_state(generator: LSTMPolicy, batch: Batch) -> tuple[Tensor, Tensor]:
    h, c = generator.start(len(batch), batch.condition)
    return h[None], c[None]


def finish(generator: LSTMPolicy, prefix: Batch) -> Tensor:
    """Read the prefixes (B, t), then draw word by word until all sentences have ended."""
    space, tokens = generator.space, prefix.tokens
    inputs, state = F.pad(tokens, (1, 0)), _first_state(generator, prefix)
    while tokens.shape[1] < space.max_length:
        if space.has_end and (tokens == 0).any(1).all():
            break
        hidden, state = generator.lstm(generator.embedding(inputs), state)
        inputs = torch.multinomial(generator.output(hidden[:, -1]).softmax(1), 1)
        tokens = torch.cat([tokens, inputs], 1)
    return space.clean(F.pad(tokens, (0, space.max_length - tokens.shape[1])))


@torch.no_grad()
def sample(generator: LSTMPolicy, count: int, batch_size: int = 64) -> Tensor:
    nothing = torch.zeros(count, 0, dtype=torch.long, device=generator.device)
    return torch.cat([finish(generator, Batch(part)) for part in nothing.split(batch_size)])


@torch.no_grad()
def values(
    generator: Policy,
    fake: Batch,
    score: Callable[[Tensor], Tensor],
    rollouts: int,
    finish: Callable[[Any, Batch], Tensor] = finish,
) -> Tensor:
    """(B, T): one pass over the batch for each prefix length and each rollout."""
    result = score(fake.tokens)[:, None].repeat(1, fake.tokens.shape[1])
    longest = int(generator.space.words(fake.tokens).sum(1).max())
    for length in range(1, min(longest + 1, fake.tokens.shape[1])):
        prefix = Batch(fake.tokens[:, :length], fake.condition)
        scores = [score(finish(generator, prefix)) for _ in range(rollouts)]
        result[:, length - 1] = torch.stack(scores).mean(0)
    return result


def log_probabilities(generator: LSTMPolicy, batch: Batch) -> Tensor:
    inputs = generator.embedding(F.pad(batch.tokens[:, :-1], (1, 0)))
    hidden, _ = generator.lstm(inputs, _first_state(generator, batch))
    logits = generator.output(hidden).flatten(0, 1)
    log_p = -F.cross_entropy(logits, batch.tokens.flatten(), reduction="none")
    return log_p.view_as(batch.tokens) * generator.space.actions(batch.tokens)


def cnn_features(network: TextCNN, tokens: Tensor) -> Tensor:
    embedded = network.embedding(F.pad(tokens, (0, network.length - tokens.shape[1])))[:, None]
    pooled = []
    for layer in cast(list[nn.Conv1d], network.convolutions):
        responses = F.conv2d(embedded, layer.weight.mT[:, None], layer.bias).relu()
        pooled.append(responses[..., 0].amax(2))
    features = torch.cat(pooled, 1)
    transform, gate = F.linear(features, *network.highway.parameters()).chunk(2, 1)
    return gate.sigmoid() * transform.relu() + (1 - gate.sigmoid()) * features


def caption_features(network: JointEncoder, tokens: Tensor) -> Tensor:
    last = ((tokens != 0).sum(1) - 1).clamp(min=0)
    hidden, _ = network.lstm(network.embedding(tokens[:, : int(last.max()) + 1]))
    return cast(Tensor, hidden[torch.arange(len(tokens), device=tokens.device), last])


def rank_scorer(network: TextCNN, real: Tensor, gamma: float) -> Callable[[Tensor], Tensor]:
    """RankGAN Eq. 3, with the next real sentence as reference and the one after as its rival."""
    humans = cnn_features(network, real)
    reference = humans.roll(-1, 0)
    rival = F.cosine_similarity(humans.roll(-2, 0), reference)

    def score(tokens: Tensor) -> Tensor:
        own = F.cosine_similarity(cnn_features(network, tokens), reference)
        return (gamma * torch.stack([own, rival])).softmax(0)[0]

    return score


def rank_loss(network: TextCNN, real: Tensor, fake: Tensor, gamma: float) -> Tensor:
    """Minus RankGAN Eq. 7, with the sets of `rank_scorer`. Each sentence is encoded once."""
    human, machine = cnn_features(network, torch.cat([real, fake])).chunk(2)

    def log_rank(own: Tensor, rival: Tensor) -> Tensor:
        both = F.cosine_similarity(torch.stack([own, rival]), human.roll(-1, 0), dim=2)
        return (gamma * both).log_softmax(0)[0].mean()

    return log_rank(machine, human.roll(-2, 0)) - log_rank(human, machine)


def update(network: nn.Module, optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(network.parameters(), 5.0)
    optimiser.step()


def rankgan_round(
    generator: LSTMPolicy, network: TextCNN, train: Split, how: AdversarialSettings, gamma: float
) -> None:
    """An update of the generator, then the ranker's on fresh negatives."""
    real = train.draw(how.batch_size, Key(0)).tokens
    fake = Batch(sample(generator, len(real)))
    with torch.no_grad():
        rewards = values(generator, fake, rank_scorer(network, real, gamma), how.rollouts)
    loss = -(log_probabilities(generator, fake) * rewards).sum() / len(fake)
    update(generator, torch.optim.Adam(generator.parameters(), how.lr), loss)
    optimiser = torch.optim.Adam(network.parameters(), how.adversary_lr)
    for step in range(how.adversary_steps):
        real = train.draw(how.adversary_batch_size, Key(0) / step).tokens
        update(network, optimiser, rank_loss(network, real, sample(generator, len(real)), gamma))


def cr_scorer(network: JointEncoder, real: Batch, gamma: float) -> Callable[[Tensor], Tensor]:
    """CAL Eq. 3."""
    images = F.normalize(network.images(real.condition.require_features()))
    humans = images @ F.normalize(caption_features(network, real.tokens)).T

    def score(tokens: Tensor) -> Tensor:
        own = F.cosine_similarity(caption_features(network, tokens), images)
        return (gamma * torch.cat([own[:, None], humans], 1)).softmax(1)[:, 0]

    return score


@torch.no_grad()
def extract(
    network: nn.Module, how: Extractor, paths: Sequence[Path], output: Path, size: int
) -> Tensor:
    """The torchvision loop. Returns the features as they were before storage."""
    resize = transforms.Resize(how.resize, transforms.InterpolationMode(how.interpolation))
    prepare = transforms.Compose(
        [
            resize,
            transforms.CenterCrop(CROP),
            transforms.ToTensor(),
            transforms.Normalize(MEAN, STD),
        ]
    )
    device, blocks = next(network.parameters()).device, []
    for start in range(0, len(paths), size):
        images = [prepare(Image.open(path).convert("RGB")) for path in paths[start : start + size]]
        blocks.append(network(torch.stack(images).to(device)).cpu())
    features = torch.cat(blocks)
    with h5py.File(output, "w") as file:
        file["features"] = features.half().numpy()
    return features
