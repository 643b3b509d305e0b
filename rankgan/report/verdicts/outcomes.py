"""A contest's verdicts, put into one answer and its details."""

from rankgan.report import names
from rankgan.report.statistics.results import Results
from rankgan.report.statistics.temperature_curves import axes_of
from rankgan.report.verdicts.contests import PLAIN, Contest, plain_parts
from rankgan.report.verdicts.flaws import broken, collapsed, recites
from rankgan.report.verdicts.rule import Decided, Statement


def outcome_words(results: Results) -> tuple[str, str]:
    """For a clear lead and a clear loss. One seed says nothing of the next."""
    return ("won", "lost") if len(results.seeds) > 1 else ("ahead", "behind")


def outcome(results: Results, contest: Contest) -> Statement:
    won, lost, open_ = _sides(contest.against_mle)
    unsound = [
        m for m in won if collapsed(results, m) or recites(results, results.mean(m, "copied"))
    ]
    won = [method for method in won if method not in unsound]
    detail = [_tally(results, contest.rival, won, lost, open_, unsound)]
    plain = contest.against_plain
    parts = dict.fromkeys(part for m in plain for part in plain_parts(results, m) or ())
    if parts or plain.keys() & won:
        who = names.listed([*map(results.name, parts)]) or "which was not run"
        detail.append(_tally(results, f"{PLAIN} ({who})", *_sides(plain), []))
    if contest.against_controls:
        detail.append(_tally(results, "the controls", *_sides(contest.against_controls), []))
    elif won:
        detail.append("No control was run, so the reward may not be the cause.")
    for method in open_ + lost if results.kind.is_free_text else ():
        leads = contest.against_mle[method].differences
        by_axes = () if broken(results, method) else zip(axes_of(results), leads, strict=True)
        if [axes.matched for axes, lead in by_axes if not lead.low > 0] == [True]:
            detail.append(f"{results.name(method)} leads only before lengths are made equal.")
    answer = _answer(results, contest, won, lost, open_)
    return Statement(f"{contest.measure}, {answer}.", " ".join(detail))


def _answer(results: Results, contest: Contest, *sides: list[str]) -> str:
    rival, (won, lost, open_) = contest.rival, map(set, sides)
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
        return f"{subject} {beat} {rival}{controls if contest.against_controls else ''}"
    if counted <= lost:
        worse = "is behind on this one seed, against" if one_seed else "did worse than"
        return f"{subject} {worse} {rival}"
    if counted <= open_:
        return f"it cannot be told whether {subject} beat {rival}"
    return f"{subject} did not {'clearly ' if counted & open_ else ''}beat {rival}"


def _tally(results: Results, rival: str, *sides: list[str]) -> str:
    words = (*outcome_words(results), "undecided", "led by repeating or reciting")
    clauses = (f"{_who(results, who)} {did}" for did, who in zip(words, sides, strict=True) if who)
    return f"Against {rival}: {'; '.join(clauses)}."


def _who(results: Results, methods: list[str]) -> str:
    if len(methods) > 2:
        every = len(methods) == len(results.contenders)
        return f"{'all ' if every else ''}{len(methods)} methods"
    return names.listed([results.name(method) for method in methods])


def _sides(decided: dict[str, Decided]) -> list[list[str]]:
    """Those that won, those that lost, and the rest."""
    groups = (("holds",), ("does not hold",), ("inconclusive", "not run"))
    return [[method for method in decided if decided[method].verdict in group] for group in groups]
