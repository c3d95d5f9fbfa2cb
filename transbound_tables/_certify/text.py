"""Users' text, made safe for a terminal, Markdown and LaTeX."""

from __future__ import annotations

import re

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
