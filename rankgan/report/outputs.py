"""Which files a report has. DVC must know them before the scores exist, so params.yaml decides."""

import re
from collections import defaultdict
from pathlib import Path

from rankgan.core.config.overrides import leaves
from rankgan.core.config.params import Params
from rankgan.core.config.runs import RunSettings
from rankgan.core.kinds import KINDS
from rankgan.core.layout import PAGE_FILE
from rankgan.methods.registry import Methods


def cached_files(params: Params, experiment: str, runs: RunSettings) -> list[str]:
    """Those that DVC's cache keeps and git does not, since they are large or show the data."""
    kind = KINDS[params.kind(experiment)]
    figures = [Path(kind.key_figure).stem, "learning_curves"]
    if kind.has_images:
        figures += ["cluster_diversity", "word_use"]
    judge = params.merged(experiment, f"{kind.evaluation}.judge")
    if kind.is_free_text and judge.get("model"):
        figures += ["quality_diversity_bleu_2"]
        figures += ["quality_diversity_mauve"] if judge.get("mauve") else []
    tables = ["table"]
    for method, keys in _varied(params, experiment, runs).items():
        tables.append(sweep_name(method))
        figures += [sweep_name(method, key) for key in keys]
    sheets = ["runs", "table", "decodings" if kind.has_references else "sweep"]
    by_suffix = {"csv": sheets, "tex": tables, "pdf": figures}
    return [PAGE_FILE, *(f"{name}.{s}" for s, names in by_suffix.items() for name in names)]


def sweep_name(method: str, key: str = "") -> str:
    """Of a method's table, or of its figure for one setting."""
    return re.sub(r"[^\w-]", "_", f"sweep_{method}_{key}" if key else f"sweep_{method}")


def _varied(params: Params, experiment: str, runs: RunSettings) -> dict[str, list[str]]:
    """By method, the settings that its runs do not all set alike."""
    methods, families = Methods(params, experiment), defaultdict(list)
    for run in runs.trained:
        fixed, point = params.variant(experiment, run)
        own = leaves(fixed.values) | leaves(point.values)
        families[methods.name_of(run)].append({k: v for k, v in own.items() if k != "method"})
    varied = {}
    for method, (first, *rest) in families.items():
        keys = dict.fromkeys(key for own in (first, *rest) for key in own)
        # A run that does not set a key has `...` for it, since null is a value.
        varied[method] = [k for k in keys if any(o.get(k, ...) != first.get(k, ...) for o in rest)]
    return {method: keys for method, keys in varied.items() if keys}
