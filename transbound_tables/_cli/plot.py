"""`transbound plot`: its options, and saving a picture whole or not at all."""

from __future__ import annotations

import argparse
import io
import os

from .._files import write_file
from .._loading import needs_extra
from .._table.table import Table
from .command import Parser, add_options, whole_number

SUMMARY = "draw the bound against m, or ln T"
# Without their dates, the same picture gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
}


def add_arguments(parser: Parser) -> None:
    parser.newer_options = ("--divergence",)
    parser.add_argument(
        "picture",
        nargs="?",
        choices=("bound", "complexity"),
        default="bound",
        help="the bound against m (default), or ln T over the table",
    )
    parser.add_argument(
        "--out", metavar="FILE", help="a .png, .pdf or .svg (default: bound.png or complexity.png)"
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
    add_options(parser, "expect", "delta", "side", "on", "table")


def run(options: argparse.Namespace) -> None:
    path = f"{options.picture}.png" if options.out is None else options.out
    if options.out is None and os.path.lexists(path):
        raise FileExistsError(f"{path} exists; give --out {path} to replace it, or another name")
    kind = os.path.splitext(path)[1][1:].lower()
    if kind not in _METADATA:
        raise ValueError(f"--out must end in .png, .pdf or .svg; got {path!r}")
    with needs_extra("plot"):
        import matplotlib.style

        from .._report import figures

    table = Table.open(options.table)
    picture = io.BytesIO()
    with matplotlib.style.context(["default", figures.STYLE]):
        if options.picture == "complexity":
            N = table.max_N if options.N is None else options.N
            figure = figures.complexity_figure(N, table)
        else:
            figure = figures.bound_figure(
                options.risk, kl=options.kl, N=500 if options.N is None else options.N,
                delta=options.delta, side=options.side, on=options.on, table=table,
                divergences=options.divergence, expect=options.expect,
            )  # fmt: skip
        figure.savefig(picture, format=kind, metadata=_METADATA[kind])
    write_file(path, picture.getvalue())
    print(f"Wrote {path}")
