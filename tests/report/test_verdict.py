"""The verdict and each warning on planted results: where it must fire, and where it must not."""

import shlex
from dataclasses import replace

import numpy as np
import pytest

from rankgan.data.vocabulary import Vocabulary, VocabularySettings
from rankgan.models.decoding.settings import UNSEARCHED, Decoding, options_for
from rankgan.models.model_file import ModelParts
from rankgan.report import terminal
from rankgan.report.figures.key_figure import by_decoding, cal_weights
from rankgan.report.pages import tables
from rankgan.report.verdicts.claims import caption_claims
from rankgan.report.verdicts.findings import Findings
from tests.planted import BEAM, captions, text

GAIN, LOSS = {"lead": 0.05}, {"lead": -0.05}
AHEAD, BEHIND = (f"is {side} on this one seed, against" for side in ("ahead", "behind"))
NO_ADVERSARY = {"curve": {"auc": None}}


def answers(results):
    return [statement.answer for statement in Findings(results).statements()]


@pytest.mark.parametrize(
    ("methods", "answer"),
    [
        ({"rankgan": GAIN, "constant_reward": {}}, f"{AHEAD} cooled MLE and the controls."),
        ({"rankgan": GAIN, "constant_reward": GAIN}, "but not clearly the controls."),
        ({"rankgan": GAIN}, f"adversarial training {AHEAD} cooled MLE."),
        ({"rankgan": LOSS}, f"adversarial training {BEHIND} cooled MLE."),
        ({"rankgan": {}}, "it cannot be told whether adversarial training beat cooled MLE."),
        ({"rankgan": {"heat": 0.6}}, "it cannot be told"),  # more BLEU, as cooling would give
        ({"rankgan": GAIN | {"spread": 0.5}}, "it cannot be told"),
        ({"rankgan": GAIN | {"heat": 0.2}}, "it cannot be told"),  # colder than MLE was sampled
        ({"rankgan": {"heat": 0.2, "lead": -0.3}}, BEHIND),  # and yet of lower quality
        ({"rankgan": GAIN | {"collapsed": 1}}, "did not beat cooled MLE."),
        ({"rankgan": GAIN | {"copied": 0.5}}, "did not beat cooled MLE."),
        ({"rankgan": LOSS, "seqgan": {}}, "did not clearly beat cooled MLE."),
        ({"rankgan": LOSS, "pg_bleu": GAIN | NO_ADVERSARY}, f"adversarial training {BEHIND}"),
        ({"pg_bleu": GAIN | NO_ADVERSARY}, f"training on a reward {AHEAD} cooled MLE."),
        ({"constant_reward": GAIN}, "No adversarial method was run."),
    ],
)
def test_whether_adversarial_training_helped(methods, answer):
    (said,) = answers(text(**methods))
    assert answer in said


@pytest.mark.parametrize(("matched", "gain"), [(0.05, True), (0.0, False), (-0.03, False)])
def test_a_lead_that_is_gone_at_equal_lengths_is_no_gain(matched, gain):
    found = Findings(text(rankgan=GAIN | {"matched": matched}, constant_reward={}))
    (statement,) = found.statements()
    assert statement.answer.endswith(f"{AHEAD} cooled MLE and the controls.") == gain
    assert ("leads only before lengths are made equal" in statement.detail) != gain
    assert found.choice.method == ("rankgan" if gain else "mle_best")


@pytest.mark.parametrize(
    ("judged", "answer"), [(0.3, AHEAD), (0.0, "cannot be told"), (-0.3, BEHIND)]
)
def test_a_language_model_must_agree_with_bleu(judged, answer):
    level = {"judged": 0.0}
    found = Findings(text(mle=level, mle_best=level, rankgan=GAIN | {"judged": judged}))
    (statement,) = found.statements()
    assert answer in statement.answer and "lengths" not in statement.detail
    assert (found.choice.method == "rankgan") == (judged > 0)


