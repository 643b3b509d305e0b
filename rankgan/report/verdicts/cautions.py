"""The report's warnings: where a figure would mislead. docs/metrics.md lists these rules."""

from collections.abc import Callable, Iterator
from statistics import fmean
from typing import NamedTuple

import numpy as np

from rankgan.core.config.runs import HUMAN
from rankgan.metrics import registry
from rankgan.report import names
from rankgan.report.statistics.results import Results
from rankgan.report.verdicts.flaws import collapsed, recites

_LENGTH = 0.15  # as a share of the human length
_CUT = 0.1  # as a share of the samples, above the human text's own
_LEAST_TEST_ITEMS = 200
_CHANCE_AUC = 0.6
_OVERFIT, _STILL_FALLING = 0.03, 0.01  # as shares of the validation NLL
_OF_GENERATOR = ("heldout_nll", "bits_per_byte", "entropy", "duplicates", "collapsed")


class Caution(NamedTuple):
    title: str
    methods: list[str]
    text: str


def cautions(results: Results) -> list[Caution]:
    first = (_no_objective, _warm_start, _collapse, _recitation, _lengths, _cut)
    rules = (*first, _small_test, _beyond_human, _chance, _schedule, _undefined)
    return [found for rule in rules for found in rule(results)]


def _flag(
    results: Results, title: str, figure: Callable[[str], str], text: str
) -> Iterator[Caution]:
    """`figure` is empty for a model that is in order. `text` has a place for the others'."""
    if found := {method: shown for method in results.models if (shown := figure(method))}:
        figures = "; ".join(f"{results.name(method)} {shown}" for method, shown in found.items())
        yield Caution(title, list(found), text.format(figures))


def _no_objective(results: Results) -> Iterator[Caution]:
    if results.asked and results.asked != results.objective:
        text = f"{results.asked} has no validation score for some model, so the usual rule chose."
        yield Caution("report.objective was not used", [], text)


def _warm_start(results: Results) -> Iterator[Caution]:
    run = results.first("mle")
    start = run.settings.get("pretrain", {}).get("start_from")
    if start and "held_out" not in run.signatures:
        text = (
            "Training went on from an earlier model, which may have trained on some of what is "
            "held out here. If so, every model's scores are too good."
        )
        yield Caution("The test set may not be new", [], text)


def _collapse(results: Results) -> Iterator[Caution]:
    if found := [method for method in results.models if collapsed(results, method)]:
        yield Caution(
            "Collapse",
            found,
            "The samples repeat a few sentences or phrases. That flatters every score of quality, "
            "so such a model is neither recommended nor counted as a gain.",
        )


def _recitation(results: Results) -> Iterator[Caution]:
    def figure(method: str) -> str:
        copied = results.mean(method, "copied")
        return f"{copied:.0%}" if recites(results, copied) else ""

    text = (
        f"Many samples are training sentences: {{}}, against {results.mean(HUMAN, 'copied'):.0%} "
        "of held-out text. Their quality may be memory."
    )
    text += " Sampling with --novel leaves them out." if results.kind.is_free_text else ""
    yield from _flag(results, "Recitation", figure, text)


def _lengths(results: Results) -> Iterator[Caution]:
    human = results.mean(HUMAN, "length")

    def figure(method: str) -> str:
        length = results.alike.mean(method, "length")
        return f"{length:.1f}" if abs(length - human) > max(1, _LENGTH * human) else ""

    text = (
        f"Mean words: {{}}, against {human:.1f} for human text. Length alone moves the scores of "
        "overlap, so a lead in the table may be no better writing."
    )
    yield from _flag(results, "Lengths far from the human text's", figure, text)


def _cut(results: Results) -> Iterator[Caution]:
    human = results.mean(HUMAN, "cut")

    def figure(method: str) -> str:
        cut = results.mean(method, "cut")
        return f"{cut:.0%}" if cut > human + _CUT else ""

    text = (
        f"Many samples fill the limit, and so may be cut: {{}}, against {human:.0%} of human text. "
        "No score of overlap charges for an unfinished sentence."
    )
    yield from _flag(results, "Samples cut at the length limit", figure, text)
    if (too_long := results.first(HUMAN).yardstick.get("too_long", 0)) > _CUT:
        text = (
            f"It cuts {too_long:.0%} of the human sentences, so the models learn to stop in "
            "mid-sentence. Raise vocabulary.max_length."
        )
        yield Caution("The length limit is too low", [], text)


