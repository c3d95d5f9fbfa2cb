"""A certificate about a fixed model as one HTML page, which needs no network and runs no script."""

from __future__ import annotations

import hashlib
import html
import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from importlib import resources

from .._files import readers_of, write_file
from .._version import __version__
from ..certificates.base import USUAL_DIGITS
from ..certificates.document import Block, Listing, Points, as_html, one_line
from ..certificates.schema import EMBEDDED, Json
from ..evaluate.classifier.certificate import ClassifierCertificate
from ..evaluate.comparison import Comparison
from ..evaluate.target import OfFixedModel, Target, meets, targets_of
from .intervals import Bar, Picture, picture_of

_MOST_BARS = 10
_MOST_ROWS = 20
_MADE_BY = f"Made by transbound-tables {__version__}."
# A page's own name, which may have changed, and its release.
_INCIDENTAL = re.compile(r"(<pre>transbound check )[^<]*|(Made by transbound-tables )[\w.+]+")


def write_report(
    certificate: OfFixedModel,
    path: str | os.PathLike[str],
    *,
    target: Target | None = None,
    sources: Mapping[str, str | os.PathLike[str]] | None = None,
) -> None:
    """Write a certificate about a fixed model as one page, for a browser or a printer.

    The page holds the certificate, so ``transbound check`` takes it.

    Parameters
    ----------
    certificate
        As in `meets`.
    path : path
        The file to write, which ends in .html.
    target : float or dict, optional
        As in `meets`. The page then says "shown" or "not shown".
    sources : dict, optional
        The files that the data came from, such as ``{"pool": "pool.csv"}``. The page gives the name
        and the SHA-256 of each.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> sample = tt.Sample.uniform(10_000, 400, seed=1)
    >>> passes = tt.certify_rate(sample, sample.rows % 10 > 0, side="lower")
    >>> tt.write_report(passes, "report.html", target=0.85)
    """
    check_report_path(path)
    picture_of(certificate, 0)  # refuses other kinds
    saved = with_target(certificate, target)
    if sources:
        saved["data"] = {"files": {role: described(file) for role, file in sources.items()}}
    save_page(certificate, saved, path, like=next(iter((sources or {}).values()), None))


def check_report_path(path: str | os.PathLike[str]) -> None:
    """So that a slip cannot write over the data."""
    if not os.fspath(path).lower().endswith((".html", ".htm")):
        raise ValueError(f"a report's name must end in .html; got {os.fspath(path)!r}")


def with_target(certificate: OfFixedModel, target: Target | None) -> dict[str, Json]:
    saved = certificate.to_dict()
    if target is not None:
        shown = meets(certificate, target).shown
        asked = (
            {k: float(v) for k, v in target.items()}
            if isinstance(target, Mapping)
            else float(target)
        )
        saved["target"] = {"asked": asked, "shown": shown}
    return saved


def described(file: str | os.PathLike[str]) -> dict[str, Json]:
    """Without its folder, which is nobody's business. A pipe cannot be read again."""
    name, digest = os.path.basename(file), hashlib.sha256()
    if name == "-" or (os.path.exists(file) and not os.path.isfile(file)):
        return {"name": name, "sha256": None}
    with open(file, "rb") as stream:
        while block := stream.read(2**20):
            digest.update(block)
    return {"name": name, "sha256": digest.hexdigest()}


def save_page(
    certificate: OfFixedModel,
    saved: dict[str, Json],
    path: str | os.PathLike[str],
    like: str | os.PathLike[str] | None,
) -> None:
    """It names classes and holds labels, so it is no more readable than the file `like`."""
    page = "\n".join(_page(certificate, saved, os.path.basename(path)))
    readers = None if like is None else readers_of(os.fspath(like))
    write_file(path, page.encode(errors="backslashreplace"), readers=readers)


def compare_page(page: bytes, certificate: OfFixedModel, saved: dict[str, Json]) -> None:
    """Raise if its words are not those of its certificate, whichever release it names."""
    shown = page.decode(errors="replace")
    expected = "\n".join(_page(certificate, saved, "")).encode(errors="backslashreplace").decode()
    first, second = (_INCIDENTAL.sub(r"\1\2", x).split() for x in (shown, expected))
    if first != second:
        other = "" if _MADE_BY in shown else ", or needs the release that made it"
        raise ValueError(
            f"the page does not say what its certificate says; it has been edited{other}"
        )