def test_a_pretrained_judge_overrules_the_encoder_that_shares_cals_loss():
    mle, cal = ({"scores": {"judge_recall_1": recall}} for recall in (30.0, 25.0))
    _, recall = answers(captions(mle=mle, cal=cal | {"recall": 35.0}))
    assert f"(judge's recall at 1), adversarial training {BEHIND}" in recall


def test_recall_gets_no_verdict_without_an_independent_judge():
    def sampling(recall):
        return {"sample": 0.2, "recall": recall}

    controls = {"constant_reward": sampling(10.0), "shuffled_reward": sampling(10.0)}
    results = captions(mle=sampling(10.0), ggan=sampling(20.0), cal=sampling(35.0), **controls)
    assert "there is no verdict" in answers(results)[1]
    for run in results.runs.values():
        run.clusters, run.word_use = [0.5], [{"word": "", "share": 0.1}]
    claims = dict(caption_claims(results))
    leads = [lead for claim in claims.values() for lead in claim if "ecall" in lead.label]
    assert leads and all(np.isnan(lead.mean) for lead in leads)


@pytest.mark.parametrize(
    ("leads", "answer"),
    [
        ((0.05, 0.06, 0.055), "training beat cooled MLE."),
        ((-0.05, -0.06, -0.055), "training did worse than cooled MLE."),
        ((0.2, -0.05, 0.05), "cannot be told"),
    ],
)
def test_several_seeds_must_agree_however_sure_each_is(leads, answer):
    (said,) = answers(text(3, rankgan=[{"lead": lead} for lead in leads]))
    assert answer in said


@pytest.mark.parametrize(
    ("methods", "chosen"),
    [
        ({"rankgan": GAIN, "seqgan": {"lead": 0.1}}, "seqgan"),
        ({"rankgan": GAIN | {"validation": LOSS}}, "mle_best"),
        ({"rankgan": LOSS | {"validation": GAIN}}, "rankgan"),
        ({"rankgan": {"lead": 0.001}}, "mle_best"),
        ({"rankgan": GAIN | {"collapsed": 1}}, "mle_best"),
        ({"rankgan": GAIN | {"copied": 0.5}}, "mle_best"),
        ({"rankgan": {}, "constant_reward": GAIN}, "mle_best"),
        ({"pg_bleu": GAIN}, "mle_best"),
    ],
)
def test_a_text_model_is_chosen_on_validation(methods, chosen):
    command = Findings(text(**methods)).choice.command
    assert command == f"rankgan sample runs/x/models/{chosen}/0 --temperature 1"


@pytest.mark.parametrize(("human", "heat"), [(0.4, "1"), (0.56, "0.9"), (0.7, "0.7")])
def test_mle_is_cooled_no_further_than_to_the_variety_of_human_text(human, heat):
    assert Findings(text(human={"self_bleu_2": human})).choice.command.endswith(f" {heat}")


@pytest.mark.parametrize(
    ("cal", "command"),
    [
        ({"beam": 0.9, "validation": {"beam": 0.3}}, "mle/0 PICTURES --strategy beam"),
        ({"beam": 0.3, "validation": {"beam": 0.4}}, "cal/0 PICTURES --strategy beam"),
        (
            {"rerank": 0.4},
            "cal/0 PICTURES --strategy sample --noise --temperature 1 --candidates 16",
        ),
        ({"beam": 0.4, "scores": {"collapsed": 1}}, "mle/0 PICTURES --strategy beam"),
    ],
)
def test_a_captioner_and_its_decoding_are_chosen_on_validation(cal, command):
    found = Findings(captions(cal=cal, shuffled_reward={"beam": 0.6}))
    assert found.choice.command.startswith(f"rankgan caption runs/x/models/{command}")


