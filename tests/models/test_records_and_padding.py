"""Sampling's records, and the padding that keeps records few."""

import copy
import gc
import weakref

import pytest
import torch

from rankgan.core.devices import as_accelerator, padded_size
from rankgan.core.randomness import Key
from rankgan.core.replay import replaying
from rankgan.data.sequences import Space
from rankgan.data.vocabulary import BOUNDARY
from rankgan.methods.base import Turn
from rankgan.models.decoding.sampling import sample
from rankgan.models.generators.policy import LOOK_EVERY
from rankgan.models.generators.recurrent import LSTM
from rankgan.models.rankers.text_reader import TextReader, pretrained_parts
from tests.helpers import sentences, tiny_generator, write_hub_model
from tests.methods.test_rewards import build
from tests.taped import DEVICES, recording

SPACE = Space(9, 5, True)


@pytest.mark.parametrize("device", DEVICES)
def test_a_sampler_follows_new_weights_bans_and_prompts_and_goes_with_its_generator(device):
    generator = tiny_generator(SPACE).to(device)
    with recording(device) as replays:
        for number in range(1, 7):
            generator.output.bias.data[number] += 2
            rules = {"temperature": 0.7, "banned": [number - 1], "prompt": [number, 1]}
            with replaying(False):
                plain = sample(generator, 50, Key(number), **rules)
            assert torch.equal(sample(generator, 50, Key(number), **rules), plain)
    assert replays == {"sampling": 4}
    gc.disable()  # a card's memory should not wait for the collector
    try:
        generator = weakref.ref(generator)
        assert generator() is None
    finally:
        gc.enable()


def test_a_generator_that_replays_steps_stops_once_every_row_has_ended(monkeypatch):
    generator, steps = tiny_generator(Space(9, 100, True)), []
    generator.output.bias.data[BOUNDARY] += 1
    with as_accelerator():
        whole, advance = sample(generator, 20, Key(0)), generator.advance
        generator.replays_steps = True
        monkeypatch.setattr(generator, "advance", lambda *given: steps.append(1) or advance(*given))
        assert torch.equal(sample(generator, 20, Key(0)), whole)
    longest = int(generator.space.actions(whole).sum(1).max())
    assert LOOK_EVERY < longest <= len(steps) < longest + LOOK_EVERY < 100


def test_padded_sizes_are_few_and_waste_little():
    with as_accelerator():
        sizes = {count: padded_size(count, torch.ones(1)) for count in range(1, 1025)}
    assert all(count <= size <= 1.25 * count for count, size in sizes.items())
    assert {sizes[count] for count in range(513, 1025)} == {640, 768, 896, 1024}


@pytest.mark.parametrize("name", ["cot", "relgan"])
def test_padded_places_change_no_loss_or_gradient(corpora, name):
    corpus = corpora["t"]
    generator, method = tiny_generator(corpus.space), build(corpus, name)
    method.on_turn(Turn(generator, Key(0), 0.1))
    real, fake = (corpus.train.draw(11, Key(seed)) for seed in (0, 1))

    def results():
        inputs = method.generator_loss_inputs(fake)
        loss = method.generator_loss(real, fake, None, **inputs)
        return len(inputs["places"]), (loss, torch.autograd.grad(loss, generator.parameters()))

    exact, wanted = results()
    with as_accelerator():
        padded, found = results()
    assert padded > exact
    torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-7)


@torch.no_grad()
def test_a_readers_padding_changes_no_vector(tmp_path):
    reader = TextReader(*pretrained_parts(str(write_hub_model(tmp_path, "BertModel")))).eval()
    texts = [*dict.fromkeys(sentences(40))][:11] * 2
    for some in (texts, [*texts[:10], "a long one " * 100]):
        with as_accelerator():
            padded, [(ids, *_)] = reader.read(some), reader.tokenize(some)[0]
        assert len(ids) > 11
        torch.testing.assert_close(padded, reader.read(some))


def test_a_copied_lstm_gathers_its_own_weights(monkeypatch):
    """Only cuDNN moves them."""
    generator, gathered = tiny_generator(SPACE), []
    monkeypatch.setattr(
        LSTM, "flatten_parameters", lambda self: gathered.append(self._flat_weights)
    )
    twin = copy.deepcopy(generator)
    assert [list(map(id, weights)) for weights in gathered] == [[*map(id, twin.lstm.parameters())]]
