"""Which model to use, and how. Nothing here looks at a test score."""

import shlex
from typing import Any, NamedTuple

from rankgan.core.layout import Layout
from rankgan.report.statistics.results import Results
from rankgan.report.statistics.temperature_curves import matching_temperature
from rankgan.report.verdicts.contests import against_cooled_mle
from rankgan.report.verdicts.flaws import recites, unsound


class Choice(NamedTuple):
    method: str
    decoding: str  # its name; for text, the temperature
    how: str  # the same in words
    why: str
    command: str


def choose(results: Results) -> Choice:
    sound = [m for m in results.contenders if not (unsound(results, m) or results.ended_dead(m))]
    return (_by_cider if results.kind.has_references else _by_lead)(results, sound)


def _by_lead(results: Results, sound: list[str]) -> Choice:
    decided = against_cooled_mle(results, "validation")
    # BLEU cannot vouch for a model that was trained to raise it.
    sound = [m for m in sound if not results.kind.is_language or results.base(m) != "pg_bleu"]
    sound = [m for m in sound if not (results.candidates(m) and results.ranks_by_chance(m))]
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
        why += "" if temperature == 1 else " Cooled this far, it is still as varied as real text."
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


def _by_cider(results: Results, sound: list[str]) -> Choice:
    cider = results.validation_cider
    cider = cider[cider.index.isin(["mle", *sound], level="method")].dropna()
    cider = cider.loc[[not _refused(results, *pair) for pair in cider.index]]
    if cider.empty:
        method, decoding = "mle", results.common_decoding
        why = "The validation data is too little to compare models, so this is the baseline."
    else:
        method, decoding = cider.index[int(cider.argmax())]  # a tie goes to MLE, which is first
        why = f"It has the best validation CIDEr, {cider.max():.3f}"
        why += "." if method == "mle" else f"; MLE's best is {cider.loc[['mle']].max():.3f}."
    flags = _flags(results.decoded_by.get(decoding))
    command = _command(results, method, *flags)
    return Choice(method, decoding, f"by {results.decoding_words(decoding)}", why, command)


def _refused(results: Results, method: str, decoding: str) -> bool:
    reranks = (results.decoded_by.get(decoding) or {}).get("candidates", 1) > 1
    return reranks and results.ranks_by_chance(method)


def _flags(how: dict[str, Any] | None) -> list[str]:
    """A flag that is left out would take the value stored in the model, which was not scored."""
    if how is None:
        return []
    flags = ["--strategy", how["strategy"], "--noise" if how["noise"] else "--no-noise"]
    own = {"beam": ["beam"], "sample": ["temperature"], "greedy": []}[how["strategy"]]
    for name in (*own, "candidates", "length_power", "no_repeat"):
        flags += [f"--{name.replace('_', '-')}", _number(how.get(name, 0))]
    flags += ["--prompt", how["prompt"]] if how.get("prompt") else []
    return flags + (["--distinct"] if how.get("distinct") else [])


def _number(value: float) -> str:
    return str(value).removesuffix(".0")


def _command(results: Results, method: str, *flags: str) -> str:
    verb, *arguments = results.kind.usage
    model = Layout(results.paths.experiment).model(method, results.seeds[0])
    return shlex.join(["rankgan", verb, model.as_posix(), *arguments, *flags])