@pytest.mark.parametrize(
    ("cal", "accuracy", "recall"),
    [
        ({}, "cannot be told", "cannot be told"),  # though its own decoding is far below MLE's
        ({"beam": 0.38, "recall": 15.0}, AHEAD, BEHIND),
        ({"beam": 0.32, "recall": 25.0}, BEHIND, AHEAD),
    ],
)
def test_captioners_are_judged_under_one_decoding(cal, accuracy, recall):
    mle, cal = ({"scores": {"judge_recall_1": own.get("recall", 20.0)}} | own for own in ({}, cal))
    first, second = answers(captions(mle=mle, cal=cal))
    assert accuracy in first and recall in second


@pytest.mark.parametrize(
    "changes", [{}, {"length_power": 0.1234567, "no_repeat": 2}, {"strategy": "sample"}]
)
def test_the_command_is_the_scored_decoding_whatever_the_model_stores(changes):
    scored = Decoding(**BEAM | changes).model_dump()
    command = Findings(replace(captions(), decoded_by={"beam": scored})).choice.command
    spelled = command.replace("--no-noise", "--noise false").replace(
        "--noise --", "--noise true --"
    )
    flags = shlex.split(spelled)[4:]
    given = {
        flag[2:].replace("-", "_"): value
        for flag, value in zip(flags[::2], flags[1::2], strict=True)
    }
    unread = {"beam": "temperature", "sample": "beam"}[scored["strategy"]]
    off = {"guidance", "distinct", "prompt", "top_k", "top_p", "chosen_by"}  # unless given
    assert given.keys() == scored.keys() - {unread, *off}
    assert Decoding(**given).model_dump() == scored


@pytest.mark.parametrize(
    ("scored", "flags"),
    [
        ({"strategy": "beam", "length_power": 0.5}, ""),
        ({"strategy": "beam", "length_power": 0.5, "distinct": True}, " --distinct"),
        ({"strategy": "beam", "beam": 5}, " --beam 5 --length-power 0"),
        ({"strategy": "greedy", "guidance": 0.5}, " --strategy greedy --guidance 0.5"),
        (
            {"strategy": "beam", "length_power": 0.5, "noise": True, "candidates": 8},
            " --strategy beam --noise --candidates 8",
        ),
        ({"strategy": "sample"}, " --strategy sample --no-noise"),
    ],
)
def test_the_command_has_only_the_flags_that_the_model_file_needs(scored, flags):
    results, model = (
        captions(),
        ModelParts(Vocabulary((), VocabularySettings()), decodings=UNSEARCHED),
    )
    results.first("mle").options = {"beam": options_for(model, Decoding(**scored))}
    assert Findings(results).choice.command.endswith(f"mle/0 PICTURES{flags}")


@pytest.mark.parametrize(
    ("untrained", "answer"),
    [(0.2, "improved CIDEr, from 0.200"), (0.6, "worsened"), (0.351, "cannot be told")],
)
def test_the_verdict_says_what_training_gained_over_the_untrained_captioner(untrained, answer):
    said = answers(captions(mle={"beam": 0.35}, untrained={"beam": untrained}))
    assert answer in said[0]


def test_no_warning_blames_a_schedule_that_misleads_no_comparison():
    for curve in ((4.0, 3.0, 3.2, 3.5), (4.0, 3.5, 3.2)):
        assert not Findings(text(**pretraining(*curve))).warnings
        results = text(**pretraining(*curve), rankgan={})
        assert Findings(results).warnings
        results.first("mle").settings["pretrain"] = {"lr_decay": True}
        results.first("rankgan").settings["adversarial"] = {"start": "mle_best"}
        assert not Findings(results).warnings


def column(table, heading):
    """Each model's cell."""
    return {row[0].text: row[table.header.index(tables.Cell(heading))] for row in table.rows}


def test_the_headline_is_like_against_like_and_the_papers_protocol_is_apart():
    results = captions(mle={"beam": 0.353}, cal={"beam": 0.333, "rerank": 0.219})
    headline = column(tables.headline(results), "CIDEr\xa0↑")
    assert {name: cell.text for name, cell in headline.items()} == {
        "Human": "0.700",
        "MLE": "0.353",
        "CAL": "0.333",
    }
    assert [name for name, cell in headline.items() if cell.style == "best"] == ["MLE"]
    assert column(tables.papers_protocol(results, None), "CIDEr\xa0↑")["CAL"].text == "0.219"


