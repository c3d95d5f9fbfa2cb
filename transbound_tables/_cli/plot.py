"""`transbound plot`: its options, and saving a picture whole or not at all."""

from __future__ import annotations

import argparse
import io
import os
from typing import TYPE_CHECKING

from .._files import write_file
from .._loading import needs_extra
from ..certificates.schema import Record
from ..query.table import Table
from .command import Parser, add_options, whole_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUMMARY = "draw the bound against m, ln T, or a fixed model's bounds"
# Without their dates, the same picture gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
}
# The options that a picture would ignore, and so refuses.
_OF_THEOREM5 = ("risk", "kl", "divergence", "expect", "table")
_OF_LABELS = ("error_rate", "m", "target")
_FOREIGN = {
    "bound": _OF_LABELS,
    "complexity": _OF_LABELS,
    "labels": _OF_THEOREM5,
    "groups": (*_OF_THEOREM5, *_OF_LABELS, "N", "delta", "side", "on"),
}
_FOREIGN["certificate"] = _FOREIGN["groups"]
_OF_FILE = ("certificate", "groups")


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "picture",
        nargs="?",
        choices=tuple(_FOREIGN),
        default="bound",
        help="the bound against m (default), ln T over the table, a fixed classifier's bound "
        "against the labels spent, its groups, or any certificate about a fixed model",
    )
    parser.add_argument(
        "certificate", nargs="?", help="for certificate and groups: JSON, or a report"
    )
    parser.add_argument(
        "--out", metavar="FILE", help="a .png, .pdf or .svg (default: the picture's name, .png)"
    )
    parser.add_argument("--risk", type=float, default=0.2, help="labelled risk (default: 0.2)")
    parser.add_argument("--kl", type=float, default=5.0, help="KL(Q||P) in nats (default: 5)")
    parser.add_argument(
        "--N",
        type=whole_number,
        help="number of examples (default: 500); for complexity, the largest to show",
    )
    parser.add_argument(
        "--divergence", action="append", default=[], help="draw this bound too; repeatable"
    )
    parser.add_argument("--error-rate", type=float, help="for labels: the rate among the labels")
    parser.add_argument("--m", type=whole_number, help="for labels: the most labels to show")
    parser.add_argument("--target", type=float, help="for labels: mark this bound")
    add_options(parser, "expect", "delta", "side", "on", "table")
    parser.set_defaults(default_of=parser.get_default)


def run(options: argparse.Namespace) -> None:
    _check_options(options)
    path = f"{options.picture}.png" if options.out is None else options.out
    if options.out is None and os.path.lexists(path):
        raise FileExistsError(f"{path} exists; give --out {path} to replace it, or another name")
    kind = os.path.splitext(path)[1][1:].lower()
    if kind not in _METADATA:
        raise ValueError(f"--out must end in .png, .pdf or .svg; got {path!r}")
    with needs_extra("plot"):
        import matplotlib.style

        from ..report import figures

    picture = io.BytesIO()
    with matplotlib.style.context(["default", figures.STYLE]):
        _figure(options).savefig(picture, format=kind, metadata=_METADATA[kind])
    write_file(path, picture.getvalue())
    print(f"Wrote {path}")


def _check_options(options: argparse.Namespace) -> None:
    for name in _FOREIGN[options.picture]:
        if getattr(options, name) != options.default_of(name):
            raise ValueError(f"--{name.replace('_', '-')} cannot go with plot {options.picture}")
    if options.picture == "labels" and None in (options.N, options.error_rate):
        raise ValueError("plot labels needs --N and --error-rate")
    if options.picture in _OF_FILE and options.certificate is None:
        raise ValueError(f"plot {options.picture} needs a certificate: name its JSON file")
    if options.picture not in _OF_FILE and options.certificate is not None:
        raise ValueError(f"plot {options.picture} reads no file; name the picture's with --out")


def _figure(options: argparse.Namespace) -> Figure:
    from .._check import of_fixed_model
    from ..evaluate.classifier.certificate import ClassifierCertificate
    from ..report import figures, pool_figures
    from .check import read_certificate

    if options.picture in _OF_FILE:
        saved = read_certificate(options.certificate)
        if not isinstance(saved, dict) or saved.get("kind") not in ("classifier", "claims"):
            raise ValueError(f"{options.certificate} is not the certificate of a fixed model")
        found = of_fixed_model(Record(saved))
        if options.picture == "groups" and isinstance(found, ClassifierCertificate):
            return pool_figures.groups_figure(found)
        return pool_figures.certificate_figure(found)
    if options.picture == "labels":
        return pool_figures.labels_figure(
            N=options.N,
            error_rate=options.error_rate,
            m=options.m,
            target=options.target,
            delta=options.delta,
            side=options.side,
            on=options.on,
        )
    table = Table.open(options.table)
    if options.picture == "complexity":
        return figures.complexity_figure(table.max_N if options.N is None else options.N, table)
    return figures.bound_figure(
        options.risk,
        kl=options.kl,
        N=500 if options.N is None else options.N,
        delta=options.delta,
        side=options.side,
        on=options.on,
        table=table,
        divergences=options.divergence,
        expect=options.expect,
    )
