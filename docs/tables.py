"""Rewrites the manual's marked tables from the publications, the commands and the settings.

A page marks a table with `<!-- table: NAME -->` and `<!-- end -->`. `make docs` runs this file.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer

from rankgan.core.files import read_json, write_text
from rankgan.core.kinds import KINDS
from rankgan.project.defaults import shared_values
from rankgan.publishing import publication
from rankgan.report.statistics.temperature_curves import Axes, lead
from stages.__main__ import app

ROOT = Path(__file__).resolve().parents[1]
PUBLISHED = ROOT / "reports/published"
BLOCK = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

# Each metric's heading, and the digits that it is shown to.
COLUMNS = {
    "oracle_nll": ("Oracle NLL", 2),
    "heldout_nll": ("Held-out NLL", 2),
    "bleu_2": ("BLEU-2", 2),
    "self_bleu_2": ("Self-BLEU-2", 2),
    "lm_nll": ("`lm_nll`", 2),
    "mauve": ("MAUVE", 2),
    "bits_per_byte": ("Bits per byte", 3),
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
    known = [value for value in (row[metric], row[f"{metric}_std"]) if value is not None]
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
    columns = {
        "Oracle NLL": ("oracle", "oracle_nll"),
        "Held-out NLL": ("oracle", "heldout_nll"),
        "Poems BLEU-2": ("poems", "bleu_2"),
        "Shakespeare BLEU-2": ("shakespeare", "bleu_2"),
        "COCO BLEU-2": ("coco_text", "bleu_2"),
    }
    methods = ("mle", "seqgan", "rankgan", "rankgan_authors", "constant_reward", "shuffled_reward")
    rows = (
        [f"`{method}`", *(cell(scores(name)[method], key) for name, key in columns.values())]
        for method in methods
    )
    return table(["Model", *columns], rows)


def pretrained_captioner() -> str:
    name = "flickr8k_pretrained"
    alike = scores(name)
    rows = {f"`{m}`": alike[m] for m in ("human", "untrained", "mle")}
    rows["`mle` with `--distinct`"] = scores(name, "distinct")["mle"]
    head = ["Model", *(COLUMNS[metric][0] for metric in CAPTIONS)]
    return table(head, ([label, *(cell(row, m) for m in CAPTIONS)] for label, row in rows.items()))


def sure_ranker() -> str:
    found = publication.open_publication(PUBLISHED / "coco_text_ranker")
    qualities, rows = ("lm_nll", "bleu_2", "mauve"), []
    axes = [Axes(quality, "self_bleu_2") for quality in qualities]
    for method in ("rankgan_filter", "rankgan", "shuffled_reward"):
        for temperature in (1.0, 0.9, 0.8):
            leads = (lead(found, method, own, temperature=temperature) for own in axes)
            cells = (f"{each.mean:+.3f} ± {each.margin:.3f}" for each in leads)
            rows.append([f"`{method}`", f"{temperature:g}", *cells])
    return table(["Model", "Temperature", *(COLUMNS[q][0] for q in qualities)], rows)


def publications() -> str:
    rows = []
    for file in sorted(PUBLISHED.glob("*/record.json")):
        name, record = file.parent.name, read_json(file)
        link = f"[`{name}`](../reports/published/{name}/README.md)"
        machine = record["hardware"][0]
        processor = re.sub(r"\(R\)| Processor.*", "", machine["processor"])
        cells = (len(record["seeds"]), record["commit"][:7], processor, machine["threads"])
        rows.append([link, *map(str, cells)])
    return table(["Report", "Seeds", "Commit", "Processor", "Threads"], rows)


def benchmarks() -> str:
    jobs = {
        "sample": "10,000 sentences from an LSTM of width 32, with 5,000 words",
        "reward": "16 rollouts of 64 sentences of 20 words, under 1,720 filters",
        "transformer_reward": "The same, with two layers of width 128",
        "hub_reward": "4 rollouts of 8 sentences by distilgpt2's network",
        "cal_reward": "16 rollouts of 64 captions at width 512",
        "mle": "An epoch of the oracle's size",
        "mle_captions": "An epoch of Flickr8k's size",
        "adversary": "30 updates of the 1,720-filter ranker",
        "round": "A round of `paper_oracle`'s RankGAN",
        "evaluate": "That stage, on 27,000 lines",
        "bleu": "10,000 samples against 5,000 references",
        "cider": "Ten batches of 128 captions",
        "features": "64 JPEG files through ResNet-50",
    }
    measured = read_json(ROOT / "benchmarks/results/cpu.json")["benchmarks"]
    rows = []
    for name, job in jobs.items():
        figures = (measured[name][key] for key in ("seconds", "speedup", "peak_mb"))
        rounded = (f"{float(f'{figure:.3g}'):,g}" for figure in figures)
        rows.append([f"`{name}`", job, measured[name]["baseline"], *rounded])
    return table(["Name", "Job", "Baseline", "Seconds", "Speedup", "Peak MB"], rows)


def command_rows(command: Any, words: Sequence[str] = ()) -> Iterator[list[str]]:
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_rows(inner, [*words, name])
    if command.hidden or hasattr(command, "commands"):
        return
    usage, options = list(words), []
    for param in command.params:
        if param.param_type_name == "option":
            options += [*param.opts, *param.secondary_opts]
        else:
            argument = (param.metavar or param.name.upper()) + ("..." if param.nargs < 0 else "")
            usage.append(argument if param.required else f"[{argument}]")
    summary = " ".join(command.help.split("\n\n")[0].split())
    yield [f"`{' '.join(usage)}`", summary, " ".join(f"`{option}`" for option in options)]


def commands() -> str:
    return table(["Command", "Does", "Options"], command_rows(typer.main.get_command(app)))


def keys(block: dict[str, Any]) -> str:
    """Each key with its default. A block inside shows only its keys, and a long list nothing."""
    shown = []
    for key, value in block.items():
        if isinstance(value, dict) and value:
            shown.append(f"`{key}.{{{','.join(value)}}}`")
        elif len(default := json.dumps(value).replace('"', "")) < 20:
            shown.append(f"`{key}={default}`" if default else f"`{key}`")
        else:
            shown.append(f"`{key}`")
    return " ".join(shown)


def settings() -> str:
    rows = []
    for section, block in shared_values(None, {}).items():
        if section in ("methods", "evaluate"):
            rows += [[f"`{section}.{name}`", keys(inner)] for name, inner in block.items()]
        else:
            rows.append([f"`{section}`", keys(block)])
    return table(["Section", "Keys and defaults"], rows)


TABLES: dict[str, Callable[[], str]] = {
    "headline_text": lambda: results(ORACLE, oracle="mle seqgan rankgan shuffled_reward"),
    "text": text_results,
    "gamma": lambda: results(
        ("bleu_2", "self_bleu_2", "heldout_nll"),
        shakespeare_gamma="mle sweep_gamma-1 sweep_gamma-4 sweep_gamma-32 shuffled_reward",
    ),
    "authors_schedule": lambda: results(
        ORACLE, oracle_full="mle mle_best pg_bleu seqgan rankgan rankgan_authors constant_reward"
    ),
    "oracle_long": lambda: results(ORACLE, oracle_long="mle rankgan constant_reward"),
    "later_methods": lambda: results(
        ORACLE,
        oracle_tuned="mle maligan cot rankgan_ngrams_kl rankgan_ngrams_filter",
        oracle_relgan="mle relgan",
        oracle_leakgan="mle leakgan",
    ),
    "coco_text": lambda: results(
        ("lm_nll", "mauve", "self_bleu_2"),
        coco_text="human mle seqgan rankgan cot rankgan_pretrained rankgan_filter",
    ),
    "sure_ranker": sure_ranker,
    "news": lambda: results(
        ("bits_per_byte",),
        news_lstm="mle_best",
        news_transformer="mle_best",
        news_hub="mle_best",
        news_pretrained="mle_best",
    ),
    "flickr8k": lambda: results(CAPTIONS, flickr8k="human mle ggan cal shuffled_reward"),
    "flickr8k_best": lambda: results(
        CAPTIONS,
        flickr8k_best="mle scst cal_cider_light cal_cider cal_cider_heavy cal shuffled_reward",
    ),
    "flickr8k_pretrained": pretrained_captioner,
    "flickr8k_pretrained_cal": lambda: results(
        CAPTIONS, flickr8k_pretrained_cal="mle scst cal_cider"
    ),
    "publications": publications,
    "benchmarks": benchmarks,
    "commands": commands,
    "settings": settings,
}


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def refreshed(text: str) -> str:
    """A page's text, with each marked table as it should be now."""
    return BLOCK.sub(lambda block: f"{block[1]}{TABLES[block[2]]()}{block[3]}", text)


if __name__ == "__main__":
    for page in pages():
        write_text(page, refreshed(page.read_text(encoding="utf-8")))
