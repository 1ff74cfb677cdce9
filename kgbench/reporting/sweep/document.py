"""A report's content, written as one HTML page and as Markdown, with its tables as LaTeX and CSV too."""

import base64
import io
import re
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure
from tabulate import tabulate

from kgbench.data.writing import write_table
from kgbench.files import atomic_write, write_text
from kgbench.reporting.sweep.tables import ReportTable
from kgbench.terminal import printable

PAGE, MARKDOWN, LATEX = "index.html", "README.md", "tables.tex"


class Picture(NamedTuple):
    name: str
    caption: str
    png: bytes

    @classmethod
    def of(cls, name: str, caption: str, figure: Figure) -> "Picture":
        figure.savefig(png := io.BytesIO(), format="png", dpi=110, pil_kwargs={"compress_level": 3})
        return cls(re.sub(r"\W+", "-", name), caption, png.getvalue())


@dataclass
class Part:
    name: str  # of its files
    title: str
    notes: list[str] = field(default_factory=list)
    items: list[ReportTable | Picture] = field(default_factory=list)

    def file(self, item: ReportTable | Picture) -> str:
        return ("plots/{}.png" if isinstance(item, Picture) else "tables/{}.csv").format(f"{self.name}-{item.name}")


def write_markdown(title: str, parts: list[Part], out: Path) -> None:
    """With its pictures."""
    blocks = [f"# {_escaped(title)}"]
    for part in parts:
        blocks += [f"## {_escaped(part.title)}", "\n".join(f"- {_escaped(note)}" for note in part.notes)]
        for item in part.items:
            if isinstance(item, Picture):
                with atomic_write(out / part.file(item)) as file:
                    file.write(item.png)
            blocks += [f"![]({part.file(item)})" if isinstance(item, Picture) else markdown_table(_cells(item))]
            blocks += [_escaped(item.caption)]
    write_text(out / MARKDOWN, "\n\n".join(filter(None, blocks)) + "\n")


def write_document(title: str, parts: list[Part], out: Path) -> dict[str, pd.DataFrame]:
    """Returns the CSV files' tables by name."""
    write_markdown(title, parts, out)
    latex, tables = [], dict[str, pd.DataFrame]()
    for part in parts:
        for item in (item for item in part.items if isinstance(item, ReportTable)):
            name = f"{part.name}-{item.name}"
            write_table(tables.setdefault(name, item.numbers), out / part.file(item))
            # The braces keep a cell's leading [ or * from being read as an option of the line break before it.
            body = tabulate(_cells(item), "firstrow", "latex_booktabs", disable_numparse=True)
            latex += [
                f"% {printable(part.title)}: {name}\n"
                + re.sub(r"(?m)^ ([\[*])", r" {\1}", body).replace("|", r"\textbar{}")
            ]
    write_text(out / LATEX, "% These need \\usepackage{booktabs}.\n\n" + "\n\n".join(latex) + "\n")
    template = resources.files(__package__).joinpath("page.html.jinja").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, finalize=lambda text: printable(str(text)))
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.tests["numeric"] = lambda column: column.str.fullmatch(r"[-+<\d,. ±]*").all()
    write_text(out / PAGE, environment.from_string(template).render(title=title, parts=parts))
    return tables


def markdown_table(cells: list[list[str]]) -> str:
    """From rows of text, the header first."""
    header, *rows = (" | ".join(map(_escaped, row)) for row in cells)
    return "\n".join(f"| {line} |" for line in (header, " | ".join(["---"] * len(cells[0])), *rows))


def _cells(table: ReportTable) -> list[list[str]]:
    return [[printable(cell) for cell in row] for row in [table.text.columns, *table.text.to_numpy()]]


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", r"\\\g<0>", printable(text))
