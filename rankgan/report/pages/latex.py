"""A report's table as a booktabs `tabular`, for a paper to `\\input`."""

from string import ascii_lowercase

from rankgan.core.console import printable
from rankgan.report.pages.cells import Cell, Table
from rankgan.report.verdicts.flaws import FLAWS

_COMMANDS = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # After a row's end, LaTeX would take these for its arguments.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "\xa0": "~",
    "\N{PLUS-MINUS SIGN}": r"$\pm$",
    "\N{UPWARDS ARROW}": r"$\uparrow$",
    "\N{DOWNWARDS ARROW}": r"$\downarrow$",
    **dict.fromkeys("\r\n", " "),
}


def latex_text(text: str) -> str:
    escaped = printable(text).translate(str.maketrans(_COMMANDS))
    return escaped.replace("--", "-{}-{}")  # or they would join into a dash


def as_latex(table: Table) -> str:
    """A note on a model is a lettered footnote."""
    notes = dict.fromkeys(own.note for row in table.rows for own in row if own.note)
    marks = {note: f"$^{letter}$" for note, letter in zip(notes, ascii_lowercase, strict=False)}

    def cell(own: Cell) -> str:
        text = latex_text(own.text)
        text = rf"\textbf{{{text}}}" if own.style == "best" else text
        return text + marks.get(own.note, "")

    header, *rows = (" & ".join(map(cell, row)) + r" \\" for row in (table.header, *table.rows))
    footnotes = (
        rf"\multicolumn{{{len(table.header)}}}{{l}}"
        rf"{{\footnotesize {mark} {latex_text(FLAWS.get(note, note))}}} \\"
        for note, mark in marks.items()
    )
    lines = [
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule", *footnotes),
        r"\end{tabular}%",
    ]
    return "".join(f"{line}\n" for line in lines)
