"""LoRA on a hub language model, the packing of its sentences, and its export."""

import shutil
from functools import partial

import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

import rankgan
from rankgan.core import hub
from rankgan.core.runtime import CPU
from rankgan.data.model_header import opened
from rankgan.data.sequences import Space
from rankgan.models.generators import packing
from rankgan.models.generators.hub import policy as hub_policy
from tests.api.test_train import SHORT
from tests.core.test_hub_files import FIRST, NAME, served  # noqa: F401
from tests.helpers import (
    cli,
    printed,
    random_batch,
    refused,
    sentences,
    tiny_generator,
    write_hub_model,
)

TUNING = SHORT | {"pretrain": {"epochs": 3, "lr": 0.03}}


LAYOUTS = [
    partial(packing.in_streams, device=CPU),
    partial(packing.in_rows, device=CPU),
    partial(packing.apart, like=torch.zeros(1)),
]


@pytest.mark.parametrize("lay_out", LAYOUTS)
@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from([0, 1, 3, 70]), st.integers(1, 400)), min_size=1))
def test_a_packed_token_sees_its_prefix_and_its_own_sentence_so_far(lay_out, sizes):
    prefixes = [(7, 8, *[length] * length) for length, _ in sizes]
    sentences = [tuple(range(1000 * n, 1000 * n + size)) for n, (_, size) in enumerate(sizes)]
    layout = lay_out(prefixes, sentences)
    rows = [
        (block.tokens[row], block.positions[row], seen)
        for block in layout.blocks
        for row, mask in enumerate(block.mask())
        for seen in mask[0]
    ]
    for prefix, sentence, places in zip(prefixes, sentences, layout.places, strict=True):
        tokens, positions, seen = rows[places[len(sentence) - 1]]
        assert tokens[seen].tolist() == [*prefix, *sentence]
        assert positions[seen].tolist() == [*range(len(prefix + sentence))]


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_packing_changes_no_probability_and_no_gradient(kind):
    space = Space(5, 12, True)
    generator, tokens = tiny_generator(space, network=kind), random_batch(60, space).tokens

    def results():
        log_p = generator(tokens)
        return log_p, torch.autograd.grad(log_p.sum(), generator.parameters())

    packed = results()
    generator.packable = False
    torch.testing.assert_close(packed, results(), atol=1e-3, rtol=1e-4)


@pytest.fixture
def adapter(served, tmp_path):  # noqa: F811
    rankgan.train(sentences(60), generator=NAME, settings=TUNING).save(tmp_path / "model")
    return tmp_path / "model"


def test_the_file_holds_only_the_adapter_and_fetches_its_pinned_base(served, adapter):  # noqa: F811
    with opened(adapter) as (arrays, header):
        assert arrays and all(".lora_" in name for name in arrays)
        assert header["architecture"]["base"] == f"{NAME}@{FIRST}"
    before = rankgan.sample(adapter, 5)
    served.main = "another commit"
    shutil.rmtree(adapter.parent / "cache")
    assert rankgan.sample(adapter, 5) == before
    shutil.rmtree(adapter.parent / "cache")
    served.broken = "config.json"
    message = refused(adapter.parent, "sample", adapter)
    assert f"needs its base, {NAME}@{FIRST}" in message and "offline" in message


def test_init_says_what_it_will_download_before_it_does(served, tmp_path):  # noqa: F811
    (tmp_path / "t.txt").write_text("\n".join(sentences(30)))
    size = (served.folder / FIRST / "model.safetensors").stat().st_size
    assert hub.download_bytes(hub.pinned(NAME)) == size
    assert not [*(tmp_path / "cache").rglob("model.safetensors")]
    assert " MB, once" in cli(tmp_path, "init", "p", "--text", "t.txt", "--generator", NAME).stderr
    assert hub.download_bytes(f"{NAME}@{FIRST}") == 0


def test_the_kl_terms_reference_is_a_second_adapter_on_the_same_base(adapter):
    generator = rankgan.load(adapter, device="cpu")._parts.generator
    reference, tokens = generator.copy(), random_batch(4, generator.space).tokens
    assert all(a is b for a, b in zip(generator.buffers(), reference.buffers(), strict=True))
    before = reference(tokens)
    for weight in generator.parameters():
        weight.data += 0.1
    assert torch.equal(reference(tokens), before) and not torch.allclose(generator(tokens), before)


