"""The ranker that a model file keeps, what it gives away, and when it is refused."""

import json
import shutil

import numpy as np
import pytest
import torch
from scipy.stats import mannwhitneyu

import rankgan
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU
from rankgan.data.corpus import Corpus
from rankgan.methods.rankgan import RankGAN
from rankgan.models.decoding.sampling import sample
from rankgan.models.held_out_auc import HeldOutAuc
from rankgan.models.model_file import load_model
from rankgan.training import decoding_choice
from rankgan.training.monitor import Monitor
from tests.helpers import cli, contents, edit_params, refused, use_generator, write_tiny_project
from tests.methods.test_rewards import build


def auc(higher, lower):
    return mannwhitneyu(higher, lower).statistic / len(higher) / len(lower)


def cnn():
    return {"network": {"embedding": 16, "filters": [[2, 32], [3, 32]], "dropout": 0.0}}


@pytest.fixture(scope="module")
def random_words(tmp_path_factory):
    """Every sentence is new, so all that a ranker can learn is its 100 training sentences."""
    write_tiny_project(folder := tmp_path_factory.mktemp("random"))
    rows = np.random.default_rng(0).integers(60, size=(400, 7))
    lines = (" ".join(f"w{word}" for word in row) for row in rows)
    (folder / "data/raw/t/my text é.txt").write_text("\n".join(lines))
    loop = {"adversary_pretrain_steps": 50, "adversary_lr": 0.02, "adversary_batch_size": 32}
    block = {"data": {"validation": 150, "test": 150}, "adversarial": loop | {"rounds": 2}}
    block["methods"] = {name: cnn() for name in ("rankgan", "seqgan", "rankgan_authors")}
    block["methods"]["shuffled_reward"] = {"text": cnn()}
    edit_params(folder, {"experiments": {"t": block}})
    for stage in ("vocabulary", "pretrain"):
        cli(folder, stage, "t")
    return folder


@pytest.mark.parametrize("method", ["rankgan", "seqgan", "rankgan_authors", "rankgan_ngrams"])
@torch.no_grad()
def test_a_file_tells_its_training_text_no_better_by_its_ranker(random_words, method):
    with torch.enable_grad():
        cli(random_words, "adversarial", "t", method)
    model = load_model(random_words / f"runs/t/models/{method}/0", CPU)
    corpus = Corpus(random_words / "data/prepared/t", None, CPU)
    train, test = (torch.from_numpy(split.tokens).long() for split in (corpus.train, corpus.test))
    generators = auc(*(model.generator.log_probs(tokens).sum(1) for tokens in (train, test)))
    assert auc(model.ranker(train), model.ranker(test)) < generators + 0.05 < 0.85
    # Its stated AUC holds on other sentences and other samples.
    measured = auc(model.ranker(test), model.ranker(sample(model.generator, 500, Key(7))))
    assert model.adversary == (pytest.approx(measured, abs=0.08), 150)


def test_nor_does_it_by_the_cnn_inside_leakgans_generator(random_words, tmp_path):
    project = shutil.copytree(random_words, tmp_path / "copy")
    changes = {"pretrain": {"generator": {"hidden": 16, "embedding": 16}}}
    edit_params(project, {"experiments": {"t": changes}})
    use_generator(project, "t", "leaked")
    said = cli(project, "adversarial", "t", "leakgan").stderr
    generator = load_model(project / "runs/t/models/leakgan/0", CPU).generator
    corpus = Corpus(project / "data/prepared/t", None, CPU)
    train, test = (torch.from_numpy(split.tokens).long() for split in (corpus.train, corpus.test))
    with torch.no_grad():  # someone knows 50 sentences that were in, and 50 that were not
        inside, outside = generator.reader(train), generator.reader(test)
    direction = inside[:50].mean(0) - outside[:50].mean(0)
    assert auc(inside[50:] @ direction, outside[50:] @ direction) < 0.65
    assert said.count("knows its training sentences by heart") == 1


@pytest.mark.parametrize("method", ["rankgan", "rankgan_authors"])
@torch.no_grad()
def test_a_file_holds_no_vector_of_a_reference_sentence(corpora, method):
    reward, real = build(corpora["t"], method), corpora["t"].train.draw(32, Key(0))
    kept = reward.ranker(real).weight
    shuffled = reward.ranker(real[torch.arange(32).flip(0)]).weight
    torch.testing.assert_close(kept, shuffled)
    assert len(kept) == 1


