"""A report's content, written as one HTML page and as Markdown, with its tables as LaTeX and CSV too."""

import base64
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from kgbench.data.writing import write_table
from kgbench.files import atomic_write, write_text
from kgbench.reporting.sweep.latex import latex_file, latex_float, latex_preview, latex_tabular
from kgbench.reporting.sweep.tables import ReportTable
from kgbench.terminal import printable

PAGE, MARKDOWN, LATEX = "index.html", "README.md", "tables.tex"
OVERVIEW, OVERVIEW_LATEX, PREVIEW = "overview", "overview.tex", "preview.tex"
DOCUMENTS = (PAGE, MARKDOWN, LATEX, OVERVIEW_LATEX, PREVIEW)
# With no date, and with fixed ids, the same plot is the same file.
VECTOR_FORMATS = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


class Picture(NamedTuple):
    name: str
    caption: str
    files: Mapping[str, bytes]  # by suffix

    @classmethod
    def of(cls, name: str, caption: str, figure: Figure, vector: bool = False) -> "Picture":
        figure.set_dpi(110)
        if engine := figure.get_layout_engine():  # once, or each format would be drawn twice to lay it out again
            engine.execute(figure)
            figure.set_layout_engine(None)
        formats: dict[str, dict[str, Any]] = {"png": {"dpi": figure.dpi, "pil_kwargs": {"compress_level": 3}}}
        formats |= {suffix: {"metadata": metadata} for suffix, metadata in VECTOR_FORMATS.items() if vector}
        files = {}
        # Many publishers refuse the default, Type 3 fonts.
        with matplotlib.rc_context({"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "kgbench"}):
            for suffix, options in formats.items():
                figure.savefig(file := io.BytesIO(), format=suffix, **options)
                files[suffix] = file.getvalue()
        return cls(re.sub(r"\W+", "-", name), caption, files)


@dataclass
class Part:
    name: str  # of its files
    title: str
    notes: list[str] = field(default_factory=list)
    items: list[ReportTable | Picture] = field(default_factory=list)

    def files(self, item: ReportTable | Picture) -> list[str]:
        """Of a picture, the PNG file is the first."""
        name = f"{self.name}-{item.name}"
        return [f"plots/{name}.{kind}" for kind in item.files] if isinstance(item, Picture) else [f"tables/{name}.csv"]


def write_markdown(title: str, parts: list[Part], out: Path) -> None:
    """With its pictures."""
    blocks = [f"# {_escaped(title)}"]
    for part in parts:
        blocks += [f"## {_escaped(part.title)}", "\n".join(f"- {_escaped(note)}" for note in part.notes)]
        for item in part.items:
            if isinstance(item, Picture):
                for name, content in zip(part.files(item), item.files.values(), strict=True):
                    with atomic_write(out / name) as file:
                        file.write(content)
                blocks += [f"![]({part.files(item)[0]})", _escaped(item.caption)]
            else:
                blocks += [_piped(item.cells(_escaped, "**{}**")), _escaped(item.caption)]
                blocks += map(_escaped, item.footnotes)
    write_text(out / MARKDOWN, "\n\n".join(filter(None, blocks)) + "\n")


def write_document(title: str, parts: list[Part], out: Path) -> dict[str, pd.DataFrame]:
    """Returns the CSV files' tables by name."""
    write_markdown(title, parts, out)
    latex, tables = [], dict[str, pd.DataFrame]()
    for part in parts:
        for item in (item for item in part.items if isinstance(item, ReportTable)):
            name = f"{part.name}-{item.name}"
            write_table(tables.setdefault(name, item.numbers), out / part.files(item)[0])
            if part.name == OVERVIEW:
                write_text(out / OVERVIEW_LATEX, latex_file([latex_float(item)]))
                write_text(out / PREVIEW, latex_preview(OVERVIEW_LATEX))
            else:
                latex.append(f"% {printable(part.title)}: {name}\n{latex_tabular(item)}")
    write_text(out / LATEX, latex_file(latex))
    template = resources.files(__package__).joinpath("page.html.jinja").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, finalize=lambda text: printable(str(text)))
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.tests["numeric"] = lambda column: column.str.fullmatch(r"[-+<\d,. ±]*").all()
    write_text(out / PAGE, environment.from_string(template).render(title=title, parts=parts))
    return tables


def markdown_table(cells: list[list[str]]) -> str:
    """From rows of text, the header first."""
    return _piped([[*map(_escaped, row)] for row in cells])


def _piped(cells: list[list[str]]) -> str:
    header, *rows = map(" | ".join, cells)
    return "\n".join(f"| {line} |" for line in (header, " | ".join(["---"] * len(cells[0])), *rows))


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$^]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<= )#+$", r"\\\g<0>", printable(text))
