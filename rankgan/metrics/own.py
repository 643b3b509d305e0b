"""The metrics that a project names under `evaluate.metrics`. Nothing here runs their code."""

from rankgan.core.config.params import Params, check_name
from rankgan.core.errors import UserError
from rankgan.core.layout import Layout
from rankgan.metrics.monitored.own_metric import SECTION as SECTION
from rankgan.metrics.monitored.own_metric import OwnMetric as OwnMetric
from rankgan.metrics.registry import HIGHER, LOWER, METRICS, NEITHER, Metric

# Besides the table's, the keys and columns that stand beside a metric in the files.
_TAKEN = (
    *("bleu_1", "distinct_1", "distinct_2", "empty", "collapsed", "duplicates"),
    *("method", "seed", "seeds", "split", "temperature", "decoding"),
)


def described(name: str, own: OwnMetric) -> Metric:
    direction = {"higher": HIGHER, "lower": LOWER, "neither": NEITHER}[own.better]
    return Metric(name, name, direction, f"This project's own metric, from {own.module.name}")


def own_metrics(params: Params, experiment: str) -> dict[str, OwnMetric]:
    """A null in an experiment's block turns a shared one off."""
    found, paths = {}, Layout(experiment)
    for key, block in params.merged(experiment, SECTION).items():
        if block is None:
            continue
        check_name(name := str(key), "a metric")
        suffixed = name.endswith(("_std", "_paper")) or name.startswith("names_")
        if name in METRICS or name in _TAKEN or suffixed:
            raise UserError(f"{SECTION}.{name}: rankgan's own scores use that name; choose another")
        found[name] = params.settings(OwnMetric, params.blocks(experiment, f"{SECTION}.{name}"))
        for path in found[name].deps:
            if paths.scores("", "").resolve().is_relative_to(path.resolve()):
                raise UserError(f"{SECTION}.{name}.deps: '{path}' would hold its own scores")
    return found
