"""An experiment's runs, gathered over methods and seeds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from rankgan.core.files import check_format, read_json
from rankgan.core.layout import SCORES_FILE, SCORES_VERSION, Layout
from rankgan.core.params import Kind
from rankgan.core.runs import RunSettings

CONTROLS = ("constant_reward", "shuffled_reward")
# The few that fit a terminal: quality first, then what a model could give up to get it.
HEADLINE: dict[Kind, tuple[str, ...]] = {
    "oracle": ("oracle_nll", "heldout_nll"),
    "text": ("bleu_2", "self_bleu_2", "heldout_nll"),
    "captions": ("cider", "recall_1", "heldout_nll"),
}


@dataclass(frozen=True)
class Results:
    paths: Layout
    kind: Kind
    methods: tuple[str, ...]
    seeds: tuple[int, ...]
    runs: dict[tuple[str, int], dict[str, Any]]  # scores.json, by method and seed
    ablation: pd.DataFrame

    @classmethod
    def load(cls, paths: Layout, kind: Kind, listed: RunSettings) -> Self:
        methods, runs, ablation = listed.rows(kind), {}, []
        for method in methods:
            for seed in listed.seeds:
                path = paths.scores(method, seed) / SCORES_FILE
                runs[method, seed] = run = read_json(path)
                check_format(path, run, "scores", SCORES_VERSION)
                run["items"] = run.get("parts", {}).get("test", {})
        if kind == "captions":
            for run in runs.values():
                run["items"] = dict(run["items_by_decoding"][run["signatures"]["decoding"]])
            comparison = read_json(paths.comparison)
            check_format(paths.comparison, comparison, "comparison", 1)
            for seed in listed.seeds:
                compared = comparison["seeds"].get(str(seed), {"methods": {}, "ablation": []})
                ablation += [
                    {"row": n, "seed": seed, **r} for n, r in enumerate(compared["ablation"])
                ]
                for method in compared["methods"].keys() & methods:
                    run, more = runs[method, seed], compared["methods"][method]
                    run["metrics"]["test"] |= more["metrics"]
                    run["items"] |= more["items"]
                    run["clusters_paper"] = more["clusters"]
        return cls(paths, kind, methods, listed.seeds, runs, pd.DataFrame(ablation))

    def by_run(self, split: str) -> pd.DataFrame:
        """One row a run, indexed by method and seed; one column a metric."""
        rows = [run["metrics"].get(split, {}) for run in self.runs.values()]
        index = pd.MultiIndex.from_tuples(self.runs, names=["method", "seed"])
        return pd.DataFrame(rows, index, dtype=float)

    @cached_property
    def test(self) -> pd.DataFrame:
        return self.by_run("test")

    def rows(self, part: str) -> pd.DataFrame:
        """The runs' lists named `part` (curve, sweep, ...) as one table."""
        return pd.DataFrame(
            {"method": method, "seed": seed, **row}
            for (method, seed), run in self.runs.items()
            for row in run.get(part, ())
        )

    def under(self, decoding: str) -> Self:
        """The captioners' test results with one decoding for all, in place of their headlines."""
        runs = {
            key: {"metrics": {"test": _numbers(row)}, "items": run["items_by_decoding"][decoding]}
            for key, run in self.runs.items()
            for row in run.get("decodings", ())
            if (row["decoding"], row["split"]) == (decoding, "test")
        }
        return replace(self, methods=tuple(dict.fromkeys(m for m, _ in runs)), runs=runs)

    def summary(self) -> dict[str, dict[str, float | None]]:
        """reports/metrics: test means and sample standard deviations over the seeds."""
        summary: dict[str, dict[str, float | None]] = {}
        for method in self.methods:
            summary[method] = {}
            for metric, values in self.test.xs(method).items():
                summary[method][f"{metric}"] = _rounded(values.mean(skipna=False))
                summary[method][f"{metric}_std"] = _rounded(values.std(skipna=False))
            summary[method]["seeds"] = len(self.seeds)
        return summary

    def brief(self) -> dict[str, dict[str, float | None]]:
        """reports/brief: validation means alone, since people choose by what DVC shows them."""
        table = self.by_run("validation").reindex(columns=list(HEADLINE[self.kind]))
        return {
            method: {
                f"val_{metric}": _rounded(values.mean(skipna=False), 4)
                for metric, values in table.xs(method).items()
            }
            for method in self.methods
        }

    def curves(self) -> pd.DataFrame:
        """Validation curves as (method, step, metric, value), in the mean over seeds.

        An adversarial method's rounds are numbered on from the last epoch of pretraining.
        """
        points = self.rows("curve").query("method != 'mle_best'").copy()
        points.loc[points.phase == "adversarial", "step"] += self.pretraining_epochs
        tidy = points.drop(columns="phase").melt(["method", "seed", "step"], var_name="metric")
        return (
            tidy.dropna()
            .groupby(["metric", "method", "step"], sort=False)
            .value.mean()
            .reset_index()
        )

    @property
    def pretraining_epochs(self) -> int:
        return int(self.runs["mle", self.seeds[0]]["curve"][-1]["step"])


def _numbers(row: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if not isinstance(value, str)}


def _rounded(value: Any, digits: int = 6) -> float | None:
    return None if pd.isna(value) else round(float(value), digits)