def test_the_best_of_a_lower_is_better_score_is_the_lowest():
    results = text(mle={"heldout_nll": 3.05}, rankgan={"heldout_nll": 4.0})
    cells = column(tables.headline(results), "Held-out NLL\xa0↓")
    assert [name for name, cell in cells.items() if cell.style == "best"] == ["MLE (best epoch)"]


def test_a_collapsed_model_is_never_marked_best():
    results = text(rankgan=GAIN, pg_bleu={"lead": 0.2, "collapsed": 1})
    cells = column(tables.headline(results), "BLEU-2\xa0↑")
    assert [name for name, cell in cells.items() if cell.style == "best"] == ["RankGAN"]


def test_the_papers_claims_are_counted():
    found = Findings(text(seqgan={"lead": 0.1}, rankgan=GAIN), "poems")
    *_, count = found.statements()
    assert (
        count.answer
        == "On this one seed, 2 of the paper's 4 claims hold (1 contradicted, 1 not run)."
    )


def test_a_methods_rounds_join_the_epoch_that_it_starts_from():
    results = text(
        mle={"curve": {"nlls": (4.0, 3.0, 3.2, 3.5)}},
        rankgan={"curve": {"start": 3.0}},
        seqgan={"curve": {"start": 3.5}},
    )
    steps = results.curves().query("metric == 'heldout_nll'").groupby("method").step.agg(list)
    assert steps.to_dict() == {"mle": [1, 2, 3, 4], "rankgan": [2, 12], "seqgan": [4, 14]}


def pretraining(*nlls):
    return {"mle": {"curve": {"nlls": nlls}, "heldout_nll": nlls[-1]}}


@pytest.mark.parametrize(
    ("kind", "changes", "warning"),
    [
        (text, {}, None),
        (captions, {}, None),
        (text, {"rankgan": {"length": 26.0}}, "Lengths far from the human text's: RankGAN"),
        (text, {"rankgan": {"length": 14.0}}, "Lengths far from the human text's: RankGAN"),
        (text, {"rankgan": {"length": 22.0}}, None),
        (captions, {"cal": {"scores": {"length": 9}}}, "Lengths far from the human text's: CAL"),
        (text, {"rankgan": {"cut": 0.33}}, "Samples cut at the length limit: RankGAN"),
        (text, {"rankgan": {"cut": 0.05}}, None),
        (text, {"rankgan": {"cut": 0.33}, "human": {"cut": 0.3}}, None),
        (text, {"rankgan": {"copied": 0.4}}, "Recitation: RankGAN"),
        (text, {"rankgan": {"copied": 0.03}}, None),
        (text, {"rankgan": {"copied": 0.4}, "human": {"copied": 0.4}}, None),
        (text, {"rankgan": {"collapsed": 1}}, "Collapse: RankGAN"),
        (text, {"pg_bleu": {"distinct_3": 0.3}}, "Collapse: PG-BLEU"),
        (text, {"pg_bleu": {"distinct_3": 0.7}}, None),
        (text, {"pg_bleu": {"distinct_3": 0.3}, "human": {"distinct_3": 0.35}}, None),
        (text, {"items": 60}, "A test set too small to rank the models"),
        (captions, {"items": 60}, "A test set too small to rank the models"),
        (captions, {"items": 200}, None),
        (text, {"rankgan": {"lead": 0.35}}, 'Scores "better than human": RankGAN'),
        (text, {"rankgan": {"lead": 0.25}}, None),
        (captions, {"cal": {"recall": 45.0}}, 'Scores "better than human": CAL'),
        (captions, {"mle": {"beam": 0.8}}, 'Scores "better than human": MLE'),
        (text, {"rankgan": {"curve": {"auc": 0.52}}}, "An adversary near chance: RankGAN"),
        (text, {"rankgan": {"curve": {"auc": 0.7}}}, None),
        (text, {"shuffled_reward": {"curve": {"auc": 0.5}}, "pg_bleu": NO_ADVERSARY}, None),
        (text, pretraining(4.0, 3.0, 3.2, 3.5) | {"rankgan": {}}, "Overfitting: MLE"),
        (text, pretraining(4.0, 3.0, 3.02) | {"rankgan": {}}, None),
        (text, pretraining(4.0, 3.5, 3.2) | {"rankgan": {}}, "Pretraining was too short"),
        (text, pretraining(4.0) | {"rankgan": {}}, None),
    ],
)
def test_warnings(kind, changes, warning):
    found = Findings(kind(**{"rankgan" if kind is text else "cal": {}} | changes))
    assert [found.warning(caution).answer for caution in found.cautions] == [warning] * bool(
        warning
    )


