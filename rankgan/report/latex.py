"""A report's table as a booktabs `tabular`, for a paper to `\\input`."""

from rankgan.core.console import printable
from rankgan.report.tables import Cell, Table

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
    def cell(own: Cell) -> str:
        text = latex_text(own.text)
        text = rf"\textbf{{{text}}}" if own.style == "best" else text
        return f"{text} ({latex_text(own.note)})" if own.note else text

    header, *rows = (" & ".join(map(cell, row)) + r" \\" for row in (table.header, *table.rows))
    lines = [
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}%",
    ]
    return "".join(f"{line}\n" for line in lines)
