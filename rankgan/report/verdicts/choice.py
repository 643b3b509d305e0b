"""Which model to use, and how. Nothing here looks at a test score."""

import shlex
from collections.abc import Iterator
from math import isnan
from typing import Any, NamedTuple

from rankgan.core.layout import Layout
from rankgan.report.statistics.decodings import Way, best_on_validation
from rankgan.report.statistics.results import Results
from rankgan.report.statistics.temperature_curves import matching_temperature
from rankgan.report.verdicts.contests import against_cooled_mle
from rankgan.report.verdicts.flaws import recites, unsound

_TOO_LITTLE = "The validation data is too little to compare models, so this is the baseline."
# As objectives of free text, these count only at equal variety.
_RAISED_BY_COOLING = ("bleu_2", "bleu_3", "bleu_4", "lm_nll", "oracle_nll")


class Choice(NamedTuple):
    method: str
    decoding: str  # its name; for text, the temperature
    how: str  # the same in words
    why: str
    command: str


def choose(results: Results) -> Choice:
    alive = [method for method in results.contenders if not results.ended_dead(method)]
    sound = [method for method in alive if not unsound(results, method)]
    if results.kind.has_prompts:  # where few responses are right, every model repeats them
        return _as_stored(results, alive if unsound(results, "mle") else sound)
    if results.kind.has_references:
        return _by_decoding(results, sound)
    sound = [m for m in sound if not (results.candidates(m) and results.ranks_by_chance(m))]
    if results.objective and results.objective not in _RAISED_BY_COOLING:
        return _by_score(results, sound)
    return _by_lead(results, sound)


def _by_lead(results: Results, sound: list[str]) -> Choice:
    decided = against_cooled_mle(results, "validation", results.objective)
    # BLEU cannot vouch for a model that was trained to raise it.
    sound = [m for m in sound if not results.kind.is_language or results.base(m) != "pg_bleu"]
    if winners := [method for method in sound if decided[method].verdict == "holds"]:
        method = max(winners, key=lambda m: min(d.mean for d in decided[m].differences))
        temperature = matching_temperature(results, method, "validation")
        several = len(results.seeds) > 1
        lead = "clear lead over cooled MLE" if several else "lead over cooled MLE, on this one seed"
        why = f"On validation data it has the widest {lead}."
    else:
        method, temperature = "mle_best", _temperature(results)
        why = "Of MLE's epochs it fits the validation data best"
        why += ", and no other model is a real gain there." if results.contenders else "."
    stored = results.first(method).stored_decoding
    if stored and stored.get("candidates", 0) == results.candidates(method):
        how = f"at temperature {stored['temperature']:g} with top-p {stored['top_p']:g}"
        why += " Its file stores that setting, the nearest to real text in fluency."
        return Choice(method, "stored", how, why, _command(results, method))
    if not winners and temperature != 1:
        why += " Cooled this far, it is still as varied as real text."
    return _sampled(results, method, temperature, why)


def _by_score(results: Results, sound: list[str]) -> Choice:
    """The model and temperature with the best objective, of those that do not recite."""
    metric = results.metric(results.objective)
    rows = results.rows("sweep").reindex(
        columns=["method", "temperature", "split", "copied", metric.key]
    )
    rows = rows[(rows.split == "validation") & rows.method.isin(["mle_best", *sound])]
    means = (
        rows[[metric.key, "copied"]]
        .astype(float)
        .groupby([rows.method, rows.temperature], sort=False)
        .mean()
    )
    scores = {(m, 1.0): results.mean(m, metric.key, "validation") for m in ("mle_best", *sound)}
    for (method, temperature), (score, copied) in zip(means.index, means.to_numpy(), strict=True):
        if not (isnan(score) or recites(results, copied)):
            scores.setdefault((method, temperature), score)
    best = max(scores, key=lambda pair: metric.direction * scores[pair])
    why = f"It has the best validation {metric.label}, {scores[best]:.{metric.digits}f}."
    return _sampled(results, *best, why)


def _sampled(results: Results, method: str, temperature: float, why: str) -> Choice:
    flags = ["--candidates", str(count)] if (count := results.candidates(method)) else []
    command = _command(results, method, "--temperature", _number(temperature), *flags)
    return Choice(method, f"{temperature:g}", f"at temperature {temperature:g}", why, command)