def test_a_file_holds_no_rare_ngram(finished):
    bag = load_model(finished / "runs/t/models/rankgan_ngrams/0", CPU).ranker.network
    assert len(bag.counts) > 10 and bag.counts[1:].min() >= 4


def test_the_best_ranker_so_far_outlasts_a_resumption(random_words, tmp_path):
    unfinished = shutil.ignore_patterns(".rankgan")
    project = shutil.copytree(random_words, tmp_path / "p", ignore=unfinished)

    def train(method, rounds):
        edit_params(project, {"experiments": {"t": {"adversarial": {"rounds": rounds}}}})
        said = cli(project, "adversarial", "t", method).stderr
        return said, contents(project / f"runs/t/models/{method}/0")

    train("rankgan", 1)
    said, longer = train("rankgan", 2)
    assert "resuming after round 1 " in said
    said, shared = train("shuffled_reward", 2)
    assert "resuming after 50 of" in said
    for method, resumed in (("rankgan", longer), ("shuffled_reward", shared)):
        said, unbroken = train(method, 2)  # the same again, which is to say forced
        assert "resuming" not in said and unbroken == resumed


@pytest.mark.parametrize(
    ("measured", "sentences", "chance"),
    [(0.59, 100, True), (0.61, 100, False), (0.54, 10**6, True), (0.2, 100, True)],
)
def test_chance_reaches_two_standard_errors_above_a_half(measured, sentences, chance):
    assert HeldOutAuc(measured, sentences).is_chance == chance


def test_a_text_ranker_at_chance_is_refused_and_still_evaluated(project):
    filtered = {"evaluate": {"text": {"candidates": {"rankgan": 2}}}}
    edit_params(project, {"experiments": {"t": filtered | {"adversarial": {"rounds": 0}}}})
    cli(project, "adversarial", "t", "rankgan")
    model = "runs/t/models/rankgan/0"
    for command in (["rank", model, "params.yaml"], ["sample", model, "--candidates", 2]):
        said = " ".join(refused(project, *command).split())
        assert "is at chance" in said and "0.79 is needed" in said and "pretrain_steps" in said
    assert cli(project, "sample", model).stdout
    cli(project, "evaluate", "t", "rankgan")
    scores = json.loads((project / "runs/t/scores/rankgan/0/scores.json").read_text())
    assert scores["adversary"] == load_model(project / model, CPU).adversary._asdict()


@pytest.mark.parametrize(("measured", "reranks"), [(0.55, False), (0.95, True)])
def test_a_captioner_reranks_only_above_chance(project, monkeypatch, measured, reranks):
    monkeypatch.setattr(Monitor, "adversary", lambda *_: {"adversary_auc": measured})
    monkeypatch.setattr(decoding_choice, "clear_winner", lambda _: 0)  # re-ranking is listed first
    cli(project, "adversarial", "c", "cal")
    path = project / "runs/c/models/cal/0"
    assert (load_model(path, CPU).decodings["several"]["candidates"] > 1) == reranks
    with pytest.raises(rankgan.UserError, match="no such file" if reranks else "is at chance"):
        rankgan.caption(path, project / "absent.jpg", candidates=2)


def test_the_run_and_the_report_say_when_a_ranker_died(project, monkeypatch):
    def dying(self, turn):
        if turn.progress > 0.4:  # in the fourth round of five, every feature goes silent
            self.network.highway.bias.data[: self.network.size] = -1e4
            self.network.highway.bias.data[self.network.size :] = 1e4

    monkeypatch.setattr(RankGAN, "on_turn", dying)
    changes = {"run": {"text": {"methods": ["rankgan"]}}}
    edit_params(project, changes | {"experiments": {"t": {"adversarial": {"rounds": 5}}}})
    said = " ".join(cli(project, "adversarial", "t", "rankgan").stderr.split())
    assert "dead at round 4" in said and "dead at round 2" not in said
    cli(project, "evaluate", "t", "human", "mle", "mle_best", "rankgan")
    cli(project, "report", "t")
    page = (project / "reports/t/README.md").read_text()
    assert "The adversary of RankGAN died by round 4." in page and "no part in the verdict" in page
    assert "became constant" in (project / "reports/t/table.tex").read_text()