def _page(found: OfFixedModel, saved: dict[str, Json], name: str) -> Iterator[str]:
    claim, *details = found._findings(USUAL_DIGITS)
    claim = str(claim)
    if isinstance(found, ClassifierCertificate):
        claim, _, evidence = claim.partition(". ")
        estimate = f"The estimate is {found.estimate:.{USUAL_DIGITS}g}."
        claim, details = f"{claim}.", [f"{estimate} {evidence}", *details]
    picture = picture_of(found, _MOST_BARS)
    style = resources.files(__package__).joinpath("page.css").read_text("utf-8")
    yield '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
    yield f"<title>{_text(picture.title)}</title><style>{style}</style></head><body>"
    yield f"<h1>{_text(claim)}</h1>"
    marks: list[float] = []
    if "target" in saved:
        outcome = meets(found, saved["target"]["asked"])
        yield f'<p class="verdict {"shown" * outcome.shown}">{_text(outcome.statement)}</p>'
        # Of several measures, one line would seem to speak of all.
        if saved.get("question") != "detector":
            marks = [targets_of(found, saved["target"]["asked"])[0][2]]
    yield from _figure(picture, marks, every_bar=isinstance(found, Comparison))
    description = found.design.description
    details = [b.replace(description, "").strip() if isinstance(b, str) else b for b in details]
    sections: dict[str, list[Block]] = {
        "The evidence": [part for block in details if block for part in _shortened(block)],
        "The design": [description, "This holds provided that:", Points(found.conditions)],
        "The data": _data(saved),
    }
    if unverified := list(map(one_line, saved.get("unverified", ()))):
        sections["The design"] += ["And that, which the files cannot show:", Points(unverified)]
    for title, blocks in sections.items():
        yield f"<section><h2>{title}</h2>{as_html(blocks)}</section>"
    yield f"<section><h2>To check it</h2><pre>{_text(_command(saved, name))}</pre>"
    of_values = '"values"' in json.dumps([saved.get("evidence"), saved.get("pairs")])
    yield f"<p>This file holds the whole certificate{', with each sampled value' * of_values}."
    yield f"{_MADE_BY}</p>"
    # Without a <, nothing in it can end the element.
    embedded = json.dumps(saved, allow_nan=False).replace("<", "\\u003c")
    yield f"</section>{EMBEDDED}{embedded}</script></body></html>\n"


def _figure(picture: Picture, marks: list[float], every_bar: bool) -> Iterator[str]:
    low, high = picture.extent(*marks)

    def place(value: float) -> float:
        return round(100 * min(max((value - low) / ((high - low) or 1), 0), 1), 2)

    def drawn(bar: Bar, marks: list[float]) -> str:
        left, right = place(bar.lower), place(bar.upper)
        # An end that runs off the axis gets no cap, so that none reads it there.
        caps = "lower " * (picture.side != "upper" and bar.lower >= low)
        caps += "upper" * (picture.side != "lower" and bar.upper <= high)
        parts = [f'<i class="bar {caps}" style="left:{left}%;right:{100 - right:.2f}%"></i>']
        lines = [("zero", 0.0)] * (picture.zero and low < 0) + [("mark", mark) for mark in marks]
        points = lines + ([] if bar.estimate is None else [("dot", bar.estimate)])
        parts += [f'<i class="{kind}" style="left:{place(at)}%"></i>' for kind, at in points]
        return "".join(parts)

    key = "○ estimate" + "; ┆ target" * bool(marks) + "; │ no gain" * (picture.zero and low < 0)
    yield f"<figure><figcaption>{_text(picture.title)}</figcaption>"
    for bar in picture.bars:
        yield f'<p class="ends"><bdi>{_text(bar.name)}</bdi><b>{_text(bar.words)}</b></p>'
        yield f'<div class="track">{drawn(bar, marks)}</div>'
        marks = marks if every_bar else []
    yield f'<p class="ends axis"><span>{low:.3g}</span><span>{key}</span>'
    yield f"<span>{high:.3g}</span></p>"
    yield "</figure>"


def _shortened(block: Block) -> list[Block]:
    if not isinstance(block, Listing) or len(block.rows) <= _MOST_ROWS:
        return [block]
    more = (
        f"{len(block.rows) - _MOST_ROWS:,} more rows are in the certificate that this file holds."
    )
    return [Listing(block.header, block.rows[:_MOST_ROWS]), more]


def _data(saved: dict[str, Json]) -> list[Block]:
    files = saved.get("data", {}).get("files", {})
    lines = [
        one_line(f"{role}: {file['name']}, SHA-256 {file['sha256'] or 'unknown, as it was a pipe'}")
        for role, file in files.items()
    ]
    if options := options_in_words(saved.get("data", {}).get("options", {})):
        lines.append(f"options: {options}")
    return [Points(lines)] if lines else ["It was passed in from Python, and no file was named."]


def options_in_words(options: Mapping[str, Json]) -> str:
    """As they would be typed."""
    words = []
    for name, value in options.items():
        option = f"--{name.replace('_', '-')}"
        values = [] if value is True else value if isinstance(value, list) else [value]
        texts = [f"{x!r}".removesuffix(".0") if isinstance(x, float) else str(x) for x in values]
        words += [y for x in texts for y in (option, x)] if name == "column" else [option, *texts]
    return one_line(shlex.join(words))


def _command(saved: dict[str, Json], name: str) -> str:
    words, data = ["transbound", "check", name], saved.get("data", {})
    if "options" in data:
        for role, file in data["files"].items():
            words += [f"--{role}", file["name"]]
    return shlex.join(words)


def _text(words: str) -> str:
    return html.escape(one_line(words))
