"""Rewrites the manual's marked tables from the publications and the benchmarks.

A page marks a table with `<!-- table: NAME -->` and `<!-- end -->`. `make docs` runs this file.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas

from rankgan.core.files import read_json, write_text
from rankgan.core.kinds import KINDS
from rankgan.publishing import publication
from rankgan.report.statistics.decodings import Way, by_seed, lead_at_equal_variety
from rankgan.report.statistics.results import Results
from rankgan.report.statistics.temperature_curves import Axes, lead

ROOT = Path(__file__).resolve().parents[1]
PUBLISHED = ROOT / "reports/published"
BLOCK = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

# Each metric's heading, and the digits that it is shown to.
COLUMNS = {
    "oracle_nll": ("Oracle NLL", 2),
    "heldout_nll": ("Held-out NLL", 2),
    "bleu_2": ("BLEU-2", 2),
    "lm_nll": ("`lm_nll`", 2),
    "mauve": ("MAUVE", 2),
    "cider": ("CIDEr", 3),
    "judge_recall_1": ("Judge's recall at 1", 1),
    "vendi": ("Vendi score", 0),
}
ORACLE = ("oracle_nll", "heldout_nll")
CAPTIONS = ("cider", "judge_recall_1", "vendi")


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *others = (f"| {' | '.join(row)} |\n" for row in (head, *rows))
    return first + "|---" * len(head) + "|\n" + "".join(others)


def scores(experiment: str, decoding: str = "") -> Any:
    """Test scores by method, in the form of the metrics file."""
    folder = PUBLISHED / experiment
    if not KINDS[read_json(folder / "record.json")["kind"]].has_references:
        return read_json(folder / "metrics.json")
    # That file decodes each captioner in its own way, and the verdict all alike.
    results = publication.open_publication(folder)
    runs = (results.under(decoding) if decoding else results.alike).test.groupby("method")
    return runs.mean().join(runs.std().add_suffix("_std")).to_dict("index")


def cell(row: dict[str, float | None], metric: str) -> str:
    """The mean, with the deviation if there are several seeds."""
    known = [value for value in (row[metric], row[f"{metric}_std"]) if pandas.notna(value)]
    return " ± ".join(f"{value:.{COLUMNS[metric][1]}f}" for value in known) or "Not known"


def results(metrics: Sequence[str], **methods: str) -> str:
    """A row for each method of each experiment. The experiment is named if there are several."""
    head = ["Experiment", "Model", *(COLUMNS[metric][0] for metric in metrics)]
    rows = []
    for experiment, names in methods.items():
        found = scores(experiment)
        for name in names.split():
            cells = [cell(found[name], metric) for metric in metrics]
            rows.append([f"`{experiment}`", f"`{name}`", *cells])
    start = 0 if len(methods) > 1 else 1
    return table(head[start:], (row[start:] for row in rows))


def text_results() -> str:
    columns = {"Poems": "poems", "Shakespeare": "shakespeare", "COCO": "coco_text"}
    methods = ("mle", "seqgan", "rankgan", "rankgan_authors", "constant_reward", "shuffled_reward")
    rows = (
        [f"`{method}`", *(cell(scores(name)[method], "bleu_2") for name in columns.values())]
        for method in methods
    )
    return table(["Model", *columns], rows)


def generators() -> str:
    columns = {
        "LSTM": "news_lstm",
        "Transformer": "news_transformer",
        "distilgpt2": "news_hub",
        "SmolLM2-135M": "news_pretrained",
    }
    figures = (scores(name)["mle_best"]["bits_per_byte"] for name in columns.values())
    return table(list(columns), [[f"{figure:.2f}" for figure in figures]])


def viggo() -> str:
    ways = {
        "People": ("human", ""),
        "MLE, one sample at 0.4": ("mle", "sample_at_0.4"),
        "MLE, greedy": ("mle", "greedy"),
        "MLE, likeliest of 8": ("mle", "likeliest_of_8_at_0.4"),
        "The ranker's best of the same 8": ("rankgan_self", "ranked_of_8_at_0.4"),
    }
    found = publication.open_publication(PUBLISHED / "viggo")
    rows = (
        [label, over_seeds(found, way, "wrong_facts", ".1%"), over_seeds(found, way, "cider")]
        for label, way in ways.items()
    )
    return table(["Written by", "Wrong facts", "CIDEr"], rows)


def banking() -> str:
    ways = {
        "People": ("human", ""),
        "MLE at 0.7": ("mle", "sample_at_0.7"),
        "MLE, likeliest of 8 at 0.7": ("mle", "likeliest_of_8_at_0.7"),
        "Shuffled rewards, at 1": ("rankgan_self_shuffled", "sample_at_1"),
        "Shuffled rewards, best of 8 at 0.7": ("rankgan_self_shuffled", "ranked_of_8_at_0.7"),
        "`rankgan_self` at 1": ("rankgan_self", "sample_at_1"),
        "`rankgan_self` as its file says": ("rankgan_self", ""),
    }
    found, rows = publication.open_publication(PUBLISHED / "banking"), []
    for label, way in ways.items():
        scores = over_seeds(found, way, "right_label", ".1%"), over_seeds(found, way, "distinct_3")
        gain = lead_at_equal_variety(found, label, Way(*way), "mle")
        points = f"{100 * gain.mean:+.0f} ({100 * gain.low:+.0f} to {100 * gain.high:+.0f})"
        rows.append([label, *scores, points if way[0].startswith("rankgan") else ""])
    return table(["Written by", "Right label", "Distinct phrases", "Lead in points"], rows)


def captioners() -> str:
    ways = {
        "People": ("", "human", ""),
        "Untrained, greedy": ("", "untrained", "greedy"),
        "MLE, greedy": ("", "mle", "greedy"),
        "With guidance": ("", "mle", "guided"),
        "The ranker's best of 8": ("", "rankgan_self", "ranked"),
        "With both": ("", "rankgan_self", "ranked_guided"),
        "MLE, beam of 3, as stored": ("", "mle", "beam"),
        "With `--distinct`": ("", "mle", "distinct"),
        "500M untrained, greedy": ("_500m", "untrained", "greedy"),
        "500M MLE, greedy": ("_500m", "mle", "greedy"),
    }
    opened, rows = cache(publication.open_publication), []
    for label, (size, method, decoding) in ways.items():
        found, way = opened(PUBLISHED / f"flickr8k_pretrained{size}"), (method, decoding)
        forms = {"cider": ".3f", "judge_recall_1": ".1f"}
        rows.append([label, *(over_seeds(found, way, *each) for each in forms.items())])
    return table(["Written by", *(COLUMNS[metric][0] for metric in forms)], rows)


def over_seeds(found: Results, way: tuple[str, str], metric: str, form: str = ".2f") -> str:
    values = by_seed(found, Way(*way), metric)
    spread = f" ± {values.std(ddof=1):{form}}" if len(values) > 1 else ""
    return f"{values.mean():{form}}{spread}"


def leads_over_cooled(experiment: str, *methods: str) -> str:
    found = publication.open_publication(PUBLISHED / experiment)
    qualities, rows = ("lm_nll", "bleu_2", "mauve"), []
    axes = [Axes(quality, "self_bleu_2") for quality in qualities]
    for method in methods:
        leads = (lead(found, method, own, temperature=1.0) for own in axes)
        rows.append([f"`{method}`", *(f"{each.mean:+.3f} ± {each.margin:.3f}" for each in leads)])
    return table(["Model", *(COLUMNS[quality][0] for quality in qualities)], rows)


def publications() -> str:
    links: dict[int, list[str]] = defaultdict(list)
    for file in sorted(PUBLISHED.glob("*/record.json")):
        name, record = file.parent.name, read_json(file)
        link = f"[`{name}`](../reports/published/{name}/README.md)"
        parts = (record, *record.get("added", ()))
        commits = dict.fromkeys((made["commit"] or "")[:7] or "no one commit" for made in parts)
        links[len(record["seeds"])].append(f"{link} ({', '.join(commits)})")
    rows = ([str(seeds), ", ".join(links[seeds])] for seeds in sorted(links, reverse=True))
    return table(["Seeds", "Reports, with their commits"], rows)


def benchmarks() -> str:
    jobs = {
        "sample": "10,000 sentences from an LSTM of width 32, with 5,000 words",
        "reward": "16 rollouts of 64 sentences of 20 words, under 1,720 filters",
        "hub_reward": "4 rollouts of 8 sentences by distilgpt2's network",
        "cal_reward": "16 rollouts of 64 captions at width 512",
        "mle": "An epoch of the oracle's size",
        "adversary": "30 updates of the 1,720-filter ranker",
        "round": "A round of `paper_oracle`'s RankGAN",
        "bleu": "10,000 samples against 5,000 references",
    }
    measured = read_json(ROOT / "benchmarks/results/cpu.json")["benchmarks"]
    rows = []
    for name, job in jobs.items():
        figures = (measured[name][key] for key in ("seconds", "speedup"))
        rounded = (f"{float(f'{figure:.3g}'):,g}" for figure in figures)
        rows.append([f"`{name}`", job, measured[name]["baseline"], *rounded])
    return table(["Name", "Job", "Baseline", "Seconds", "Speedup"], rows)


TABLES: dict[str, Callable[[], str]] = {
    "oracle": lambda: results(
        ORACLE, oracle_full="mle mle_best seqgan rankgan rankgan_authors constant_reward"
    ),
    "oracle_eq1": lambda: results(ORACLE, oracle_eq1="mle rankgan shuffled_reward"),
    "text": text_results,
    "later_methods": lambda: results(
        ORACLE,
        oracle_tuned="mle maligan cot",
        oracle_relgan="mle relgan",
        oracle_leakgan="mle leakgan",
    ),
    "sure_ranker": lambda: leads_over_cooled(
        "coco_text_ranker", "rankgan_filter", "rankgan", "shuffled_reward"
    ),
    "generators": generators,
    "viggo": viggo,
    "banking": banking,
    "news": lambda: leads_over_cooled("news_pretrained", "rankgan_self"),
    "flickr8k_paper": lambda: results(
        CAPTIONS, flickr8k_paper="human mle ggan cal shuffled_reward"
    ),
    "flickr8k_best": lambda: results(
        CAPTIONS,
        flickr8k_best="mle scst cal_cider_light cal_cider cal_cider_heavy cal shuffled_reward",
    ),
    "flickr8k_pretrained": captioners,
    "publications": publications,
    "benchmarks": benchmarks,
}


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def refreshed(text: str) -> str:
    """A page's text, with each marked table as it should be now."""
    return BLOCK.sub(lambda block: f"{block[1]}{TABLES[block[2]]()}{block[3]}", text)


if __name__ == "__main__":
    for page in pages():
        write_text(page, refreshed(page.read_text(encoding="utf-8")))