def _small_test(results: Results) -> Iterator[Caution]:
    if 0 < (count := results.first("mle").test_items) < _LEAST_TEST_ITEMS:
        text = (
            f"With {count} {results.items_name}, another test set could put the models in another "
            "order, however many seeds are run. Trust only wide gaps, or test on "
            f"{_LEAST_TEST_ITEMS} or more."
        )
        yield Caution("A test set too small to rank the models", [], text)


def _beyond_human(results: Results) -> Iterator[Caution]:
    count = 2 if results.kind.has_images else 1  # recall, the second, can be gamed too
    scores = dict.fromkeys((*results.kind.headline[:count], *results.key_scores[:count]))
    scores = {key: None for key in scores if key not in results.own}

    def figure(method: str) -> str:
        found = []
        for key in scores:
            metric = registry.metric(key)
            # As the table of scores shows them.
            own, human = (
                f"{results.alike.mean(m, key):.{metric.digits}f}" for m in (method, HUMAN)
            )
            if metric.direction * float(own) > metric.direction * float(human):
                found.append(f"{own} against {human} in {metric.label}")
        return " and ".join(found)

    why = (
        "These scores favour safe, common phrases, or captions picked to please an encoder, and a "
        "human caption has one reference fewer"
        if results.kind.has_images
        else "The score favours safe, common phrases"
    )
    text = f"{{}}. {why}. It does not mean better than real data."
    yield from _flag(results, 'Scores "better than human"', figure, text)


def _chance(results: Results) -> Iterator[Caution]:
    def figure(method: str) -> str:
        aucs = results.adversary_aucs(method) if method in results.contenders else []
        return f"{fmean(aucs):.3f}" if aucs and fmean(aucs) < _CHANCE_AUC else ""

    text = (
        "Mean AUC on held-out data, where 0.5 is chance: {}. It hardly tells human text from "
        "generated, so a change in the scores may have another cause. Compare with a control, or "
        "raise adversarial.adversary_pretrain_steps."
    )
    yield from _flag(results, "An adversary near chance", figure, text)


def _schedule(results: Results) -> Iterator[Caution]:
    """It misleads only where a model that was trained on from MLE is compared with it."""
    trained = [method for method in results.contenders if not results.is_untrained(method)]
    if not trained:
        return
    starts = {results.settings(method).get("adversarial.start", "mle") for method in trained}
    runs = [results.runs["mle", seed] for seed in results.seeds]
    curves = [np.array([point["heldout_nll"] for point in run.curve]) for run in runs]
    least = fmean(curve.min() for curve in curves)
    kept = results.mean("mle", "heldout_nll", "validation")
    # For prompts, the epoch with the least is the one that is kept.
    if kept > (1 + _OVERFIT) * least and "mle" in starts and not results.kind.has_prompts:
        epoch = round(fmean(curve.argmin() + 1 for curve in curves))
        so = (
            "The epoch was chosen by CIDEr, so its best captions suffer less than its sampled ones"
            if results.kind.has_references
            else "So it is a weak baseline: compare with MLE (best epoch)"
        )
        text = (
            f"Its validation NLL is {kept:.2f}, and was {least:.2f} at epoch {epoch}. {so}. "
            "More data or a higher pretrain.dropout may help."
        )
        yield Caution("Overfitting", ["mle"], text)
    falls = [1 - c[-1] / c[:-1].min() for c in curves if len(c) > 1]
    # A rate that falls to zero always gains in its last epoch.
    decays = runs[0].settings.get("pretrain", {}).get("lr_decay")
    if falls and not decays and (fall := fmean(falls)) > _STILL_FALLING:
        text = (
            f"Validation NLL still fell by {fall:.1%} in the last epoch, so any further training "
            "may look like a gain. Raise pretrain.epochs."
        )
        yield Caution("Pretraining was too short", [], text)


def _undefined(results: Results) -> Iterator[Caution]:
    by_reason: dict[str, dict[str, None]] = {}
    methods: dict[str, None] = {}
    for (method, _), run in results.runs.items():
        for key, reason in run.undefined.get("test", {}).items():
            expected = results.candidates(method) and key in _OF_GENERATOR
            lone = method == HUMAN and results.kind.has_prompts  # most prompts have one response
            if key in registry.METRICS and not (expected or lone):
                by_reason.setdefault(reason, {})[registry.metric(key).label] = None
                methods[method] = None
    if by_reason:
        lines = (f"{names.listed([*keys], 9)}: {reason}." for reason, keys in by_reason.items())
        yield Caution("Too little data for some scores", [*methods], " ".join(lines))
