"""Stored files. Those in tests/stored were written by a release, and must never be rewritten."""

import json
import os
import pickle
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import rankgan
from rankgan.core import hub
from rankgan.core.config.overrides import leaves
from rankgan.core.errors import UserError
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU
from rankgan.data.condition import Condition
from rankgan.data.feature_store import FeatureStore
from rankgan.data.seen import Seen, seen_by
from rankgan.data.vocabulary_file import load_vocabulary
from rankgan.models.decoding.settings import Decoding
from rankgan.models.decoding.writing import write_out
from rankgan.models.generators.oracle import published_oracle
from rankgan.models.model_file import load_model
from rankgan.models.rankers.judge import Judge
from tests.helpers import cli

STORED = Path(__file__).parents[1] / "stored/v1"


def results_of(folder):
    store, captioner = (
        FeatureStore(folder / "features.h5"),
        load_model(folder / "captioner.safetensors", CPU),
    )
    features = torch.from_numpy(store.read(np.arange(4)))
    best_of_4 = Decoding(strategy="sample", noise=True, candidates=4)
    return {
        "ids": load_vocabulary(folder / "vocabulary.json")
        .encode([["the", "red", "okapi"]])
        .tolist(),
        "names": store.names[:4],
        "features": features.tolist(),
        "samples": rankgan.sample(folder / "text.safetensors", 5, seed=1, device="cpu"),
        "beam": write_out(captioner, Condition(features), Decoding(strategy="beam"), Key(0)),
        "reranked": write_out(captioner, Condition(features), best_of_4, Key(0)),
    }


def test_version_1_files_give_the_results_they_always_did():
    assert results_of(STORED) == json.loads((STORED / "expected.json").read_text())


def results_of_version_2(folder):
    store = FeatureStore(folder / "features.h5")
    features = torch.from_numpy(store.read(np.arange(2)))
    captioner, lines = load_model(folder / "captioner.safetensors", CPU), ["a red cat", "Cat, a"]
    found = {
        "ids": load_vocabulary(folder / "vocabulary.json").encode_texts(lines).tolist(),
        "features": features.tolist(),
        "beam": write_out(captioner, Condition(features), Decoding(strategy="beam"), Key(0)),
    }
    for name in ("transformer", "hub"):
        model = rankgan.load(folder / f"{name}.safetensors", device="cpu")
        found[f"{name} samples"] = model.sample(4, seed=1, prompt="a", novel=True)
        found[f"{name} ranks"] = [round(score, 3) for score in model.rank(lines)]
    return found


def test_version_2_files_give_the_results_they_always_did():
    folder = STORED.with_name("v2")
    assert results_of_version_2(folder) == json.loads((folder / "expected.json").read_text())


def results_of_version_3(folder):
    model = load_model(folder / "captioner.safetensors", CPU)
    features = torch.from_numpy(FeatureStore(STORED / "features.h5").read(np.arange(4)))
    return {
        name: [how, write_out(model, Condition(features), Decoding(**how), Key(0))]
        for name, how in model.decodings.items()
    }


def test_a_version_3_model_gives_the_results_it_always_did():
    folder = STORED.with_name("v3")
    assert results_of_version_3(folder) == json.loads((folder / "expected.json").read_text())


def test_a_version_4_model_gives_the_results_of_the_version_2_one_that_it_was_saved_from():
    old, new = STORED.parent / "v2/transformer.safetensors", STORED.parent / "v4/text.safetensors"
    expected = json.loads(old.with_name("expected.json").read_text())["transformer ranks"]
    assert rankgan.rank(new, ["a red cat", "Cat, a"]) == pytest.approx(expected, abs=1e-3)
    assert rankgan.sample(new, 9) == rankgan.sample(old, 9)
    assert seen_by(new) == seen_by(old) != Seen()  # from the file beside it


