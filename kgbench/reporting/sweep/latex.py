"""Tables as LaTeX that compiles, whatever their text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from math import ceil

from kgbench.reporting.sweep.overview import ABSENT, MARKS
from kgbench.reporting.sweep.tables import ReportTable
from kgbench.terminal import printable

_PACKAGES = r"\usepackage{booktabs,graphicx}"
_ENCODING = r"\usepackage[T1]{fontenc}"  # without which pdfLaTeX refuses a few Latin letters, such as ą
_ACROSS = 4  # data sets that fit side by side on a page
# pdfLaTeX stops at a character that it does not know, and the other engines drop one that their font lacks.
_FALLBACK = r"""% A character that the fonts lack is printed as its code point.
\providecommand{\kgbenchchar}[2]{\ifdefined\Umathchar\iffontchar\font"#2 #1\else[U+#2]\fi
  \else\ifcsname u8:\detokenize{#1}\endcsname#1\else[U+#2]\fi\fi}"""
_IN_MATH = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega pm times uparrow downarrow"
)
_COMMANDS = {
    **{char: f"\\{char}" for char in "&%#$_{}"},
    **{char: f"{{{char}}}" for char in "[*"},  # or, at the start of a row, they are options of the line break
    **{
        char: f"$\\{name}$"
        for char, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ±×↑↓", _IN_MATH.split(), strict=True)
    },
    **{mark: rf"\textsuperscript{{{unicodedata.normalize('NFKC', mark)}}}" for mark in MARKS},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    ABSENT: r"\textendash{}",
    "†": r"\dag{}",
}


def escaped(text: str) -> str:
    spelled = "".join(map(_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub(r"([-',])(?=\1)", r"\1\\kern0pt{}", spelled)  # or two are joined into a dash or a quote


def _character(char: str) -> str:
    if char in _COMMANDS:
        return _COMMANDS[char]
    return char if ord(char) < 256 else rf"\kgbenchchar{{{char}}}{{{ord(char):04X}}}"


def latex_file(blocks: Iterable[str]) -> str:
    r"""For \input."""
    body = "\n\n".join(blocks)
    fallback = [_FALLBACK] if r"\kgbenchchar" in body else []
    return "\n".join([f"% This needs {_PACKAGES} and, with pdfLaTeX, {_ENCODING}.", *fallback, "", body, ""])


def latex_preview(file: str) -> str:
    """A whole document around that file."""
    preamble = r"\documentclass{article}", _PACKAGES, rf"\ifdefined\Umathchar\else{_ENCODING}\fi"
    return "\n".join([*preamble, r"\begin{document}", rf"\input{{{file}}}", r"\end{document}", ""])


def latex_tabular(table: ReportTable) -> str:
    header, *rows = table.cells(escaped)
    return _tabular([header], rows)


def latex_float(table: ReportTable) -> str:
    """The overview, with its caption and footnotes. Columns that do not fit across the page continue below."""
    _, *rows = table.cells(escaped, r"{{\bfseries\boldmath {}}}")
    split = [heading.rpartition(": ") for heading in table.text.columns]
    header = [[escaped(name) for name, _, _ in split], [escaped(metric) for _, _, metric in split]]
    blocks, count = [], len(split) - 1
    across = ceil(count / ceil(count / _ACROSS))  # five are three and two, not four and one
    for start in range(1, count + 1, across):
        lines = [[line[0], *line[start : start + across]] for line in (*header, *rows)]
        filled = [line for line in lines[2:] if set(line[1:]) - {"", escaped(ABSENT)}]
        shrunk = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        blocks.append(f"{shrunk}\n{_tabular(lines[:2], filled)}}}\\par\\smallskip")
    notes = "\n".join(rf"{escaped(note)}\par" for note in table.footnotes)
    top = r"\begin{table}[htbp]", rf"\caption{{{escaped(table.caption)}}}", r"\label{tab:overview}"
    bottom = r"{\footnotesize\raggedright", f"{notes}}}", r"\end{table}"
    return "\n".join([*top, r"\centering\small\medskip", *blocks, *bottom])


def _tabular(header: Sequence[Sequence[str]], rows: Sequence[Sequence[str]]) -> str:
    top, body = ([" & ".join(line) + r" \\" for line in lines] for lines in (header, rows))
    begin = rf"\begin{{tabular}}{{{'l' * len(header[0])}}}"
    return "\n".join([begin, r"\toprule", *top, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])
