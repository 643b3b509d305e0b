"""`lm_nll` and MAUVE."""

import base64
import json
import random
import re
from statistics import fmean, stdev

import pytest
import torch
import transformers

import rankgan
from rankgan.core.runtime import CPU
from rankgan.metrics.monitored.language_model import LanguageModel, LanguageModelSettings
from tests.helpers import cli, edit_params, refused, sentences, write_hub_model


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return str(write_hub_model(tmp_path_factory.mktemp("lm") / "gpt", "GPT2LMHeadModel"))


@torch.no_grad()
def test_lm_nll_is_the_models_own_loss_over_all_tokens(tiny):
    lines = [*sentences(200), "naïve", ""]
    network = transformers.AutoModelForCausalLM.from_pretrained(tiny)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny)
    nats = count = 0
    for line in lines[:-1]:
        ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer.encode(line)]])
        nats += network(ids, labels=ids).loss.item() * (ids.numel() - 1)
        count += ids.numel() - 1
    scores = rankgan.score(lines, language_model=tiny)
    assert (scores["lm_nll"], scores["mauve"]) == (pytest.approx(nats / count), None)
    assert f"lm:{tiny}" in scores["signature"]


@torch.no_grad()
def test_it_reads_all_of_a_text_that_is_longer_than_the_model(tiny):
    model = LanguageModel(LanguageModelSettings(model=tiny), CPU)
    text = " ".join(sentences(300))
    ids, window = [model.start, *model.tokenizer.encode(text).ids], model.window
    assert len(ids) > max(2 * window, 256)
    ends, nats = [*range(window, len(ids), window // 2), len(ids)], 0
    for done, end in zip([1, *ends], ends, strict=False):
        inputs = torch.tensor([ids[end - window : end]])
        labels = inputs.clone()
        labels[:, : done - end] = -100
        nats += model.network(inputs, labels=labels).loss.item() * (end - done)
    read = model.read([text])
    assert (read.tokens[0], read.nats[0]) == (len(ids) - 1, pytest.approx(nats, rel=1e-5))


def test_a_marker_in_a_sample_is_text(tiny):
    assert LanguageModel(LanguageModelSettings(model=tiny), CPU).read(["</s>"]).tokens[0] > 1


def test_both_put_shuffled_words_below_sentences():
    human, others, rng = sentences(100), sentences(100, 1), random.Random(0)
    shuffled = [" ".join(rng.sample(line.split(), line.count(" ") + 1)) for line in others]
    good, bad = (
        rankgan.score(lines, human, language_model="distilbert/distilgpt2", mauve=True)
        for lines in (others, shuffled)
    )
    assert good["lm_nll"] < bad["lm_nll"] - 0.5
    assert good["mauve"] > 0.9 > 0.5 > bad["mauve"]


def test_too_few_for_mauve_is_null_with_a_reason(tiny, capsys):
    scores = rankgan.score(sentences(49), sentences(80, 1), language_model=tiny, mauve=True)
    assert scores["mauve"] is None
    assert "it needs 50 samples" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("references", "options", "cause"),
    [
        (["a b"], {"mauve": True}, "needs a language model"),
        (None, {"mauve": True, "language_model": "x"}, "there are none"),
    ],
)
def test_misuse_is_refused(references, options, cause):
    with pytest.raises(rankgan.UserError, match=cause):
        rankgan.score(["a b"], references, **options)


def test_the_stage_gives_the_score_commands_figure_at_every_temperature(project, tiny):
    edit_params(project, {"evaluate": {"text": {"judge": {"model": tiny}}}})
    cli(project, "evaluate", "t", "mle")
    folder = project / "runs/t/scores/mle/0"
    record = json.loads((folder / "scores.json").read_text())
    printed = cli(project, "score", folder / "samples.txt", "--language-model", tiny, "--json")
    assert record["metrics"]["test"]["lm_nll"] == json.loads(printed.stdout)["lm_nll"]
    assert len({point["lm_nll"] for point in record["sweep"]} - {None}) == 2
    parts = record["parts"]["test"]["lm_nll"]
    assert fmean(parts) == pytest.approx(record["metrics"]["test"]["lm_nll"]) and stdev(parts)


def test_the_reports_key_figure_is_the_judges(project, tiny):
    edit_params(project, {"evaluate": {"text": {"judge": {"model": tiny}}}})
    cli(project, "adversarial", "t", "seqgan")
    cli(project, "evaluate", "t", "human", "mle", "mle_best", "seqgan")
    cli(project, "report", "t", "--method", "seqgan")
    folder = project / "reports/t"
    assert "Judge's NLL (lower is better)" in (folder / "quality_diversity.svg").read_text()
    figures = re.findall(r"svg\+xml;base64,([\w+/=]+)", (folder / "report.html").read_text("utf-8"))
    assert any(b">BLEU-2 (higher is better)" in base64.b64decode(svg) for svg in figures[1:])
    assert (folder / "quality_diversity_bleu_2.pdf").exists()
    assert "Judge's NLL at equal Self-BLEU-2" in (folder / "README.md").read_text("utf-8")


def test_a_judge_that_cannot_be_had_stops_training(project, tmp_path):
    encoder = write_hub_model(tmp_path / "bert", "BertModel")
    edit_params(project, {"evaluate": {"text": {"judge": {"model": str(encoder)}}}})
    assert "not a causal language model" in refused(project, "pretrain", "t", "--seed", 3)


def test_a_generator_is_not_its_own_judge(project):
    write_hub_model(project / "data/raw/t/gpt", "GPT2LMHeadModel")
    changes = {"pretrain": {"generator": {"network": "gpt"}, "epochs": 1}}
    edit_params(project, {"experiments": {"t": changes}})
    cli(project, "vocabulary", "t")
    cli(project, "pretrain", "t")
    # Now only the model file tells where it came from.
    changes["pretrain"]["generator"]["network"] = "lstm"
    changes["evaluate"] = {"text": {"judge": {"model": "data/raw/t/gpt"}}}
    edit_params(project, {"experiments": {"t": changes}})
    assert "would not be independent" in refused(project, "evaluate", "t", "mle")