def test_a_base_in_bfloat16_gives_nearly_the_same_probabilities(adapter, monkeypatch):
    full = rankgan.load(adapter, device="cpu")._parts.generator
    tokens = random_batch(8, full.space).tokens
    monkeypatch.setattr(hub_policy, "has_bfloat16", lambda _: True)
    model = rankgan.load(adapter, device="cpu")
    half = model._parts.generator.place(CPU)
    assert torch.bfloat16 in {weight.dtype for weight in half.buffers()}
    assert 0 < (half(tokens) - full(tokens)).abs().max() < 0.1
    half(tokens).sum().backward()
    assert all(weight.grad.dtype == torch.float32 for weight in half.parameters())
    assert len(model.sample(3)) == 3
    model.save(adapter.with_name("again"))
    assert adapter.with_name("again").read_bytes() == adapter.read_bytes()


def require_same_greedy_text(model, folder):
    cli(folder.parent, "export", model, folder)
    writer = transformers.pipeline("text-generation", str(folder))
    loaded = rankgan.load(model, device="cpu")
    for prompt in ("the red", "a"):
        room = loaded._parts.generator.space.max_length - len(
            loaded._parts.vocabulary.spell(prompt)
        )
        (theirs,) = writer(prompt, do_sample=False, max_new_tokens=room)
        assert loaded.sample(1, prompt=prompt, top_k=1) == [printed(theirs["generated_text"])]


def test_plain_transformers_writes_the_same_text_from_an_adapters_export(adapter, tmp_path):
    require_same_greedy_text(adapter, tmp_path / "out")
    base, merged = (
        transformers.AutoModelForCausalLM.from_pretrained(path)
        for path in (hub.locate(NAME), tmp_path / "out")
    )
    assert not torch.equal(*(each.transformer.h[0].mlp.c_fc.weight for each in (base, merged)))


@pytest.mark.parametrize("rank", [0, 4])
def test_a_model_from_a_folder_is_stored_whole_and_exports_alone(tmp_path, rank):
    source = write_hub_model(tmp_path / "source", "LlamaForCausalLM")
    settings = TUNING | {"pretrain": TUNING["pretrain"] | {"generator": {"adapter_rank": rank}}}
    rankgan.train(sentences(60), generator=source, settings=settings).save(tmp_path / "model")
    shutil.rmtree(source)
    (tmp_path / "t.txt").write_text("\n".join(sentences(30, 1)))
    assert (
        "download: none" in cli(tmp_path, "init", "p", "--text", "t.txt", "--from", "model").stderr
    )
    require_same_greedy_text(tmp_path / "model", tmp_path / "out")


def test_a_network_of_our_own_is_not_exported(project):
    assert "network of rankgan's own" in refused(project, "export", "runs/t/models/mle/0", "out")
    assert not (project / "out").exists()


def test_a_long_sentence_does_not_make_every_row_wide():
    sentences = [(1,) * length for length in (500, *[20] * 15)]
    for lay_out in LAYOUTS:
        blocks = lay_out([()] * 16, sentences).blocks
        assert sum(block.tokens.numel() for block in blocks) < 1.3 * 800


@pytest.mark.parametrize("packable", [("llama",), ()])
def test_long_rows_keep_less_for_the_same_gradient(packable, monkeypatch):
    monkeypatch.setattr(hub_policy, "_PACKABLE", packable)
    space = Space(5, 300, True)
    generator = tiny_generator(space, network="llama")
    tokens = 1 + torch.arange(12 * 300).view(12, 300) % 7 % 4

    def results():
        kept = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda tensor: kept.append(tensor.numel()) or tensor, lambda tensor: tensor
        ):
            log_p = generator(tokens)
        return sum(kept), log_p, torch.autograd.grad(log_p.mean(), generator.parameters())

    in_blocks = results()
    monkeypatch.setattr(packing, "_LONG_ROW", 1000)
    at_once = results()
    assert in_blocks[0] < at_once[0] / 2
    torch.testing.assert_close(in_blocks[1:], at_once[1:], atol=1e-4, rtol=1e-4)


def test_a_base_that_strays_in_bfloat16_stays_in_float32(served, tmp_path, monkeypatch):  # noqa: F811
    network = transformers.AutoModelForCausalLM.from_pretrained(served.folder / FIRST)
    network.transformer.ln_f.weight.data *= 100  # so that a rounding error moves the logits far
    network.save_pretrained(served.folder / FIRST)
    rankgan.train(sentences(60), generator=NAME, settings=TUNING).save(tmp_path / "float32")
    monkeypatch.setattr(hub_policy, "has_bfloat16", lambda _: True)
    trained = rankgan.train(sentences(60), generator=NAME, settings=TUNING)
    trained.save(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == (tmp_path / "float32").read_bytes()
    before, after = (
        model._parts.generator
        for model in (trained, rankgan.load(tmp_path / "model", device="cpu"))
    )
    assert before.bfloat16_error == after.bfloat16_error and not after.in_bfloat16
    assert {weight.dtype for weight in after.buffers()} == {torch.float32}
