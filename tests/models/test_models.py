from collections import Counter

import pytest
import torch
import torch.nn.functional as F

from benchmarks import textbook
from rankgan.core.randomness import Key
from rankgan.data.condition import Condition
from rankgan.data.sequences import Space
from rankgan.models.kernels import softmax
from rankgan.models.rankers.joint_encoder import JointEncoder, JointEncoderSettings
from rankgan.models.rankers.ngram_bag import NgramBag, NgramBagSettings
from rankgan.models.rankers.text_cnn import TextCNN, TextCNNSettings
from tests.helpers import all_sentences, random_batch, tiny_generator

SPACES = [Space(5, 6, True), Space(5, 6, False), Space(3, 1, True)]


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("feature_size", [0, 4])
def test_step_agrees_with_forward(space, feature_size):
    generator, batch = tiny_generator(space, feature_size), random_batch(9, space, feature_size)
    condition = generator.with_noise(batch.condition, Key(0))
    state, token, steps = generator.start(9, condition), torch.zeros(9).long(), []
    for column in batch.tokens.T:
        logits, state = generator.step(token, state)
        steps.append(logits.log_softmax(1).gather(1, column[:, None]))
        token = column
    expected = torch.cat(steps, 1) * space.actions(batch.tokens)
    torch.testing.assert_close(generator(batch.tokens, condition), expected)


@pytest.mark.parametrize("has_end", [True, False])
@pytest.mark.parametrize("temperature", [1.0, 0.6])
def test_probabilities_of_all_sentences_sum_to_one(has_end, temperature):
    space = Space(4, 3, has_end)
    log_p = tiny_generator(space)(all_sentences(space), temperature=temperature)
    assert log_p.sum(1).exp().sum().item() == pytest.approx(1, abs=1e-5)


def test_blocked_softmax_has_the_plain_gradient(monkeypatch):
    monkeypatch.setattr(softmax, "block_rows", lambda _: 7)
    monkeypatch.setattr(softmax, "_CACHED", 132)
    space = Space(11, 6, True)
    generator, batch = tiny_generator(space, 4), random_batch(9, space, 4)
    weights = torch.randn(9, 6, generator=torch.Generator().manual_seed(0))
    fast, plain = (
        generator(batch.tokens, batch.condition),
        textbook.log_probabilities(generator, batch),
    )
    ours, theirs = (
        torch.autograd.grad((x * weights).sum(), generator.parameters()) for x in (fast, plain)
    )
    torch.testing.assert_close(ours, theirs)
    with torch.no_grad():
        torch.testing.assert_close(generator(batch.tokens, batch.condition), plain)


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("gradients", [True, False])
def test_both_paths_of_each_encoder_equal_the_textbook(space, gradients):
    torch.manual_seed(0)
    tokens = random_batch(200, space).tokens
    cnn = TextCNN(TextCNNSettings(embedding=5, filters=((1, 3), (3, 4), (8, 2))), space).eval()
    joint = JointEncoder(JointEncoderSettings(embedding=5, hidden=6), space, 4, "cosine").eval()
    with torch.set_grad_enabled(gradients):
        torch.testing.assert_close(cnn(tokens), textbook.cnn_features(cnn, tokens))
        if space.has_end:
            torch.testing.assert_close(
                joint.captions(tokens), textbook.caption_features(joint, tokens)
            )


@pytest.mark.parametrize("gradients", [True, False])
def test_padding_changes_no_score(gradients):
    torch.manual_seed(0)
    space = Space(9, 8, True)
    short = torch.tensor([[3, 4, 0]])
    padded = torch.tensor([[3, 4, 0, 0, 0, 0, 0, 0], [3, 4, 0, 7, 8, 0, 2, 2], [5] * 8])
    generator = tiny_generator(space)
    cnn = TextCNN(TextCNNSettings(embedding=5, filters=((2, 4), (5, 4))), space).eval()
    joint = JointEncoder(JointEncoderSettings(embedding=5, hidden=6), space, 4, "dot").eval()
    with torch.set_grad_enabled(gradients):
        for score in (cnn, joint.captions, lambda tokens: generator(tokens).sum(1, keepdim=True)):
            torch.testing.assert_close(score(padded)[:2], score(short).expand(2, -1))


def test_noise_and_image_both_change_the_policy():
    space = Space(5, 4, False)
    generator, batch = tiny_generator(space, 4), random_batch(3, space, 4)
    condition = generator.with_noise(batch.condition, Key(0))
    features, noise = condition.features, condition.noise
    assert -1 <= noise.min() < 0 < noise.max() <= 1
    base = generator(batch.tokens, condition)
    for other in (Condition(features, -noise), Condition(-features, noise)):
        assert F.l1_loss(generator(batch.tokens, other), base) > 1e-3


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize(("has_end", "min_count"), [(True, 8), (False, 1)])
def test_the_ngram_bag_counts_in_the_other_training_sentences(order, has_end, min_count):
    space = Space(6, 5, has_end)
    training, others = (random_batch(n, space, seed=n).tokens for n in (12, 30))
    bag = NgramBag(NgramBagSettings(order=order), space, training, min_count)

    def ngrams(row):
        row = row[: row.index(0) + 1] if has_end and 0 in row else row
        padded = [0] * order + row
        ends = range(order + 1, len(padded) + 1)
        return [tuple(padded[end - n : end]) for end in ends for n in range(1, order + 1)]

    sentences = torch.cat([training, others])
    for row, features in zip(sentences.tolist(), bag(sentences), strict=True):
        rest = training.tolist()
        if row in rest:
            rest.remove(row)
        counts = Counter(gram for other in rest for gram in ngrams(other))
        if min_count > 1:
            counts |= Counter({(word,): min_count for word in range(space.size)})
        rows = [16 * (len(gram) - 1) + counts[gram].bit_length() for gram in ngrams(row)]
        torch.testing.assert_close(features, bag.embedding.weight[rows].mean(0))
