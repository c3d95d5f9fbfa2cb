"""`transbound-gen compare`: `transbound compare`, computing the T and I that no table holds."""

from __future__ import annotations

import argparse
from typing import cast

from transbound_tables._cli import compare as comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    comparison.add_inputs(parser)


def run(options: argparse.Namespace) -> None:
    # These need NumPy alone, so the command works without the generator extra.
    from .._kernels.convex_sum import convex_log_complexity
    from .._kernels.inductive import inductive_log_complexity
    from .._kernels.types import InductiveDivergence

    def computed(symbol: str, divergence: str) -> float:
        if symbol == "T":
            return float(convex_log_complexity(options.m, options.N, divergence, progress=None))
        named = cast(InductiveDivergence, divergence)
        return float(inductive_log_complexity(options.m, divergence=named))

    comparison.print_comparison(options, computed)
