"""All that a report concludes, in sentences. docs/metrics.md gives the rules."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rankgan.report import names
from rankgan.report.papers import Paper
from rankgan.report.statistics.results import Results
from rankgan.report.stored import VERDICT_VERSION
from rankgan.report.verdicts.cautions import Caution, cautions
from rankgan.report.verdicts.choice import Choice, choose
from rankgan.report.verdicts.claims import decide_claims
from rankgan.report.verdicts.contests import Contest, contests
from rankgan.report.verdicts.failures import TOO_LITTLE, TOO_POOR, failures
from rankgan.report.verdicts.gains import Gains, kept_rounds, over_untrained
from rankgan.report.verdicts.outcomes import outcome
from rankgan.report.verdicts.rule import Decided, Statement
from rankgan.report.verdicts.sweeps import Sweep, sweeps

_NO_JUDGE = Statement(
    "In telling pictures apart there is no verdict, since no independent judge scored them.",
    "Recall at 1 is by an encoder that shares CAL's loss, and favours it. Set encoder.judge.",
)


@dataclass(frozen=True)
class Findings:
    results: Results
    paper: Paper | None = None

    @cached_property
    def choice(self) -> Choice:
        return choose(self.results)

    @cached_property
    def contests(self) -> list[Contest]:
        return contests(self.results)

    @cached_property
    def gains(self) -> Gains:
        return Gains(self.results)

    @cached_property
    def cautions(self) -> list[Caution]:
        return cautions(self.results)

    @cached_property
    def sweeps(self) -> list[Sweep]:
        return sweeps(self.results)

    @cached_property
    def claims(self) -> list[dict[str, Decided]]:
        return decide_claims(self.results, self.paper) if self.paper else [{}, {}]

    @property
    def advice(self) -> Statement:
        """It opens the report, so any failure comes before the model to use."""
        choice, failed = self.choice, list(failures(self.results))
        how = f", decoded {choice.how}" if self.results.kind.has_references else f" {choice.how}"
        all_poor = failed and failed[0].answer in (TOO_LITTLE, TOO_POOR)
        use = "The least poor is" if all_poor else "Use"
        said = [*failed, Statement(f"{use} {self.results.name(choice.method)}{how}.", choice.why)]
        return Statement(*map(" ".join, zip(*said, strict=True)))

    def statements(self) -> Iterator[Statement]:
        yield from over_untrained(self.results)
        if self.results.stopped:
            yield self._stops()
        elif not (self.results.contenders or any(map(self.results.deaths, self.results.models))):
            yield Statement("No adversarial method was run.", "")
        yield from self.gains.statements()
        results = self.results
        if results.contenders and not results.kind.has_prompts:
            yield from (outcome(results, contest) for contest in self.contests)
            if results.kind.has_images and not results.measured("judge_recall_1"):
                yield _NO_JUDGE
            keeping = (
                m for m in results.contenders if any("kept" in p for p in results.first(m).curve)
            )
            yield from (Statement(kept_rounds(results, method), "") for method in keeping)
        # Variants that were written by hand keep theirs for their own part of the report.
        yield from (sweep.outcome for sweep in self.sweeps if sweep.is_grid)
        if claims := self.claims[0]:
            lone = "On this one seed, " if len(self.results.seeds) == 1 else ""
            yield Statement(lone + _count(list(claims.values())), "")

    def _stops(self) -> Statement:
        results = self.results
        who = names.listed([*map(results.name, results.stopped)], 3)
        curves = (results.runs[m, seed].curve for m in results.stopped for seed in results.seeds)
        aucs = [c[0]["adversary_auc"] for c in curves if "stopped_at_chance" in c[0]]
        some = " on some seeds" if len(aucs) < len(results.stopped) * len(results.seeds) else ""
        return Statement(
            f"{who} stopped before the first round{some}, with the adversary still at chance.",
            f"After its pretraining, its AUC on held-out text was at most {max(aucs):.2f}, where "
            "0.5 is chance, so its rewards would be noise. Such a run's model is the one that it "
            "started from. To train anyway, set adversarial.stop_at_chance to false.",
        )

    def warning(self, caution: Caution) -> Statement:
        who = names.listed([self.results.name(method) for method in caution.methods], 3)
        return Statement(f"{caution.title}: {who}" if who else caution.title, caution.text)

    @property
    def answers(self) -> list[str]:
        return [statement.answer for statement in (self.advice, *self.statements())]

    @property
    def warnings(self) -> list[str]:
        return [self.warning(caution).answer for caution in self.cautions]

    def as_json(self) -> dict[str, Any]:
        """verdict.json, for the index page and for `rankgan run`."""
        results = self.results
        return {
            "format": "verdict",
            "version": VERDICT_VERSION,
            "kind": results.kind.name,
            "seeds": results.seeds,
            "method": self.choice.method,
            "command": self.choice.command,
            "answers": self.answers,
            "warnings": self.warnings,
            "decoding": results.decoding_words(results.common_decoding),
            "scores": results.alike.summary() if results.common_decoding else None,
        }


def _count(claims: list[Decided]) -> str:
    counts = Counter[str](decided.verdict for decided in claims)
    others = {"does not hold": "contradicted", "inconclusive": "inconclusive", "not run": "not run"}
    rest = ", ".join(f"{counts[key]} {words}" for key, words in others.items() if counts[key])
    verb = "holds" if counts["holds"] == 1 else "hold"
    held = f"{counts['holds']} of the paper's {len(claims)} claims {verb}"
    return f"{held} ({rest})." if rest else f"{held}."
