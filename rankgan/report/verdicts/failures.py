"""Models so poor that no test is needed to say so. docs/metrics.md lists these rules."""

from collections.abc import Iterator
from math import isnan

from rankgan.core.config.runs import HUMAN
from rankgan.core.settings import BUILT_IN_GENERATORS
from rankgan.metrics import registry
from rankgan.metrics.enough_data import too_little_data
from rankgan.report import names
from rankgan.report.statistics.results import Results
from rankgan.report.verdicts.flaws import broken, decoded_alike, mle_overlap, overlap
from rankgan.report.verdicts.rule import Statement

TOO_LITTLE, TOO_POOR = "Too little data.", "Every model is too poor to use."
_OF_HUMAN_BLEU, _OF_HUMAN_CIDER = 1 / 2, 1 / 3
_LEAST_CIDER = 0.25  # with one caption an image, people have no score
_OF_UNIGRAM = 0.95


def failures(results: Results) -> Iterator[Statement]:
    if little := _too_little(results):
        yield Statement(TOO_LITTLE, little)
    if why := next(_too_poor(results), ""):
        remedy = "They need more data, longer pretraining, or a pretrained model to start from."
        yield Statement(TOO_POOR, why if little else f"{why} {remedy}")
    yield from _deaths(results)
    alike, key = decoded_alike(results), overlap(results)
    if found := [method for method in alike.contenders if broken(results, method)]:
        figures = "; ".join(f"{alike.name(m)} {alike.mean(m, key):.3f}" for m in found)
        yield Statement(
            f"Training broke {names.listed([*map(alike.name, found)])}.",
            f"{registry.metric(key).label}: {figures}, against {mle_overlap(alike):.3f} for MLE.",
        )


def _too_little(results: Results) -> str:
    if not (size := results.first(HUMAN).training_text):
        return ""
    pretrain = results.first("mle").settings["pretrain"]
    from_hub = pretrain["generator"]["network"] not in BUILT_IN_GENERATORS
    return too_little_data(**size, pretrained=from_hub or bool(pretrain["start_from"]))


def _deaths(results: Results) -> Iterator[Statement]:
    for method in results.models:
        if not (deaths := results.deaths(method)):
            continue
        ended, name = results.ended_dead(method), results.name(method)
        spans = "; ".join(
            f"on seed {seed} it was first found so at round {rounds[0]}, and "
            + ("it ended so" if seed in ended else f"it came back after round {rounds[-1]}")
            for seed, rounds in deaths.items()
        )
        first = min(rounds[0] for rounds in deaths.values())
        left_out = method not in (*results.contenders, *results.controls)
        yield Statement(
            f"The adversary of {name} died by round {first}.",
            f"It gave every sentence the same score, so its reward was a constant: {spans}. "
            + ("That run takes no part in the verdict. " if left_out else "")
            + "Lower adversarial.adversary_lr.",
        )


def _too_poor(results: Results) -> Iterator[str]:
    key = overlap(results)
    human = results.mean(HUMAN, key)
    people = "" if isnan(human) else f", against {human:.3f} for people"
    if results.kind.has_references:
        rows = results.rows("decodings").query("split == 'test'")
        best = rows[key].astype(float).groupby([rows.method, rows.decoding]).mean().max()
        # An open question has many right answers, so a low CIDEr alone condemns only captions.
        if best < (
            _LEAST_CIDER if isnan(human) and results.kind.has_images else _OF_HUMAN_CIDER * human
        ):
            yield f"The best {results.metric(key).label} under any decoding is {best:.3f}{people}."
    elif results.kind.is_language:
        # A model that repeats one good phrase has a high BLEU, and is of no use either.
        sound = [m for m in results.models if not results.mean(m, "collapsed") > 0]
        if (best := max(results.mean(m, key) for m in sound or ["mle"])) < _OF_HUMAN_BLEU * human:
            yield f"The best BLEU-2 is {best:.3f}{people}."
        # On little data even people's BLEU is low, and word salad comes close to it.
        unigram = results.first(HUMAN).yardstick.get("unigram_nll")
        least = results.test.heldout_nll.groupby("method").mean().min()
        if unigram and least > _OF_UNIGRAM * unigram:
            yield (
                f"The best held-out NLL is {least:.3f}, and guessing each token by its frequency "
                f"gets {unigram:.3f}."
            )
