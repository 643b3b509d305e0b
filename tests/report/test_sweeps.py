"""The report of a sweep, and the files for a paper."""

import re
import shutil

import numpy as np
import pytest

from rankgan.report.figures import catalogue, details, key_figure
from rankgan.report.pages.cells import table
from rankgan.report.pages.latex import as_latex
from rankgan.report.verdicts.findings import Findings
from tests import planted
from tests.helpers import shell


def swept(leads, **more):
    """By (gamma, lr), each seed's lead on validation data. On the test split it is the opposite."""
    names = {f"s_adversarial_lr-{lr}_gamma-{gamma}": (gamma, lr) for gamma, lr in leads}
    runs = {
        name: [{"lead": -lead, "validation": {"lead": lead}} for lead in leads[point]]
        for name, point in names.items()
    }
    results = planted.text(seeds=3, **runs, **more)
    for (name, _), run in results.runs.items():
        if name in names:
            gamma, lr = names[name]
            own = {"gamma": float(gamma), "references": 1}
            run.settings = {"methods.rankgan": own, "adversarial": {"lr": lr}}
    return Findings(results)


@pytest.mark.parametrize(
    ("best", "detail"),
    [([0.1, 0.11, 0.12], "lead over each of the others is clear"), ([0.3, 0, -0.1], "too wide")],
)
def test_the_best_is_picked_on_validation_and_set_against_the_seeds_spread(best, detail):
    found = swept({(1, 1): [0, 0.001, 0], (8, 1): best, (32, 1): [0.01, 0, 0]})
    answer = "Of the 3 RankGAN runs, RankGAN (gamma 8) is best on validation data."
    assert detail in dict(found.statements())[answer]
    assert f"BLEU-2, {0.5 + np.mean(best):.3f}" in found.sweeps[0].outcome.detail


def test_a_collapsed_run_is_not_picked():
    found = swept({(1, 1): [0] * 3, (8, 1): [0.2] * 3})
    found.results.runs["s_adversarial_lr-1_gamma-8", 1].metrics["validation"]["collapsed"] = 1
    assert "RankGAN (gamma 1) is best" in found.sweeps[0].outcome.answer


def test_each_swept_setting_has_a_figure_with_a_line_for_each_value_of_the_others():
    leads = {(g, lr): [g / 100, g / 100 + lr / 10, 0] for g in (8, 1) for lr in (1, 2)}
    (sweep,) = swept(leads).sweeps
    assert [*catalogue.sweep_files(sweep).values()] == ["gamma", "adversarial.lr"]
    bleu = details.by_setting.__wrapped__(sweep, "gamma").axes[0]
    for lr, bars in zip((1, 2), bleu.containers, strict=True):
        seeds = 0.5 + np.array([leads[1, lr], leads[8, lr]])
        assert bars.get_label() == f"adversarial.lr {lr}"
        assert np.allclose(bars.lines[0].get_xydata(), np.c_[[1, 8], seeds.mean(1)])
        heights = [np.ptp(bar[:, 1]) for bar in bars.lines[2][0].get_segments()]
        assert np.allclose(heights, 2 * seeds.std(1, ddof=1))


def test_the_key_figures_marks_differ_without_colour_and_a_pile_gets_a_close_up():
    found = Findings(planted.text(**{f"m{n}": {"lead": n / 2000} for n in range(1, 13)}))
    draw = key_figure.quality_diversity.__wrapped__
    whole, near = draw(found.results, found.choice, "bleu_2").axes
    named = {found.results.name(method) for method in found.results.methods}
    marks = [line for line in whole.lines if line.get_label() in named]
    assert len({(mark.get_marker(), mark.get_fillstyle()) for mark in marks}) == 15
    low, high = near.get_ylim()
    assert low < 0.5 < 0.506 < high < low + np.ptp(whole.get_ylim()) / 20


def test_a_legend_of_long_names_is_not_cut():
    found = swept({(g, lr): [g * lr / 100] * 3 for g in (1, 8) for lr in (1, 3.00000000001)})
    figure = key_figure.quality_diversity.__wrapped__(found.results, found.choice, "bleu_2")
    assert figure.legends[0].get_window_extent().width < figure.bbox.width


def test_a_pdf_is_the_same_every_time_and_has_no_bitmap_font():
    (sweep,) = swept({(1, 1): [0] * 3, (8, 1): [0.2] * 3}).sweeps
    pdf = details.by_setting(sweep, "gamma").pdf
    assert pdf == details.by_setting(sweep, "gamma").pdf and b"/Type3" not in pdf


@pytest.mark.skipif(not all(map(shutil.which, ("pdflatex", "pdftotext"))), reason="needs LaTeX")
def test_users_text_stays_text_in_latex(tmp_path):
    text = r"[1] *a* \input{x} 5% $b$ & #c <d> | e--f"
    cells = table(["Model", "Score"], [["a_b^c~", "1 ± 2"], [text, "3"]])
    (tmp_path / "table.tex").write_text(as_latex(cells))
    (tmp_path / "p.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    shell(tmp_path, "pdflatex", "-interaction=nonstopmode", "p.tex")
    shown = shell(tmp_path, "pdftotext", "-layout", "p.pdf", "-")
    assert text.replace(" ", "") in re.sub(r"\s", "", shown)
