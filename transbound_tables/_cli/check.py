"""Checking a saved certificate again."""

from __future__ import annotations

import dataclasses
import decimal
import json
import math
import sys
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from .._certify.certificate import Certificate, certify
from .._ensemble.certificate import EnsembleCertificate
from .._ensemble.votes import c_bound_from
from .._methods.bounds import TABULATED, shares
from .._table.lookup import log_complexity
from .._table.table import Table, resolve_table

_LARGEST_FILE = 2**26  # bytes
_INPUTS = ("risk", "kl", "m", "N", "delta", "divergence", "side", "on")
# Machines differ in the last bits of a logarithm. Larger differences are not looked into.
_LAST_BITS = 1e-9
_CLOSED_FORM_BITS = 2.0**-44  # likewise for ln T outside the table; less than its pad


def read_certificate(path: str) -> dict[str, Any]:
    """The fields that a `to_dict` saved as JSON. A path of "-" is standard input."""
    if path == "-":
        data = sys.stdin.buffer.read(_LARGEST_FILE + 1)
    else:
        with open(path, "rb") as file:
            data = file.read(_LARGEST_FILE + 1)
    if len(data) > _LARGEST_FILE:
        raise ValueError(f"{path}: a certificate may take at most {_LARGEST_FILE >> 20} MB")
    try:
        saved = json.loads(data, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: not JSON ({error}); save a certificate with --json") from None
    ensemble = isinstance(saved, dict) and "gibbs" in saved
    parts = [(saved, EnsembleCertificate), (saved["gibbs"], Certificate)] if ensemble else []
    for record, kind in parts or [(saved, Certificate)]:
        for field in dataclasses.fields(kind):
            if not isinstance(record, dict) or field.name not in record:
                raise ValueError(f"{path}: not a certificate: it has no {field.name!r}")
    return dict(saved)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A reader would see the first of two values, and json the last."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return fields


def recheck(saved: dict[str, Any], table: Table | None) -> Certificate:
    """The certificate that the saved inputs give. Raises unless the saved one follows from them."""
    if "gibbs" in saved:
        return _recheck_ensemble(saved, table)
    if saved["divergence"] == "custom":
        raise ValueError("a certificate for your own divergence cannot be checked from a file")
    inputs = {key: _with_infinities(saved[key]) for key in _INPUTS}
    if saved["source"] == "supplied":
        inputs["log_complexity"] = _with_infinities(saved["log_complexity"])
    else:
        inputs["table"] = table = resolve_table(table)
        if saved["table_digest"] != table.digest:
            raise ValueError(
                f"the certificate names the table with digest {saved['table_digest']}, but this "
                f"one has {table.digest}; give that table with --table"
            )
    fresh = certify(**inputs)
    expected = fresh.to_dict()
    for key in ("divergence_used", "source", "table_name", "table_version", "table_digest"):
        if saved[key] != expected[key]:
            raise ValueError(f"the certificate's {key} should be {expected[key]!r:.80}")
    log_T = _numbers(saved, "log_complexity", fresh)
    if not np.allclose(log_T, fresh.log_complexity, 0, _CLOSED_FORM_BITS):
        raise ValueError("the certificate's log_complexity is not the one that the table gives")
    ends = {
        "bound": "lower" if fresh.side == "lower" else "upper",
        "lower": "lower",
        "upper": "upper",
    }
    for key, side in ends.items():
        claims = _numbers(saved, key, fresh)
        for index in np.ndindex(claims.shape):
            entry = fresh._entry(index) if index else fresh
            if not _follows(float(claims[index]), entry, side, table):
                raise _does_not_follow(key, claims[index], getattr(entry, side))
    return fresh


def _recheck_ensemble(saved: dict[str, Any], table: Table | None) -> Certificate:
    gibbs = recheck(saved["gibbs"], table)
    pairs = saved["second_order_bound"]
    same_inputs = (gibbs.risk, gibbs.kl, gibbs.side) == (saved["risk"], saved["kl"], "upper")
    events = 1 if pairs is None else 2
    if not (same_inputs and events * gibbs.delta <= saved["delta"]):
        raise ValueError("the certificate's risk, kl or delta disagrees with its Gibbs bound")
    p = saved["gibbs"]["bound"]
    least = {"gibbs_bound": p, "twice_gibbs_bound": min(2 * p, 1)}
    if saved["c_bound"] is not None:
        least["c_bound"] = c_bound_from(p, saved["disagreement"])
    if pairs is not None:
        inputs = {key: getattr(gibbs, key) for key in _INPUTS}
        inputs |= {"risk": saved["joint_error"], "kl": 2 * gibbs.kl}
        fresh = certify(**inputs, table=table)
        follows = _follows(pairs / 4, fresh, "upper", table)
        least["second_order_bound"] = pairs if follows else min(4 * fresh.upper, 1)
    least["vote_bound"] = min(value for key, value in least.items() if key != "gibbs_bound")
    for key, value in least.items():
        if not saved[key] >= value:
            raise _does_not_follow(key, saved[key], value)
    return gibbs


def _does_not_follow(key: str, claim: float, bound: float) -> ValueError:
    return ValueError(
        f"the certificate's {key} of {claim} does not follow from its inputs, which give {bound}"
    )


def _with_infinities(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_infinities(item) for item in value]
    return math.inf if value == "inf" else value


def _numbers(saved: dict[str, Any], key: str, fresh: Certificate) -> Any:
    values = np.asarray(_with_infinities(saved[key]))
    if values.dtype.kind not in "if" or values.shape != np.shape(getattr(fresh, key)):
        raise ValueError(f"the certificate's {key} is malformed: {saved[key]!r:.80}")
    return values


def _follows(claim: float, fresh: Certificate, side: str, table: Table | None) -> bool:
    inside_by = fresh.upper - claim if side == "upper" else claim - fresh.lower
    if inside_by <= 0:
        return True
    if not inside_by <= _LAST_BITS or fresh.divergence not in TABULATED:
        return False
    # Mirror a lower bound into an upper one, and decide in 60 digits.
    q, end = Fraction(fresh.risk), Fraction(claim)
    if side == "lower":
        q, end = 1 - q, 1 - end
    m, u = fresh.m, fresh.N - fresh.m
    if end < q or u == 0:
        return end >= q
    r = end if fresh.on == "unlabeled" else (fresh.N * end - m * q) / u
    if r >= 1:
        return True
    p = (m * q + u * r) / fresh.N
    with decimal.localcontext(decimal.Context(60)):
        for name, cost in shares(fresh.divergence):
            log_T = fresh.log_complexity
            if cost:
                log_T = log_complexity(m, fresh.N, divergence=name, table=table)
            spent = m * _kl(q, p) + (u * _kl(r, p) if name == "dstar" else 0)
            share = Decimal(fresh.delta) / len(shares(fresh.divergence))
            if spent >= Decimal(fresh.kl) + Decimal(log_T) - share.ln() + Decimal("1e-35"):
                return True
    return False


def _kl(q: Fraction, p: Fraction) -> Decimal:
    def number(x: Fraction) -> Decimal:
        return Decimal(x.numerator) / x.denominator

    pairs = ((q, p), (1 - q, 1 - p))
    return sum((number(a) * number(a / b).ln() for a, b in pairs if a), Decimal(0))
