"""Which files a report has. DVC must know them before the scores exist, so params.yaml decides."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from rankgan.core.config.overrides import leaves
from rankgan.core.config.params import Params
from rankgan.core.config.runs import RunSettings
from rankgan.core.files import json_text, read_json, replace_text
from rankgan.core.kinds import KINDS
from rankgan.core.layout import PAGE_FILE, WORK
from rankgan.methods.registry import Methods
from rankgan.report.stored import ABOUT_FILE, read_about

# What releases wrote that kept no list of their files.
_EARLIER = (
    r"picture-\d+\.jpg|(word_use|learning_curves|cluster_diversity|quality_diversity_\w+)\.svg"
)
_EARLIER_SWEEPS = r"sweep_[\w-]+\.(svg|pdf|tex)|(word_use|quality_diversity_\w+)\.pdf"


def cached_files(params: Params, experiment: str, runs: RunSettings) -> list[str]:
    """Those that DVC's cache keeps and git does not, since they are large or show the data."""
    kind = KINDS[params.kind(experiment)]
    figures = [Path(kind.key_figure).stem, "learning_curves"]
    if kind.has_images:
        figures += ["cluster_diversity", "word_use"]
    elif (judge := params.merged(experiment, "evaluate.text.judge")).get("model"):
        figures += ["quality_diversity_bleu_2"]
        figures += ["quality_diversity_mauve"] if judge.get("mauve") else []
    tables = ["table"]
    for method, keys in _varied(params, experiment, runs).items():
        tables.append(sweep_name(method))
        figures += [sweep_name(method, key) for key in keys]
    sheets = ["runs", "table", "decodings" if kind.has_images else "sweep"]
    by_suffix = {"csv": sheets, "tex": tables, "pdf": figures}
    return [PAGE_FILE, *(f"{name}.{s}" for s, names in by_suffix.items() for name in names)]


def sweep_name(method: str, key: str = "") -> str:
    """Of a method's table, or of its figure for one setting."""
    return re.sub(r"[^\w-]", "_", f"sweep_{method}_{key}" if key else f"sweep_{method}")


def written_in(folder: Path) -> set[str]:
    """The names that rankgan has written there. Any other file is the user's, and stays."""
    about = read_about(folder) if (folder / ABOUT_FILE).exists() else {"files": []}
    earlier = _EARLIER if "files" in about else f"{_EARLIER}|{_EARLIER_SWEEPS}"
    names = {file.name for file in folder.glob("*") if re.fullmatch(earlier, file.name)}
    # After `git checkout`, about.json is another commit's and the ignored files are not.
    here = read_json(_log(folder)) if _log(folder).exists() else []
    return names | {Path(name).name for name in (*about.get("files", ()), *here)} - {"", ".."}


def note_written(folder: Path, names: Iterable[str]) -> None:
    replace_text(_log(folder), json_text([*names]))


def _log(folder: Path) -> Path:
    return WORK / folder / "written.json"


def _varied(params: Params, experiment: str, runs: RunSettings) -> dict[str, list[str]]:
    """By method, the settings that its runs do not all set alike."""
    methods, families = Methods(params, experiment), defaultdict(list)
    for run in runs.trained:
        fixed, point = params.variant(experiment, run)
        own = leaves(fixed.values) | leaves(point.values)
        families[methods.name_of(run)].append({k: v for k, v in own.items() if k != "method"})
    varied = {}
    for method, (first, *others) in families.items():
        keys = dict.fromkeys(key for own in (first, *others) for key in own)
        # A run that does not set a key has `...` for it, since null is a value.
        if differing := [
            k for k in keys if any(o.get(k, ...) != first.get(k, ...) for o in others)
        ]:
            varied[method] = differing
    return varied