@pytest.mark.parametrize(
    ("stored", "titles"),
    [
        ({"yardstick": {"too_long": 0.3}}, ["The length limit is too low"]),
        ({"yardstick": {"too_long": 0.02}}, []),
        ({"undefined": {"test": {"bleu_4": "why"}}}, ["Too little data for some scores"]),
        ({"undefined": {"test": {}, "validation": {"bleu_4": "why"}}}, []),
    ],
)
def test_warnings_about_the_data(stored, titles):
    results = text()
    vars(results.first("human")).update(stored)
    assert [caution.title for caution in Findings(results).cautions] == titles


def test_no_test_score_moves_the_choice():
    results = text(rankgan=GAIN, seqgan={"lead": 0.02})
    before, rng = Findings(results).choice, np.random.default_rng(0)
    for method in results.models:
        run = results.first(method)
        tested = [row for row in run.sweep if row["split"] == "test"]
        for scores in (run.metrics["test"], *tested):
            scores |= {name: rng.random() for name in run.metrics["test"]}
        run.parts["test"] = {name: list(rng.random(40)) for name in run.parts["test"]}
    assert Findings(results).choice == before and before.method == "rankgan"


def test_the_trade_off_joins_only_models_that_differ_in_the_rewards_weight():
    def mixed(weight, rounds=10):
        weights = {"cal_weight": weight, "cider_weight": 2.0}
        return {"methods.cal_cider": weights, "adversarial": {"rounds": rounds}}

    settings = {
        "cal_cider": mixed(6.0),
        "cal_cider_long": mixed(8.0, rounds=20),
        "cal_cider_light": mixed(1.0),
        "scst": {"methods.scst": {}, "adversarial": {"rounds": 10}},
        "cal": {"methods.cal": {}, "adversarial": {"rounds": 10}},
    }
    results = captions(50, **dict.fromkeys(settings, NO_ADVERSARY))
    assert "s weight" not in by_decoding(results, Findings(results).choice).svg
    for method, own in settings.items():
        results.first(method).settings = own
    joined = [("scst", 0), ("cal_cider_light", 0.5), ("cal_cider", 3)]
    assert list(cal_weights(results).items()) == joined
    assert "s weight" in by_decoding(results, Findings(results).choice).svg


def test_one_seed_is_never_said_to_win():
    found = Findings(text(rankgan=GAIN, seqgan=LOSS, constant_reward={}))
    printed = terminal.verdict_lines(found.as_json())
    said = " ".join([printed, found.advice.detail, *(s.detail for s in found.statements())])
    assert "ahead on this one seed" in printed and "RankGAN ahead; SeqGAN behind" in said
    assert not {"beat", "won", "lost", "clear"} & set(
        said.replace(";", "").replace(".", "").split()
    )


PLAIN = "the same training with no adversary."


