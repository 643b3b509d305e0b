"""What a model with a ranker gains over MLE, and whether by choosing or by training.

And what MLE itself gains over the model that it tuned.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from rankgan.report import names
from rankgan.report.statistics.decodings import (
    Way,
    best_on_validation,
    by_seed,
    lead,
    lead_at_equal_variety,
    plain_decodings,
)
from rankgan.report.statistics.differences import Difference
from rankgan.report.statistics.results import SELF_RANKED, Results
from rankgan.report.verdicts.rule import Decided, Statement, decide

Duels = dict[str, dict[str, Decided]]  # by rival, in words, and then by method
Leads = dict[str, Difference]  # of one method, by rival


class Gains:
    """In the objective, on the test split. Whatever is picked, is picked on validation data."""

    def __init__(self, results: Results) -> None:
        self.results = results
        # Other captioners have the paper's protocol, and free text has its temperature curves.
        self.methods = [
            method
            for method in results.contenders
            if results.kind.has_prompts
            or (results.kind.has_references and results.base(method) == SELF_RANKED)
        ]

    @cached_property
    def questions(self) -> dict[str, Duels]:
        found = {"As it is used": self._as_used, "By choosing": self._by_choosing}
        found |= {"By training": self._by_training} if self.results.kind.has_prompts else {}
        return {title: self._decided(leads) for title, leads in found.items()}

    def statements(self) -> Iterator[Statement]:
        """Of the method that is best on validation data. The evidence has every method."""
        if not self.methods:
            return
        results = self.results
        method = best_on_validation(results, [*map(Way, self.methods)]).method
        metric, name = results.metric(results.objective), results.name(method)
        score = by_seed(results, Way(method), metric.key).mean()
        subjects = {
            "As it is used": f"In {metric.label}, {name}",
            "By choosing": "By choosing, the ranker's best",
            "By training": "By training alone, it",
        }
        openings = {
            "As it is used": f"It has {score:.{metric.digits}f}, by {results.own_words(method)}.",
            "By choosing": "The same generator wrote both sides.",
            "By training": f"{kept_rounds(results, method)} Nobody chooses on either side.",
        }
        for title, duels in self.questions.items():
            own = {
                rival: by_method[method]
                for rival, by_method in duels.items()
                if method in by_method
            }
            if title == "By training" and results.is_untrained(method):
                yield Statement("Nothing is gained by training.", kept_rounds(results, method))
            elif own:
                leads = ". ".join(str(decided.differences[0]) for decided in own.values())
                detail = f"{openings[title]} {leads}."
                if title == "By training" and not results.controls_of(method):
                    detail += " No control was run, so the reward may not be the cause."
                yield Statement(f"{subjects[title]} {self._outcome(own)}.", detail.strip())

    def _outcome(self, by_rival: dict[str, Decided]) -> str:
        one_seed = len(self.results.seeds) == 1
        verbs = ("is ahead of", "is behind") if one_seed else ("beat", "lost to")
        words = dict(zip(("holds", "does not hold"), verbs, strict=True))
        sides: dict[str, list[str]] = {verb: [] for verb in (*verbs, "cannot be told from")}
        for rival, decided in by_rival.items():
            sides[words.get(decided.verdict, "cannot be told from")].append(rival)
        said = "; it ".join(f"{verb} {names.listed(who)}" for verb, who in sides.items() if who)
        return said + (", on this one seed" if one_seed else "")

    def _decided(self, leads: Callable[[str], Leads]) -> Duels:
        by_rival: dict[str, dict[str, Difference]] = {}
        for method in self.methods:
            for rival, difference in leads(method).items():
                by_rival.setdefault(rival, {})[method] = difference
        return {
            rival: dict(zip(own, decide([[d] for d in own.values()]), strict=True))
            for rival, own in by_rival.items()
        }

    def _as_used(self, method: str) -> Leads:
        results, way = self.results, Way(method)
        if not results.kind.has_prompts:
            return self._over(way, {"MLE": Way("mle", results.common_decoding)})
        greedy, *sampled = (Way("mle", name) for name in plain_decodings(results, "mle"))
        leads = self._over(way, {"greedy MLE": greedy})
        if results.has_labels:
            leads |= self._at_equal_variety(way, {"cooled MLE": "mle"})
        else:
            leads |= self._over(way, {"cooled MLE": best_on_validation(results, sampled)})
        likeliest = best_on_validation(results, self._choosing("mle", "likelihood"))
        count = results.decoded_by[likeliest.decoding]["candidates"]
        return leads | self._over(way, {f"MLE's likeliest of {count}": likeliest})

    def _by_choosing(self, method: str) -> Leads:
        results = self.results
        if not (ranked := self._choosing(method, "ranker")):
            return {}
        way = best_on_validation(results, ranked)
        if not results.kind.has_prompts:
            common = results.common_decoding
            return self._over(way, {results.decoding_words(common): Way(method, common)})
        how = results.decoded_by[way.decoding]
        likeliest = self._decoded_as(method, how | {"chosen_by": "likelihood"})
        leads = self._over(way, {f"the likeliest of the same {how['candidates']}": likeliest})
        if results.has_labels:
            return leads | self._at_equal_variety(way, {"its own cooled samples": method})
        return leads | self._over(
            way, {"one sample": self._decoded_as(method, how | {"candidates": 1})}
        )

    def _by_training(self, method: str) -> Leads:
        results = self.results
        if results.is_untrained(method):
            return {}
        rivals = {"MLE": "mle"} | {results.name(c): c for c in results.controls_of(method)}
        ways = [Way(method, name) for name in plain_decodings(results, method)]
        if results.has_labels:  # the most varied, which cooling can match
            return self._at_equal_variety(ways[-1], rivals)
        way = best_on_validation(results, ways)
        return self._over(
            way, {f"{who} decoded alike": Way(r, way.decoding) for who, r in rivals.items()}
        )

    def _over(self, way: Way, rivals: dict[str, Way]) -> Leads:
        return {who: lead(self.results, who, way, rival) for who, rival in rivals.items()}

    def _at_equal_variety(self, way: Way, rivals: dict[str, str]) -> Leads:
        worded = {f"{who} at equal variety": rival for who, rival in rivals.items()}
        return {who: lead_at_equal_variety(self.results, who, way, r) for who, r in worded.items()}

    def _choosing(self, method: str, chooser: str) -> list[Way]:
        own = ((n, self.results.decoded_by[n]) for n in self.results.decodings_of(method))
        return [
            Way(method, n)
            for n, how in own
            if how["candidates"] > 1 and how["chosen_by"] == chooser
        ]

    def _decoded_as(self, method: str, how: dict[str, Any]) -> Way:
        return Way(method, next(n for n, other in self.results.decoded_by.items() if other == how))


def over_untrained(results: Results) -> Iterator[Statement]:
    """Whether tuning a pretrained captioner was worth it, where `untrained` was run."""
    plain = [method for method in results.models if results.base(method) == "untrained"]
    if not (plain and results.kind.has_images):
        return
    metric, decoding = results.metric(results.objective), results.common_decoding
    ways = Way("mle", decoding), Way(plain[0], decoding)
    (decided,) = decide([[lead(results, "the untrained model", *ways)]])
    after, before = (f"{by_seed(results, w, metric.key).mean():.{metric.digits}f}" for w in ways)
    verb = {"holds": "improved", "does not hold": "worsened"}.get(decided.verdict)
    yield Statement(
        f"Training by MLE {verb} {metric.label}, from {before} to {after}."
        if verb
        else f"It cannot be told whether training helped: {metric.label} went from {before} "
        f"to {after}.",
        f"Both are decoded by {results.decoding_words(decoding)}. {decided.differences[0]}.",
    )


def kept_rounds(results: Results, method: str) -> str:
    """Which round its model is from, unless that is simply the last."""
    runs, name = [results.runs[method, seed] for seed in results.seeds], results.name(method)
    if not any(run.last_round for run in runs):
        return f"{name} ran no round, so its generator is MLE's."
    if not any("kept" in point for run in runs for point in run.curve):
        return ""
    rounds = names.listed([str(run.kept_round) for run in runs], 9)
    kept = f"round {rounds}" if len(runs) == 1 else f"rounds {rounds}, by seed,"
    so = ", so its generator is MLE's" if results.is_untrained(method) else ""
    return f"{name} kept {kept} of {runs[0].last_round}, as the best on validation data{so}."
