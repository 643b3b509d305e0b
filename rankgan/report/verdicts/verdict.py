"""What the top of a report says, in sentences. docs/metrics.md gives the rules."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rankgan.core.files import write_json
from rankgan.report import names
from rankgan.report.statistics.comparisons import PLAIN, Contest, contests
from rankgan.report.statistics.evidence import Decided
from rankgan.report.statistics.results import Results
from rankgan.report.statistics.sweeps import Sweep, sweeps
from rankgan.report.statistics.temperature_curves import axes_of
from rankgan.report.stored import VERDICT_FILE, VERDICT_VERSION
from rankgan.report.verdicts.cautions import Caution, cautions, collapsed, recites
from rankgan.report.verdicts.choice import Choice, choose
from rankgan.report.verdicts.claims import decide_claims
from rankgan.report.verdicts.failures import TOO_LITTLE, TOO_POOR, Statement, broken, failures
from rankgan.report.verdicts.papers import Paper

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
        how = f", decoded {choice.how}" if self.results.kind == "captions" else f" {choice.how}"
        all_poor = failed and failed[0].answer in (TOO_LITTLE, TOO_POOR)
        use = "The least poor is" if all_poor else "Use"
        said = [*failed, Statement(f"{use} {self.results.name(choice.method)}{how}.", choice.why)]
        return Statement(*map(" ".join, zip(*said, strict=True)))

    @property
    def outcomes(self) -> tuple[str, str]:
        """The words for a clear lead and a clear loss. One seed says nothing of the next."""
        return ("won", "lost") if len(self.results.seeds) > 1 else ("ahead", "behind")

    def statements(self) -> Iterator[Statement]:
        if self.results.stopped:
            yield self._stops()
        elif not (self.results.contenders or any(map(self.results.deaths, self.results.models))):
            yield Statement("No adversarial method was run.", "")
        for contest in self.contests if self.results.contenders else ():
            yield self._outcome(contest)
        if self.results.contenders and self.results.kind == "captions" and len(self.contests) < 2:
            yield _NO_JUDGE
        # Variants that were written by hand keep theirs for their own part of the report.
        yield from (sweep.outcome for sweep in self.sweeps if sweep.is_grid)
        if claims := self.claims[0]:
            lone = "On this one seed, " * (len(self.results.seeds) == 1)
            yield Statement(lone + _count(list(claims.values())), "")

    def _stops(self) -> Statement:
        results = self.results
        who = names.listed([*map(results.name, results.stopped)], 3)
        curves = (results.runs[m, seed].curve for m in results.stopped for seed in results.seeds)
        aucs = [c[0]["adversary_auc"] for c in curves if "stopped_at_chance" in c[0]]
        some = " on some seeds" * (len(aucs) < len(results.stopped) * len(results.seeds))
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

    def save(self, folder: Path) -> None:
        """For the index page and for `rankgan run`."""
        results = self.results
        stored = {"format": "verdict", "version": VERDICT_VERSION, "kind": results.kind}
        stored |= {"seeds": results.seeds, "method": self.choice.method}
        stored |= {
            "command": self.choice.command,
            "answers": self.answers,
            "warnings": self.warnings,
            "decoding": results.decoding_words(results.common_decoding),
            "scores": results.alike.summary() if results.kind == "captions" else None,
        }
        write_json(folder / VERDICT_FILE, stored)

    def _outcome(self, contest: Contest) -> Statement:
        results = self.results
        won, lost, open_ = _sides(contest.against_mle)
        unsound = [
            m for m in won if collapsed(results, m) or recites(results, results.mean(m, "copied"))
        ]
        won = [method for method in won if method not in unsound]
        detail = [self._tally(contest.rival, won, lost, open_, unsound)]
        plain = contest.against_plain
        parts = dict.fromkeys(part for m in plain for part in results.plain_parts(m) or ())
        if parts or plain.keys() & won:
            who = names.listed([*map(results.name, parts)]) or "which was not run"
            detail.append(self._tally(f"{PLAIN} ({who})", *_sides(plain), []))
        if results.controls:
            detail.append(self._tally("the controls", *_sides(contest.against_controls), []))
        elif won:
            detail.append("No control was run, so the reward may not be the cause.")
        for method in open_ + lost if results.kind == "text" else ():
            leads = contest.against_mle[method].differences
            by_axes = () if broken(results, method) else zip(axes_of(results), leads, strict=True)
            if [axes.matched for axes, lead in by_axes if not lead.low > 0] == [True]:
                detail.append(f"{results.name(method)} leads only before lengths are made equal.")
        answer = self._answer(contest, {*won}, {*lost}, {*open_})
        return Statement(f"{contest.measure}, {answer}.", " ".join(detail))

    def _answer(self, contest: Contest, won: set[str], lost: set[str], open_: set[str]) -> str:
        results, rival = self.results, contest.rival
        # PG-BLEU and the like are listed, and say nothing of what an adversary adds.
        adversarial = {method for method in results.contenders if results.adversary_aucs(method)}
        subject = "adversarial training" if adversarial else "training on a reward"
        counted = adversarial or set(results.contenders)
        _, under_plain, untold = _sides(contest.against_plain)
        if borrowed := won.intersection(under_plain + untold):  # the gain may be the other part's
            won, lost = won - borrowed, lost | {*under_plain}
            open_ = (open_ | borrowed) - lost
            rival = rival if won & counted else PLAIN
        if all(map(results.candidates, counted & won or counted)):
            subject = "filtering by an adversary"
        one_seed = len(results.seeds) == 1
        if counted & won:
            beat = "is ahead on this one seed, against" if one_seed else "beat"
            clear = counted & won & {*_sides(contest.against_controls)[0]}
            controls = " and the controls" if clear else ", but not clearly the controls"
            return f"{subject} {beat} {rival}{controls if results.controls else ''}"
        if counted <= lost:
            worse = "is behind on this one seed, against" if one_seed else "did worse than"
            return f"{subject} {worse} {rival}"
        if counted <= open_:
            return f"it cannot be told whether {subject} beat {rival}"
        return f"{subject} did not {'clearly ' * bool(counted & open_)}beat {rival}"

    def _tally(self, rival: str, *sides: list[str]) -> str:
        outcomes = (*self.outcomes, "undecided", "led by repeating or reciting")
        clauses = (
            f"{self._who(methods)} {outcome}"
            for outcome, methods in zip(outcomes, sides, strict=True)
            if methods
        )
        return f"Against {rival}: {'; '.join(clauses)}."

    def _who(self, methods: list[str]) -> str:
        if len(methods) > 2:
            every = len(methods) == len(self.results.contenders)
            return f"{'all ' * every}{len(methods)} methods"
        return names.listed([self.results.name(method) for method in methods])


def _count(claims: list[Decided]) -> str:
    counts = Counter[str](decided.verdict for decided in claims)
    others = {"does not hold": "contradicted", "inconclusive": "inconclusive", "not run": "not run"}
    rest = ", ".join(f"{counts[key]} {words}" for key, words in others.items() if counts[key])
    verb = "holds" if counts["holds"] == 1 else "hold"
    return (
        f"{counts['holds']} of the paper's {len(claims)} claims {verb}{f' ({rest})' * bool(rest)}."
    )


def _sides(decided: dict[str, Decided]) -> list[list[str]]:
    """Those that won, those that lost, and the rest."""
    groups = (("holds",), ("does not hold",), ("inconclusive", "not run"))
    return [[method for method in decided if decided[method].verdict in group] for group in groups]
