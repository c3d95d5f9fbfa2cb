"""A short report, laid out for a terminal, a notebook, Markdown or LaTeX.

It holds plain text without control characters. Each layout escapes all of it.
"""

from __future__ import annotations

import html
import re
import textwrap
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

_WIDTH = 88


class Listing(NamedTuple):
    """A table: a column of names, then columns of numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def lines(self, escape: Callable[[str], str]) -> list[list[str]]:
        return [list(map(escape, row)) for row in (self.header, *self.rows)]


class Points(NamedTuple):
    items: Sequence[str]


Block = str | Listing | Points


def as_text(blocks: Sequence[Block]) -> str:
    def layout(block: Block) -> str:
        if isinstance(block, str):
            return _wrapped(block)
        if isinstance(block, Points):
            return "\n".join(_wrapped(item, "- ", "  ") for item in block.items)
        return "\n".join("  ".join(row) for row in _aligned(block.lines(str)))

    return "\n\n".join(map(layout, blocks))


def as_markdown(blocks: Sequence[Block]) -> str:
    def layout(block: Block) -> str:
        if isinstance(block, str):
            return markdown(block)
        if isinstance(block, Points):
            return "\n".join(f"- {markdown(item)}" for item in block.items)
        header, *rows = _aligned(block.lines(markdown))
        rule = ["-" * _width(header[0]), *("-" * (_width(cell) - 1) + ":" for cell in header[1:])]
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))

    return "\n\n".join(map(layout, blocks))


def as_html(blocks: Sequence[Block]) -> str:
    def cells(tag: str, row: list[str]) -> str:
        sides = ["left"] + ["right"] * (len(row) - 1)
        return "".join(
            f'<{tag} style="text-align: {side}; padding: 0.2em 0.6em">{cell}</{tag}>'
            for side, cell in zip(sides, row, strict=True)
        )

    def escape(words: str) -> str:
        # MathJax would typeset what lies between two dollars, but not across elements.
        return html.escape(words).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")

    def layout(block: Block) -> str:
        if isinstance(block, str):
            return f"<p>{escape(block)}</p>"
        if isinstance(block, Points):
            return f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in block.items)}</ul>"
        header, *rows = block.lines(escape)
        body = "\n".join(f"<tr>{cells('td', row)}</tr>" for row in rows)
        head = f"<thead><tr>{cells('th', header)}</tr></thead>"
        return f'<table style="margin-bottom: 1em">{head}<tbody>{body}</tbody></table>'

    return "\n".join(["<div>", *map(layout, blocks), "</div>"])


def as_latex(blocks: Sequence[Block]) -> str:
    """It needs no package."""

    def layout(block: Block) -> str:
        if isinstance(block, str):
            return latex(block)
        if isinstance(block, Points):
            items = (rf"\item {latex(item)}" for item in block.items)
            return "\n".join([r"\begin{itemize}", *items, r"\end{itemize}"])
        header, *rows = (" & ".join(row) + r" \\" for row in _aligned(block.lines(latex)))
        begin = rf"\begin{{center}}\begin{{tabular}}{{l{'r' * (len(block.header) - 1)}}}"
        end = r"\end{tabular}\end{center}"
        return "\n".join([begin, r"\hline", header, r"\hline", *rows, r"\hline", end])

    return "\n\n".join(map(layout, blocks))


def _wrapped(words: str, first: str = "", later: str = "") -> str:
    return textwrap.fill(
        words, _WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False
    )


def _aligned(rows: list[list[str]]) -> list[list[str]]:
    widths = [min(max(map(_width, column)), _WIDTH) for column in zip(*rows, strict=True)]

    def padded(column: int, cell: str) -> str:
        space = " " * (widths[column] - _width(cell))
        return space + cell if column else cell + space

    return [[padded(*entry) for entry in enumerate(row)] for row in rows]


def _width(cell: str) -> int:
    """In a terminal's columns."""
    if cell.isascii():
        return len(cell)
    shown = (c for c in cell if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in shown)


# BibTeX counts braces even behind a backslash, so those get names.
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_"}
    | {
        "\\": r"\textbackslash{}",
        "{": r"\textbraceleft{}",
        "}": r"\textbraceright{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"{\ttfamily\char34}",  # the default font has no such glyph
        "@": r"{\char64}",
        "é": r"{\'e}",
        "ç": r"{\c{c}}",
    }
)


def one_line(text: str) -> str:
    """A table's text without the control characters that a terminal would act on."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def visible(name: object) -> str:
    """A name as it is, or quoted with escapes if some of it could not be seen."""
    text = str(name)
    return text if text and one_line(text) == text else repr(text)


def latex(text: str) -> str:
    """For a table, where a row's first [ or * would be read as an option of the line break."""
    escaped = re.sub(r"([\[\]*`])", r"{\1}", text.translate(LATEX_ESCAPES))
    return escaped.replace("--", "-{}-").replace("--", "-{}-")


def markdown(text: str) -> str:
    """Dialects disagree on what a backslash escapes, but all read numeric references."""
    return re.sub(r"[\\`*_{}\[\]<>&|$~#@]|:(?=\S)|(?<=www)\.", lambda c: f"&#{ord(c[0])};", text)
