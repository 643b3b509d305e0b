"""Prompts, novelty, ranking, and a model that stays in memory."""

import math
import shutil

import pytest
import torch

import rankgan
from rankgan.core.randomness import Key
from rankgan.data.sequences import Batch
from rankgan.models.model_file import load_model
from tests.helpers import ROOT, cli, edit_params, refused, sentences
from tests.methods.test_rewards import build

V1 = ROOT / "tests/stored/v1/text.safetensors"
RANKGAN = "runs/t/models/rankgan/0"


def test_a_loaded_model_needs_its_file_no_more(finished, tmp_path):
    copy = shutil.copy(finished / RANKGAN / "model.safetensors", tmp_path / "m")
    model, stored = rankgan.load(copy), copy.read_bytes()
    copy.unlink()
    assert model.sample(5, seed=2) == rankgan.sample(finished / RANKGAN, 5, seed=2)
    model.save(copy)
    assert copy.read_bytes() == stored


@pytest.mark.usefixtures("any_adversary")
def test_the_flags_are_the_keywords(finished):
    options = {"prompt": "The RED", "top_k": 5, "top_p": 0.9, "candidates": 2, "novel": True}
    flags = ["--prompt", "The RED", "--top-k", 5, "--top-p", 0.9, "--candidates", 2, "--novel"]
    lines = cli(finished, "sample", RANKGAN, *flags).stdout.splitlines()
    assert lines == rankgan.sample(finished / RANKGAN, **options)
    assert all(line.startswith("The RED") for line in lines)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sample", RANKGAN, "--prompt", "the okapi yawns"], "does not know: okapi, yawns"),
        (
            ["sample", RANKGAN, "--prompt", "the " * 7],
            "has 7 tokens, and this model writes at most 7",
        ),
        (["sample", "runs/o/models/mle/0", "--prompt", "3 30"], "does not know: 30"),
        (["sample", RANKGAN, "--top-p", 1.5], "top_p"),
        (["sample", RANKGAN, "--top-k", 0], "top_k"),
        (["sample", RANKGAN, "--candidates", 10**6], "at most 1,000,000"),
        (["sample", "runs/t/models/mle/0", "--candidates", 2], "holds no text adversary"),
        (["sample", V1, "--novel"], "needs the training text"),
        (["rank", V1, "params.yaml"], "holds no text adversary"),
        (["rank", "runs/c/models/cal/0", "params.yaml"], "is a captioner"),
        (["rank", RANKGAN, "absent.txt"], "absent.txt: no such file"),
    ],
)
def test_a_mistake_names_its_cause(finished, arguments, cause):
    assert cause in refused(finished, *arguments)


def test_novel_prints_no_training_sentence(project):
    edit_params(project, {"experiments": {"t": {"pretrain": {"epochs": 15, "lr": 0.03}}}})
    cli(project, "pretrain", "t")
    model = rankgan.load(project / "runs/t/models/mle/0")
    training = set((project / "data/prepared/t/train.txt").read_text().splitlines())
    plain, novel = model.sample(200), model.sample(200, novel=True)
    new = [line for line in plain if line not in training]
    assert len(new) < 100
    assert (len(novel), novel[: len(new)]) == (200, new)
    assert not training & set(novel)
    with pytest.raises(rankgan.UserError, match=r"only 0 of \d+ samples"):
        model.sample(1, novel=True, top_k=1, prompt=min(training))


@pytest.mark.parametrize(
    "method", ["rankgan", "seqgan", "rankgan_authors", "rankgan_ngrams", "shuffled_reward"]
)
@pytest.mark.usefixtures("any_adversary")
def test_candidates_keep_the_best_by_the_files_own_adversary(finished, method):
    model = rankgan.load(finished / f"runs/t/models/{method}/0")
    drawn = model.sample(24, unknown=False)
    scores = torch.tensor(model.rank(drawn)).view(6, 4)
    assert 0 < scores.min() < scores.max() < 1
    best = [drawn[4 * row + column] for row, column in enumerate(scores.argmax(1))]
    assert model.sample(6, unknown=False, candidates=4) == best


@pytest.mark.parametrize("method", ["rankgan", "seqgan"])
@torch.no_grad()
def test_the_kept_ranker_gives_the_rewards_mean_log_odds(corpora, method):
    reward, real = build(corpora["t"], method), corpora["t"].train.draw(8, Key(0))
    tokens = corpora["t"].test.batch(list(range(5))).tokens
    rewards = reward.bind(Batch(real.tokens))(tokens.expand(8, -1, -1), torch.arange(8))
    torch.testing.assert_close(reward.ranker(real)(tokens), rewards.logit().mean(0).sigmoid())


def test_rank_prints_every_line_and_prefers_real_ones(project):
    loop = {"adversary_pretrain_steps": 80, "adversary_lr": 0.01, "adversary_batch_size": 32}
    edit_params(project, {"experiments": {"t": {"adversarial": loop}}})
    cli(project, "adversarial", "t", "rankgan")
    real = sentences(20, seed=5)
    lines = [*real, *(" ".join(line.split()[::-1]) for line in real), "", "=an\tOkapi", "a " * 9]
    (project / "lines.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    result = cli(project, "rank", RANKGAN, "lines.txt")
    scores, printed = zip(*(row.split("\t", 1) for row in result.stdout.splitlines()), strict=True)
    assert list(printed) == lines
    assert "over the model's 7 tokens: 1" in result.stderr and scores[-1] == ""
    scores = list(map(float, scores[:-1]))
    assert all(map(math.isfinite, scores))
    assert sum(a > b for a, b in zip(scores[:20], scores[20:40], strict=True)) >= 18
    assert rankgan.rank(project / RANKGAN, lines[3:4]) == pytest.approx(scores[3:4], abs=1e-5)
    assert load_model(project / "runs/t/models/mle/0", torch.device("cpu")).ranker is None