def results_of_version_5(folder):
    """Both are adapters, and each one's base lies beside it."""
    bases = {"tests/base": folder / "base", "tests/captioner_base": folder / "captioner_base"}
    features = torch.linspace(-1, 1, 2 * 5 * 16).view(2, -1)
    with patch.object(hub, "locate", lambda name, *_, **__: bases[hub.repository(name)]):
        captioner = load_model(folder / "captioner.safetensors", CPU)
        return {
            "samples": rankgan.sample(folder / "adapter.safetensors", 4, seed=1, device="cpu"),
            "captions": write_out(
                captioner, Condition(features), Decoding(strategy="sample"), Key(0)
            ),
        }


def test_version_5_adapters_give_the_results_they_always_did():
    folder = STORED.with_name("v5")
    assert results_of_version_5(folder) == json.loads((folder / "expected.json").read_text())


def results_of_version_6(folder):
    model = rankgan.load(folder / "text.safetensors", device="cpu")
    return {
        "adversary": list(load_model(folder / "text.safetensors", CPU).adversary),
        "samples": model.sample(4, seed=1, candidates=3),
        "ranks": [round(score, 3) for score in model.rank(["a red cat sleeps", "Cat, a"])],
    }


def test_a_version_6_model_gives_the_results_it_always_did():
    folder = STORED.with_name("v6")
    assert results_of_version_6(folder) == json.loads((folder / "expected.json").read_text())


def results_of_version_7(folder):
    """An adapter on pairs, with a copy as its ranker. Its base lies beside it."""
    chat = [{"role": "system", "content": "a dog"}, {"role": "user", "content": "pink dog sleeps"}]
    prompts, lines = (
        ["red cat sleeps", "blue fox runs fast", chat],
        ["a red cat sleeps", "the fox fox r"],
    )
    with patch.object(hub, "locate", lambda *_, **__: folder / "base"):
        model = rankgan.load(folder / "pairs.safetensors", device="cpu")
    return {
        "responses": model.respond(prompts),
        "greedy": model.respond(prompts, strategy="greedy"),
        "ranks": [[round(s, 3) for s in model.rank(lines, prompts=[own])] for own in prompts],
    }


def test_a_version_7_model_gives_the_results_it_always_did():
    folder = STORED.with_name("v7")
    assert results_of_version_7(folder) == json.loads((folder / "expected.json").read_text())


def results_of_version_8(folder):
    """An adapter with an instruction, on version 5's base."""
    features = Condition(torch.linspace(-1, 1, 2 * 5 * 16).view(2, -1))
    with patch.object(hub, "locate", lambda *_, **__: folder.with_name("v5") / "captioner_base"):
        model = load_model(folder / "captioner.safetensors", CPU)
    return {
        "instruction": model.generator.settings.instruction,
        "captions": write_out(model, features, Decoding(**model.decodings["several"]), Key(0)),
    }


def test_a_version_8_model_gives_the_results_it_always_did():
    folder = STORED.with_name("v8")
    assert results_of_version_8(folder) == json.loads((folder / "expected.json").read_text())


_LOADERS = {"text": load_model, "judge": Judge.load}


