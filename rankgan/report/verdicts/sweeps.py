"""The runs of one method with different settings. Nothing here looks at a test score."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from rankgan.core.config.grid import as_written
from rankgan.report import names
from rankgan.report.statistics.differences import t_interval
from rankgan.report.statistics.results import Results
from rankgan.report.verdicts.flaws import unsound
from rankgan.report.verdicts.rule import Statement, decide


@dataclass(frozen=True)
class Sweep:
    results: Results  # with every captioner decoded alike
    method: str
    settings: dict[str, dict[str, Any]]  # by run, those in which the runs differ

    @property
    def keys(self) -> list[str]:
        return list(next(iter(self.settings.values())))

    @property
    def title(self) -> str:
        return f"{names.method_name(self.method)} by {names.listed(self.keys)}"

    @property
    def is_grid(self) -> bool:
        return any(run in self.results.grid_names for run in self.settings)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The main ones on validation data, by run and seed. The first decides."""
        results = self.results
        main = (results.objective, *results.key_scores, *results.kind.headline, *results.own)
        table = results.by_run("validation").loc[list(self.settings)]
        return table.reindex(columns=list(dict.fromkeys(main))).dropna(axis=1, how="all")

    def lines(self, key: str) -> dict[str, list[str]]:
        """The groups of runs that differ in this setting alone, under what tells them apart."""
        others, groups = [k for k in self.keys if k != key], defaultdict(list)
        for run, own in self.settings.items():
            groups[tuple(as_written(own[k]) for k in others)].append(run)
        lines = {
            values: runs
            for values, runs in groups.items()
            if len({as_written(self.settings[run][key]) for run in runs}) > 1
        }
        telling = [n for n in range(len(others)) if len({values[n] for values in lines}) > 1]
        return {
            names.setting_words({others[n]: values[n] for n in telling}): runs
            for values, runs in lines.items()
        }

    @cached_property
    def ranking(self) -> list[str]:
        """Best first, and without those that have collapsed or recite."""
        if self.scores.empty:
            return []
        key = self.scores.columns[0]
        means = self.scores[key].groupby("method", sort=False).mean().dropna()
        order = (-self.results.metric(key).direction * means).sort_values(kind="stable")
        return [run for run in order.index if not unsound(self.results, run)]

    @property
    def outcome(self) -> Statement:
        if not self.ranking:
            return Statement(
                f"No run of {self.title} can be picked.",
                "Each has collapsed, recites its training text or has no validation score.",
            )
        best, *others = self.ranking
        metric = self.results.metric(self.scores.columns[0])
        scores = metric.direction * self.scores[metric.key]
        leads = decide([[t_interval(run, scores[best] - scores[run])] for run in others])
        close = sum(lead.verdict != "holds" for lead in leads)
        detail = f"It has the best {metric.label}, {abs(scores[best].mean()):.{metric.digits}f}"
        if len(self.ranking) < len(self.settings):
            detail += ", of the runs that have neither collapsed nor recite"
        if others and len(self.results.seeds) == 1:
            detail += ". With one seed, that may be luck"
        elif close:
            which = "any other" if close == len(others) else f"{close} of the others"
            detail += f". The seeds' spread is too wide to tell it from {which}"
        elif others:
            detail += ". Its lead over each of the others is clear"
        among = f"{len(self.settings)} {names.method_name(self.method)} runs"
        answer = f"Of the {among}, {self.results.name(best)} is best on validation data."
        return Statement(answer, f"{detail}.")


def sweeps(results: Results) -> list[Sweep]:
    return [Sweep(results.alike, method, runs) for method, runs in results.differences.items()]
