"""Which figures a report has. `outputs.cached_files` must foresee each."""

from rankgan.report.figures import details
from rankgan.report.figures.drawing import Drawn
from rankgan.report.figures.key_figure import by_decoding, quality_diversity
from rankgan.report.outputs import sweep_name
from rankgan.report.statistics.results import Results
from rankgan.report.verdicts.findings import Findings
from rankgan.report.verdicts.sweeps import Sweep


def draw_all(found: Findings, words: bool) -> dict[str, Drawn]:
    """By file. `words` allows the one that shows the user's words."""
    results, choice = found.results, found.choice
    if results.kind.has_references:
        drawn = {results.kind.key_figure: by_decoding(results, choice)}
    else:
        drawn = {results.kind.key_figure: quality_diversity(results, choice, results.key_scores[0])}
        for key in other_qualities(results):
            drawn[f"quality_diversity_{key}.svg"] = quality_diversity(results, choice, key)
    if results.kind.has_images:
        drawn["cluster_diversity.svg"] = details.cluster_diversity(results)
        drawn |= {"word_use.svg": details.word_use(results)} if words else {}
    for sweep in found.sweeps:
        drawn |= {name: details.by_setting(sweep, key) for name, key in sweep_files(sweep).items()}
    return drawn | {"learning_curves.svg": details.learning_curves(results)}


def sweep_files(sweep: Sweep) -> dict[str, str]:
    """A figure for each setting in which some runs differ, and in no other."""
    keys = (key for key in sweep.keys if sweep.lines(key) and not sweep.scores.empty)
    return {f"{sweep_name(sweep.method, key)}.svg": key for key in keys}


def other_qualities(results: Results) -> list[str]:
    """The measures that a language model displaced from the key figure, or added."""
    displaced = results.key_scores[0] == "lm_nll"
    return [key for key in ("bleu_2", "mauve") if displaced and results.measured(key)]
