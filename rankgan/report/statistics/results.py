"""An experiment's runs, gathered over methods and seeds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rankgan.core.config.grid import name_part
from rankgan.core.config.overrides import leaves
from rankgan.core.config.runs import HUMAN, RunSettings, baselines
from rankgan.core.errors import UserError
from rankgan.core.kinds import KINDS, ExperimentKind, Kind
from rankgan.core.layout import Layout
from rankgan.metrics import registry
from rankgan.metrics.monitored.dead_adversary import dead_rounds
from rankgan.metrics.own import OwnMetric, described
from rankgan.models.held_out_auc import HeldOutAuc
from rankgan.report import names
from rankgan.report.statistics.scores import Scores, Stored, read_comparison, read_runs, upgrade

CONTROLS = ("constant_reward", "shuffled_reward")
SELF_RANKED, _SELF_CONTROL = "rankgan_self", "rankgan_self_shuffled"
_BY_JUDGE = {"bleu_2": "lm_nll", "recall_1": "judge_recall_1"}  # a pretrained model's counterparts


@dataclass(frozen=True)
class Results:
    paths: Layout
    kind: ExperimentKind
    methods: tuple[str, ...]
    seeds: tuple[int, ...]
    runs: dict[tuple[str, int], Scores]  # by method and seed
    ablation: pd.DataFrame
    decoded_by: dict[str, Any]  # each decoding's settings
    whole: "Results | None" = None  # what `under` took these from
    own: dict[str, registry.Metric] = field(default_factory=dict)  # the project's own metrics
    asked: str | None = None  # `report.objective`

    @classmethod
    def load(cls, paths: Layout, kind: Kind, listed: RunSettings) -> Self:
        stored = read_runs(paths, listed.rows(kind), listed.seeds)
        return cls.of(paths, kind, stored, read_comparison(paths, kind, stored))

    @classmethod
    def of(cls, paths: Layout, kind: Kind, stored: Stored, comparison: dict[str, Any]) -> Self:
        seeds, ablation = tuple(map(int, stored["mle"])), []
        runs = {
            (method, int(seed)): upgrade(run, stored["mle"][seed].get("curve", []))
            for method, by_seed in stored.items()
            for seed, run in by_seed.items()
        }
        for seed in seeds:
            compared = comparison["seeds"].get(str(seed), {"methods": {}, "ablation": []})
            ablation += [{"row": n, "seed": seed, **r} for n, r in enumerate(compared["ablation"])]
            for method in compared["methods"].keys() & stored.keys():
                run, more = runs[method, seed], compared["methods"][method]
                run.metrics = run.metrics | {"test": run.metrics["test"] | more["metrics"]}
                run.items = run.items | more["items"]
                run.clusters_paper = more["clusters"]
        # A model's own decoding may be one that MLE lacks.
        decoded_by = {name: how for run in runs.values() for name, how in run.decoded_by.items()}
        methods = tuple(stored)
        return cls(paths, KINDS[kind], methods, seeds, runs, pd.DataFrame(ablation), decoded_by)

    def first(self, method: str) -> Scores:
        return self.runs[method, self.seeds[0]]

    def with_own(self, metrics: Mapping[str, OwnMetric], objective: str | None = None) -> Self:
        own = {name: described(name, settings) for name, settings in metrics.items()}
        return replace(self, own=own, asked=objective)

    @cached_property
    def objective(self) -> str:
        """The metric that decides what is best. Free text has none, unless one is asked for."""
        every = self.whole or self
        scores = (every.mean(method, self.asked or "", "validation") for method in every.models)
        if self.asked and not np.isnan([*scores]).any():
            return self.asked
        return "right_label" if self.has_labels else "cider" if self.kind.has_references else ""

    @property
    def has_labels(self) -> bool:
        return any(run.labels for run in self.runs.values())

    @property
    def headline(self) -> list[str]:
        return [*dict.fromkeys(filter(None, (self.objective, *self.kind.headline)))]

    @property
    def items_name(self) -> str:
        return "texts" if self.has_labels else self.kind.items

    def metric(self, key: str) -> registry.Metric:
        metric = self.own.get(key) or registry.metric(key)
        return metric._replace(meaning=registry.worded(metric.meaning, self.kind))

    def name(self, method: str) -> str:
        if method == HUMAN and not self.kind.is_language:
            return "Oracle's own"
        base = self.base(method) if method in self.methods else ""
        filtered = f", best of {count}" if (count := self.candidates(method)) else ""
        return self.grid_names.get(method, names.method_name(method, base)) + filtered

    @cached_property
    def grid_names(self) -> dict[str, str]:
        """`sweep_gamma-8` is RankGAN (gamma 8), unless another grid has such a run too."""
        found = {}
        for base, runs in self.differences.items():
            for run, own in runs.items():
                named = {k: v for k, v in own.items() if f"_{name_part(k, v)}_" in f"{run}_"}
                if named:
                    found[run] = f"{names.method_name(base)} ({names.setting_words(named)})"
        return {run: name for run, name in found.items() if [*found.values()].count(name) == 1}

    def settings(self, method: str) -> dict[str, Any]:
        """Those of its adversarial training, under the keys that a grid takes."""
        sections = self.first(method).settings
        own = sections.get(f"methods.{self.base(method)}", {})
        return leaves(own | {"adversarial": sections.get("adversarial", {})})

    @cached_property
    def differences(self) -> dict[str, dict[str, dict[str, Any]]]:
        """By method and then by run, the settings in which that method's runs differ."""
        families: dict[str, dict[str, dict[str, Any]]] = {}
        for run in self.methods:
            families.setdefault(self.base(run), {})[run] = self.settings(run)
        found = {}
        for base, runs in families.items():
            first, *rest = runs.values()
            # A key that only some runs have was stored by another release.
            if keys := [k for k in first if any(own.get(k, first[k]) != first[k] for own in rest)]:
                found[base] = {run: {k: own.get(k) for k in keys} for run, own in runs.items()}
        return found

    def candidates(self, method: str) -> int:
        return self.first(method).candidates if method in self.methods else 0

    @cached_property
    def colours(self) -> dict[str, str]:
        return names.colours(self.methods)

    def base(self, method: str) -> str:
        """The method that a variant varies; any other is its own."""
        sections = self.first(method).settings
        own = [key.removeprefix("methods.") for key in sections if key.startswith("methods.")]
        return method if method in own or not own else own[0]

    @property
    def models(self) -> list[str]:
        return [method for method in self.methods if method != HUMAN]

    @property
    def controls(self) -> list[str]:
        return [m for m in self._trained if self.base(m) in (*CONTROLS, _SELF_CONTROL)]

    def controls_of(self, method: str) -> list[str]:
        """A control that chooses by a real ranker is fair only to a method that does so too."""
        own = [control for control in self.controls if self.base(control) == _SELF_CONTROL]
        others = [control for control in self.controls if control not in own]
        return (own or others) if self.base(method) == SELF_RANKED else others

    def is_untrained(self, method: str) -> bool:
        """Whether its generator is, on every seed, the one that it started from."""
        return not any(self.runs[method, seed].kept_round for seed in self.seeds)

    @property
    def stopped(self) -> list[str]:
        """Those that ran no round on some seed, since their adversary was at chance."""
        return [method for method in self.methods if any(self._stops(method))]

    def _stops(self, method: str) -> list[bool]:
        curves = (self.runs[method, seed].curve for seed in self.seeds)
        return [any("stopped_at_chance" in point for point in curve) for curve in curves]

    def deaths(self, method: str) -> dict[int, list[int]]:
        """By seed, the rounds at which its adversary was found dead, if there were any."""
        found = {seed: dead_rounds(self.runs[method, seed].curve) for seed in self.seeds}
        return {seed: rounds for seed, rounds in found.items() if rounds}

    def ended_dead(self, method: str) -> list[int]:
        """The seeds on which its model has a dead adversary."""
        deaths = self.deaths(method).items()
        return [s for s, rounds in deaths if self.runs[method, s].kept_round in rounds]

    def ranks_by_chance(self, method: str) -> bool:
        """Whether its first seed's model, which a report's command names, refuses to rank."""
        stored = self.first(method).adversary
        return bool(stored) and HeldOutAuc(**stored).is_chance

    @property
    def _trained(self) -> list[str]:
        others = (m for m in self.methods if m not in baselines(self.kind.name))
        return [m for m in others if self.base(m) != "untrained" and not all(self._stops(m))]

    @property
    def contenders(self) -> list[str]:
        """What was trained on from MLE, on a reward that is meant to carry a signal.

        One whose adversary died on every seed would pass off a constant reward as that method.
        """
        others = (method for method in self._trained if method not in self.controls)
        return [method for method in others if len(self.ended_dead(method)) < len(self.seeds)]

    def items(self, method: str, metric: str) -> NDArray[np.float64]:
        """The first seed's score of each test item, for a bootstrap. Empty if not stored."""
        return np.array(self.first(method).items.get(metric, ()), float)

    def mean(self, method: str, metric: str, split: str = "test") -> float:
        """Over the seeds. NaN if it was not measured, so that no comparison with it holds."""
        runs = (self.runs[method, seed].metrics.get(split, {}) for seed in self.seeds)
        return float(np.array([scores.get(metric) for scores in runs], float).mean())

    def measured(self, metric: str) -> bool:
        return not any(np.isnan(self.mean(method, metric)) for method in self.models)

    @cached_property
    def key_scores(self) -> tuple[str, str]:
        """The key figure's: quality, and what is traded for it. A pretrained judge comes first."""
        if self.kind.has_prompts:
            return self.objective, self.kind.headline[1]
        first, second = (
            _BY_JUDGE[key] if key in _BY_JUDGE and self.measured(_BY_JUDGE[key]) else key
            for key in self.kind.headline[:2]
        )
        return first, second

    @property
    def human_sameness(self) -> float | None:
        """Self-BLEU-2 of as many human sentences as a model's is over, since it grows with that."""
        if self.first(HUMAN).self_bleu_samples == self.first("mle").self_bleu_samples:
            held_out = self.mean(HUMAN, "self_bleu_2")
            return None if np.isnan(held_out) else held_out
        drawn: float | None = self.first(HUMAN).yardstick.get("self_bleu_2")
        return drawn

    def adversary_aucs(self, method: str) -> list[float]:
        points = (point for seed in self.seeds for point in self.runs[method, seed].curve)
        return [point["adversary_auc"] for point in points if "adversary_auc" in point]

    def by_run(self, split: str) -> pd.DataFrame:
        """One row a run, indexed by method and seed; one column a metric."""
        rows = [run.metrics.get(split, {}) for run in self.runs.values()]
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
            for row in getattr(run, part)
        )

    def under(self, decoding: str) -> Self:
        """The models that have this decoding, with it in place of their own; and the humans."""
        runs = {}
        for key, run in self.runs.items():
            rows = [row for row in run.decodings if row["decoding"] == decoding]
            if decoding in self.decodings_of(key[0]) or key[0] == HUMAN:
                metrics = {split: _without_paper(own) for split, own in run.metrics.items()}
                for row in rows:
                    metrics[row["split"]] |= _numbers(row)
                items = run.items_by_decoding.get(decoding, run.items)
                runs[key] = replace(run, metrics=metrics, items=items)
        methods = tuple(dict.fromkeys(method for method, _ in runs))
        return replace(self, methods=methods, runs=runs, whole=self.whole or self)

    def decodings_of(self, method: str) -> list[str]:
        """Those that it was scored under on every seed."""
        own = [[row["decoding"] for row in self.runs[method, s].decodings] for s in self.seeds]
        return [name for name in dict.fromkeys(own[0]) if all(name in names for names in own)]

    @cached_property
    def validation_scores(self) -> "pd.Series[float]":
        """The objective by method and decoding, in the mean over seeds. Higher is better here."""
        scores = {
            (m, name): [
                self.runs[m, s].under(name, "validation").get(self.objective) for s in self.seeds
            ]
            for m in self.models
            for name in self.decodings_of(m)
        }
        means = pd.DataFrame(scores, dtype=float).mean().rename_axis(["method", "decoding"])
        return self.metric(self.objective).direction * means

    @cached_property
    def common_decoding(self) -> str:
        """Of the decodings that every captioner has, the best on validation. Others have none."""
        if not self.kind.has_images:
            return ""
        by_decoding = self.validation_scores.fillna(0).groupby("decoding", sort=False)
        shared = by_decoding.mean()[by_decoding.size() == len(self.models)]
        if shared.empty:
            raise UserError("the models were scored under different decodings; run `dvc repro`")
        return str(shared.idxmax())

    @cached_property
    def alike(self) -> Self:
        """With every captioner decoded in the same way. Responses stay as a user gets them."""
        return self.under(self.common_decoding) if self.common_decoding else self

    def decoding_words(self, decoding: str) -> str:
        if not decoding:
            return "sampling at temperature 1"
        how = self.decoded_by.get(decoding)
        return names.decoding_words(how) if how else f"the decoding '{decoding}'"

    def own_words(self, method: str, short: bool = False) -> str:
        """The decoding that is stored with it, which may differ by seed."""
        own = dict.fromkeys(self.runs[method, seed].decoding for seed in self.seeds)
        return " or ".join(map(self.decoding_label if short else self.decoding_words, own))

    def decoding_label(self, decoding: str) -> str:
        """In a few words, unless they would fit another decoding too."""
        labels = {name: names.decoding_label(how) for name, how in self.decoded_by.items() if how}
        label = labels.get(decoding, "")
        return label if [*labels.values()].count(label) == 1 else decoding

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
        keys = [*dict.fromkeys([*self.headline, *self.own])]
        table = self.by_run("validation").reindex(columns=keys)
        return {
            method: {
                f"val_{metric}": _rounded(values.mean(skipna=False), 4)
                for metric, values in table.xs(method).items()
            }
            for method in self.methods
        }

    def curves(self) -> pd.DataFrame:
        """Validation curves as (metric, method, seed, step, value).

        An adversarial method's rounds are numbered on from the epoch that it starts from.
        """
        points = self.rows("curve").query("method != 'mle_best'").copy()
        starts = {
            method: round(fmean(self.runs[method, seed].start_epoch for seed in self.seeds))
            for method in self.methods
        }
        points["step"] += points.method.map(starts).where(points.phase == "adversarial", 0)
        tidy = points.drop(columns="phase").melt(["method", "seed", "step"], var_name="metric")
        return tidy.dropna()[["metric", "method", "seed", "step", "value"]]


def _without_paper(scores: dict[str, Any]) -> dict[str, Any]:
    """The discriminators score each model's own decoding alone."""
    return {name: value for name, value in scores.items() if not name.endswith("_paper")}


def _numbers(row: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if not isinstance(value, str)}


def _rounded(value: Any, digits: int = 6) -> float | None:
    return None if pd.isna(value) else round(float(value), digits)
