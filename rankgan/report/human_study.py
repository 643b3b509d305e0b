"""Human studies: blind sheets to hand out, and the tally of those that come back."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd

from rankgan.core.errors import UserError
from rankgan.core.files import (
    atomic,
    check_format,
    digest,
    read_json,
    read_text,
    write_json,
    write_text,
)
from rankgan.core.randomness import Key
from rankgan.report.pages.sheets import write_sheet
from rankgan.report.statistics.differences import t_interval

MAX_SHEET_MB = 16
_ANSWERS = {
    "grade": {str(grade): float(grade) for grade in range(1, 11)},
    "choice": {"a": 1.0, "b": 0.0, "tie": 0.5},
}


def export(
    folder: Path,
    texts: dict[str, list[str]],
    given: dict[str, list[str]],
    pairs: bool,
    count: int,
    seed: int,
) -> None:
    """Write sheet.csv for the raters, and key.json, which they must not see.

    `given` has a column for what each text was written for: its image, or its prompt.
    """
    if folder.exists():
        raise UserError(f"{folder} exists; its key may be the only way to read returned sheets")
    if pairs and len(texts) < 2:
        raise UserError("a pairwise study needs two methods or more")
    rng = (Key(seed) / "study").rng()
    chosen = rng.permutation(min(map(len, texts.values())))[:count]
    groups = list(combinations(texts, 2 if pairs else 1))
    shown = [
        (int(n), [group[i] for i in rng.permutation(len(group))])
        for n in chosen
        for group in groups
    ]
    # Item names differ between studies, so that a sheet cannot be tallied with the wrong key.
    study, answer = digest([texts, pairs, count, seed])[:4], "choice" if pairs else "grade"
    rows, key = [], {}
    for place, index in enumerate(rng.permutation(len(shown)), 1):
        (number, methods), item = shown[index], f"s{study}-{place}"
        columns = zip(("a", "b") if pairs else ("text",), methods, strict=True)
        shown_with = {column: own[number] for column, own in given.items()}
        cells = {column: texts[method][number] for column, method in columns}
        rows.append({"item": item, **shown_with, **cells, answer: ""})
        key[item] = methods
    with atomic(folder) as partial:
        partial.mkdir()
        write_text(partial / ".gitignore", "# The sheets quote your data.\n*.csv\n")
        write_sheet(partial / "sheet.csv", pd.DataFrame(rows), "utf-8-sig")  # the BOM is for Excel
        stored = {"format": "study", "version": 1, "answer": answer, "items": key}
        write_json(partial / "key.json", stored)


def tally(key_file: Path, sheets: Sequence[Path]) -> list[dict[str, Any]]:
    """Each method's mean grade, or each pair's share of wins, with a 95% t interval.

    The interval is over items, each averaged over its raters first.
    """
    key = read_json(key_file)
    check_format(key_file, key, "study", 1)
    answers = defaultdict(list)
    for sheet in sheets:
        for item, value in _read_sheet(sheet, key):
            answers[item].append(value)
    if not answers:
        raise UserError(f"the sheets hold no answers in their `{key['answer']}` column")
    groups = defaultdict(list)
    for item, values in answers.items():
        methods, mean = key["items"][item], sum(values) / len(values)
        mean = mean if methods == sorted(methods) else 1 - mean
        groups[" over ".join(sorted(methods))].append((mean, len(values)))
    rows = []
    for name, items in sorted(groups.items()):
        result = t_interval(name, [mean for mean, _ in items])
        low, high = (result.low, result.high) if len(items) > 1 else (None, None)
        counts = {"items": len(items), "answers": sum(n for _, n in items)}
        rows.append({"name": name, "mean": result.mean, "low": low, "high": high, **counts})
    return rows


def _read_sheet(path: Path, key: dict[str, Any]) -> Iterator[tuple[str, float]]:
    column, text = key["answer"], read_text(path, MAX_SHEET_MB)
    for delimiter in ",;\t":
        try:
            lines = io.StringIO(text, newline=None)
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            rows = [[cell.strip().lower() for cell in row] for row in reader]
        except csv.Error as error:
            raise UserError(f"{path}: not a CSV sheet: {error}") from None
        if header := next((row for row in rows if "item" in row and column in row), None):
            break
    else:
        raise UserError(f"{path}: no header with the columns `item` and `{column}`")
    seen = set()
    for number, row in list(enumerate(rows, 1))[rows.index(header) + 1 :]:
        cells = dict(zip(header, row, strict=False))
        item, answer = cells.get("item", ""), cells.get(column, "")
        if not answer or row == header:
            continue
        if item not in key["items"] or item in seen:
            raise UserError(
                f"{path}: row {number}: item '{item}' is not of this study, or is there twice"
            )
        value = _ANSWERS[column].get(re.sub(r"[.,]0+$", "", answer))
        if value is None:
            raise UserError(
                f"{path}: row {number}: '{answer}' is not one of {', '.join(_ANSWERS[column])}"
            )
        seen.add(item)
        yield item, value