def _temperature(results: Results) -> float:
    """The lowest that is as varied as human text and recites no more; at most 1."""
    sweep, human = results.rows("sweep"), results.human_sameness
    if sweep.empty or human is None:
        return 1.0
    own = sweep.query("method == 'mle_best' and split == 'validation' and temperature < 1")
    means = own[["self_bleu_2", "copied"]].astype(float).groupby(own.temperature).mean()
    fit = [s <= human and not recites(results, copied) for s, copied in means.to_numpy()]
    return float(min(means.index[fit], default=1))


def _as_stored(results: Results, sound: list[str]) -> Choice:
    """Each model with the decoding that its file holds, so that the command needs no flag.

    One that neither trained nor lets its ranker choose is only MLE, and is named so.
    """
    method = best_on_validation(results, [*map(Way, ("mle", *sound))]).method
    own, mle = (results.mean(m, results.objective, "validation") for m in (method, "mle"))
    decoding, flags = results.first(method).decoding, []
    if method != "mle" and results.is_untrained(method) and not _is_ranked(results, decoding):
        how, method = results.decoded_by[decoding], "mle"
        if how["candidates"] > 1:
            flags = ["--temperature", _number(how["temperature"])]
            flags += ["--candidates", str(how["candidates"]), "--chosen-by", "likelihood"]
    why = _TOO_LITTLE if isnan(own) else _has_the_best(results, method, own, mle)
    usage = ("sample", "--label", "LABEL") if results.has_labels else results.kind.usage
    command = _command(results, method, *flags, usage=usage)
    return Choice(method, decoding, f"by {results.decoding_words(decoding)}", why, command)


def _has_the_best(results: Results, method: str, own: float, mle: float) -> str:
    metric = results.metric(results.objective)
    why = f"It has the best validation {metric.label}, {own:.{metric.digits}f}"
    rival = "MLE, decoded as its file says, has" if results.kind.has_prompts else "MLE's best is"
    return why + ("." if method == "mle" else f"; {rival} {mle:.{metric.digits}f}.")


def _by_decoding(results: Results, sound: list[str]) -> Choice:
    scores, sign = results.validation_scores, results.metric(results.objective).direction
    scores = scores[scores.index.isin(["mle", *sound], level="method")].dropna()
    scores = scores.loc[[not _refused(results, *pair) for pair in scores.index]]
    if scores.empty:
        method, decoding, why = "mle", results.common_decoding, _TOO_LITTLE
    else:
        method, decoding = scores.index[int(scores.argmax())]  # a tie goes to MLE, which is first
        why = _has_the_best(results, method, sign * scores.max(), sign * scores.loc[["mle"]].max())
    options = results.first(method).options.get(decoding)
    options = _every_option(results.decoded_by.get(decoding)) if options is None else options
    command = _command(results, method, *_flags(options))
    return Choice(method, decoding, f"by {results.decoding_words(decoding)}", why, command)


def _refused(results: Results, method: str, decoding: str) -> bool:
    return _is_ranked(results, decoding) and results.ranks_by_chance(method)


def _is_ranked(results: Results, decoding: str) -> bool:
    how = results.decoded_by.get(decoding) or {}
    return bool(how.get("candidates", 1) > 1 and how.get("chosen_by") != "likelihood")


def _every_option(how: dict[str, Any] | None) -> dict[str, Any]:
    """For scores that do not say what their model file stores, so that none of that is used."""
    if how is None:
        return {}
    own = {"beam": ["beam"], "sample": ["temperature"], "greedy": []}[how["strategy"]]
    names = "strategy", "noise", *own, "candidates", "length_power", "no_repeat"
    options = {name: how.get(name, 0) for name in names}
    options |= {"chosen_by": "likelihood"} if how.get("chosen_by") == "likelihood" else {}
    return options | {name: how[name] for name in ("prompt", "distinct") if how.get(name)}


def _flags(options: dict[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        yield f"--{'no-' if value is False else ''}{name.replace('_', '-')}"
        if not isinstance(value, bool):
            yield value if isinstance(value, str) else _number(value)


def _number(value: float) -> str:
    return str(value).removesuffix(".0")


def _command(results: Results, method: str, *flags: str, usage: tuple[str, ...] = ()) -> str:
    verb, *arguments = usage or results.kind.usage
    model = Layout(results.paths.experiment).model(method, results.seeds[0])
    return shlex.join(["rankgan", verb, model.as_posix(), *arguments, *flags])