@pytest.mark.parametrize(
    ("ciders", "answer"),
    [
        ({"scst": 0.5}, f"{BEHIND} {PLAIN}"),
        ({"scst": 0.45}, f"cannot be told whether adversarial training beat {PLAIN}"),
        ({}, f"cannot be told whether adversarial training beat {PLAIN}"),
        ({"scst": 0.4}, f"{AHEAD} MLE."),
        ({"scst": 0.4, "scst_long": 0.6}, f"{AHEAD} MLE."),  # it has its own schedule
        ({"scst": 0.5, "cal": 0.4}, f"{AHEAD} MLE."),
    ],
)
def test_ciders_gain_is_not_credited_to_the_adversary(ciders, answer):
    rewards = {
        m: {"beam": cider} | ({} if m == "cal" else NO_ADVERSARY) for m, cider in ciders.items()
    }
    results = captions(cal_cider={"beam": 0.45}, **rewards)
    for method in results.contenders:
        own = {"cider_weight": 1.0} if method == "cal_cider" else {}
        loop = {"rounds": 99 if method == "scst_long" else 10}
        name = method.removesuffix("_long")
        results.first(method).settings = {f"methods.{name}": own, "adversarial": loop}
    assert answers(results)[0].endswith(answer)


@pytest.mark.parametrize(
    ("control", "weight", "credited"), [({}, 1.0, True), (GAIN, 1.0, False), ({}, 0.0, False)]
)
def test_nor_is_a_likelihood_terms(control, weight, credited):
    results = text(leakgan=GAIN, constant_reward=control)
    for method, own in (("leakgan", 1.0), ("constant_reward", weight)):
        results.first(method).settings = {"adversarial": {"mle_weight": own}}
    assert (AHEAD in answers(results)[0]) == credited


def bold(*shown):
    rows = (row for table in shown for row in table.rows)
    return {row[0].text for row in rows if any(cell.style == "best" for cell in row)}


def test_gibberish_is_named_first_and_is_never_undecided_or_bold():
    found = Findings(text(rankgan={"heat": 1.6}))  # more varied than MLE was ever sampled
    assert found.advice.answer.startswith("Training broke RankGAN. Use MLE")
    assert "RankGAN 0.260, against 0.500" in found.advice.detail
    assert BEHIND in answers(found.results)[0]
    assert "RankGAN" not in bold(tables.headline(found.results))
    results = captions(cal={"beam": 0.1, "recall": 30.0}, ggan={})
    assert Findings(results).advice.answer.startswith("Training broke CAL. Use")
    decodings = tables.decodings(results).values()
    assert "CAL" not in bold(tables.headline(results), *decodings)
    assert "G-GAN" in bold(*decodings)  # a poorer decoding breaks no model


LOW = {"beam": 0.1, "rerank": 0.05}


@pytest.mark.parametrize(
    ("results", "unigram", "poor"),
    [
        (captions(50, mle=LOW, cal=LOW), None, True),
        (captions(50, mle=LOW, cal=LOW, human={"rest": np.nan}), None, True),
        (captions(50, mle=LOW, cal=LOW | {"rerank": 0.3}), None, False),
        (captions(50, human={"rest": np.nan}), None, False),
        (text(mle={"lead": -0.2}, mle_best={"lead": -0.2}), None, True),
        (text(mle={"lead": -0.2}), None, False),
        (text(), 3.1, True),
        (text(), 4.0, False),
    ],
)
def test_when_every_model_is_too_poor_that_comes_first(results, unigram, poor):
    results.first("human").yardstick = {"unigram_nll": unigram}
    printed = terminal.verdict_lines(Findings(results).as_json())
    assert printed.strip().startswith("Every model is too poor to use. The least poor is") == poor


def test_a_warning_quotes_the_tables_figures():
    results = captions(cal={"beam": 0.7512, "rerank": 0.9})
    (caution,) = Findings(results).cautions
    cells = column(tables.headline(results), "CIDEr\xa0↑")
    assert f"CAL {cells['CAL'].text} against {cells['Human'].text} in CIDEr" in caution.text


def test_the_terminal_shows_the_recall_that_the_verdict_rests_on():
    summary = captions(mle={"scores": {"judge_recall_1": 12.5}}).summary()
    assert "12.500" in terminal.headline_table(summary, "captions")