@pytest.mark.parametrize(("version", "name"), [("v4", "text"), ("v2", "judge")])
def test_any_flipped_bit_is_refused(tmp_path, version, name):
    whole = np.fromfile(STORED.with_name(version) / f"{name}.safetensors", np.uint8)
    rng = np.random.default_rng(0)
    for bit in (*range(8 * 160), *rng.integers(8 * len(whole), size=200)):  # the version is early
        damaged = whole.copy()
        damaged[bit // 8] ^= 1 << bit % 8
        damaged.tofile(tmp_path / "damaged")
        with pytest.raises(UserError, match="damaged"):
            _LOADERS[name](tmp_path / "damaged", CPU)


@pytest.mark.parametrize("name", ["text", "judge"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_an_old_file_with_a_weight_that_is_not_finite_is_refused(tmp_path, name, value):
    whole = (STORED / f"{name}.safetensors").read_bytes()
    (tmp_path / "m").write_bytes(whole[:-4] + np.float32(value).tobytes())
    with pytest.raises(UserError, match="not finite"):
        _LOADERS[name](tmp_path / "m", CPU)


@pytest.mark.parametrize(
    ("file", "name", "method"),
    [("publication.zip", "mine", "RankGAN"), ("caption_publication.zip", "c", "G-GAN")],
)
def test_a_version_1_publication_is_rebuilt_with_its_scores(tmp_path, file, name, method):
    shutil.unpack_archive(STORED / file, folder := tmp_path / "reports/published" / name)
    before = leaves(json.loads((folder / "metrics.json").read_text()))
    (folder / "metrics.json").unlink()
    cli(tmp_path, "publish", name, "--rebuild")
    assert before.items() <= leaves(json.loads((folder / "metrics.json").read_text())).items()
    assert method in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["t", "c"])
def test_version_2_scores_give_the_metrics_they_always_did(name, tmp_path):
    shutil.unpack_archive(STORED.with_name("v2") / "scores.zip", tmp_path)
    metrics = tmp_path / f"reports/metrics/{name}.json"
    before = leaves(json.loads(metrics.read_text()))
    metrics.unlink()
    cli(tmp_path, "report", name)
    assert before.items() <= leaves(json.loads(metrics.read_text())).items()


def test_files_carry_their_provenance(finished):
    provenance = load_model(finished / "runs/c/models/cal/0", CPU).provenance
    assert provenance["package_version"] == rankgan.__version__
    assert provenance["settings"]["methods.cal"]["gamma"] == 10
    assert len(provenance["inputs"]["data/features/c.h5"]) == 64
    assert (
        "data/raw/c/features.h5"
        in FeatureStore(finished / "data/features/c.h5").header()["provenance"]["inputs"]
    )
    vocabulary = json.loads((finished / "data/prepared/t/vocabulary.json").read_text())
    assert list(vocabulary["provenance"]["inputs"]) == ["data/raw/t/my text é.txt"]


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("text.safetensors", lambda path: load_model(path, CPU)),
        ("vocabulary.json", load_vocabulary),
        ("features.h5", FeatureStore),
    ],
)
def test_truncated_and_newer_files_get_a_message(tmp_path, name, load):
    whole = (STORED / name).read_bytes()
    for length in (0, 20, len(whole) // 2, len(whole) - 9):
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(UserError, match=name):
            load(tmp_path / name)
    (tmp_path / name).write_bytes(
        whole.replace(b'"version": 1', b'"version": 9').replace(
            b'"version\\": 1', b'"version\\": 9'
        )
    )
    with pytest.raises(UserError, match="version 9 is newer"):
        load(tmp_path / name)


def test_someone_elses_safetensors_file_is_refused(tmp_path):
    save_file({"w": torch.zeros(1)}, tmp_path / "m")
    with pytest.raises(UserError, match="not a rankgan model"):
        load_model(tmp_path / "m", CPU)


def test_loading_runs_no_code_from_a_pickle(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "o.pkl").write_bytes(pickle.dumps([MakesAFolder()]))
    for load in (published_oracle, lambda path: load_model(path, CPU)):
        with pytest.raises(UserError):
            load(tmp_path / "o.pkl")
    assert not (tmp_path / "made").exists()


def test_an_oracle_pickle_is_read_in_seqgans_gate_order(tmp_path):
    rng = np.random.default_rng(0)
    shapes = [(6, 3), *[(3, 4), (4, 4), (4,)] * 4, (4, 6), (6,)]
    arrays = [rng.normal(size=shape).astype(np.float32) for shape in shapes]
    (tmp_path / "o.pkl").write_bytes(pickle.dumps(arrays, protocol=3))
    tokens, h, c, total = [n % 6 for n in range(20)], np.zeros(4), np.zeros(4), 0
    for before, token in zip([0, *tokens], tokens, strict=False):
        i, f, o, g = (
            arrays[0][before] @ w + h @ u + b
            for w, u, b in zip(*[iter(arrays[1:13])] * 3, strict=True)
        )
        c = c / (1 + np.exp(-f)) + np.tanh(g) / (1 + np.exp(-i))
        h = np.tanh(c) / (1 + np.exp(-o))
        logits = h @ arrays[13] + arrays[14]
        total += np.log(np.exp(logits).sum()) - logits[token]
    score = rankgan.score([" ".join(map(str, tokens))], oracle=tmp_path / "o.pkl")
    assert score["oracle_nll"] == pytest.approx(total / 20, rel=1e-5)
