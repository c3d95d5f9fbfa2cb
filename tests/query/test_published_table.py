"""The shipped file itself, and the closed forms beyond it."""

import hashlib
import math
from fractions import Fraction

import numpy as np
import pytest

import transbound_tables as tt
from conftest import ROOT
from definition import g, log_T, mp, reference_rows
from transbound_generator import Recipe, exact_log_complexity
from transbound_tables.query import reader as _published
from transbound_tables.query.format import content_digest

TABLES = ROOT / "tables"
both = pytest.mark.parametrize("divergence", ["dstar", "kl"])


def random_sizes(count, largest, seed):
    """Sizes of every magnitude, with m, N - m or the distance from the ridge small as often."""
    rng = np.random.default_rng(seed)
    N = np.exp(rng.uniform(0, math.log(largest), count)).astype(np.int64)
    step = np.exp(rng.uniform(0, np.log(N))).astype(np.int64) - 1
    m = np.choose(
        rng.integers(4, size=count), [step + 1, N - step, (N + step) // 2, (N - step) // 2]
    )
    return np.clip(m, 1, N), N


def test_file_matches_its_checksum_and_recipe():
    data = (TABLES / "transbound.h5").read_bytes()
    assert len(data) <= 5_000_000
    assert (
        hashlib.sha256(data).hexdigest() == (TABLES / "transbound.h5.sha256").read_text().split()[0]
    )
    info = tt.Table.open().info()
    assert (info["max_N"], info["dense_N"]) == (10**9, 500)
    assert info["recipe"] == Recipe.load(TABLES / "recipe.toml").to_toml()


def test_the_known_file_passes_the_full_check_and_no_other_skips_it(tmp_path, monkeypatch):
    data, copy = (TABLES / "transbound.h5").read_bytes(), tmp_path / "copy.h5"
    content, digest = _published.read_published()
    checked = tt.Table.open(TABLES / "transbound.h5")
    assert digest == checked.digest == content_digest(content.grid, content.sheets)
    assert content.provenance == checked._content.provenance
    monkeypatch.setattr(_published, "published_path", lambda: str(copy))
    copy.write_bytes(data + b"\0")
    assert _published.read_published()[1] == _published.DIGEST
    copy.write_bytes(data[:-1000] + bytes([data[-1000] ^ 1]) + data[-999:])
    with pytest.raises(tt.TableError, match=r"copy\.h5: .*damaged"):
        _published.read_published()


@both
def test_safe_at_small_sizes_and_reference_points(divergence):
    for N in range(1, 26):
        for m in range(1, N + 1):
            assert tt.log_complexity(m, N, divergence=divergence) >= log_T(divergence, m, N)
    for row in reference_rows("log_complexity"):
        value = tt.log_complexity(int(row["m"]), int(row["N"]), divergence=divergence)
        assert Fraction(value) > Fraction(row[f"log_T_{divergence}"]) + Fraction(1, 10**21)


@both
def test_tight_everywhere(divergence):
    m, N = random_sizes(3000, 10**9, seed=1)
    found = tt.lookup(m, N, divergence=divergence)
    slack = found.log_complexity - exact_log_complexity(m, N, divergence=divergence)
    assert set(found.source) == {"exact", "interpolated"}
    assert (found.source[N <= 500] == "exact").all()
    assert abs(slack[found.source == "exact"]).max() <= 3e-10
    assert slack.max() <= 0.005
    assert slack.max() <= 1.1 * tt.Table.open().info()["worst_slack"][divergence] <= 0.005


def test_nodes_do_not_read_below_the_exact_kernel_for_small_beta():
    """Two searches compute them. Either is safe, but this is the check that a user would try."""
    sizes = [leading << shift for leading in (16, 19, 27) for shift in range(26)]
    pairs = [(m, N) for m in (2, 3, *sizes) for N in sizes if max(32 * m, 4096) <= N]
    m, N = np.array(pairs).T
    found = tt.lookup(m, N, divergence="kl")
    assert set(found.source) == {"exact"}
    assert (found.log_complexity >= exact_log_complexity(m, N, divergence="kl")).all()


@both
def test_scalars_and_arrays_agree_bit_for_bit(divergence):
    m, N = random_sizes(3000, 10**15, seed=2)
    one_by_one = [tt.lookup(*size, divergence=divergence) for size in zip(m, N, strict=True)]
    assert one_by_one == list(zip(*tt.lookup(m, N, divergence=divergence), strict=True))
    many_chunks = tt.lookup(np.tile(m, 25), np.tile(N, 25), divergence=divergence)
    assert one_by_one * 25 == list(zip(*many_chunks, strict=True))


@pytest.mark.parametrize(
    ("m", "N", "dstar", "kl"),
    [
        (250, 500, "exact", "exact"),
        (251, 503, "interpolated", "interpolated"),
        (1024, 4096, "exact", "exact"),
        (10**9, 10**9, "exact", "exact"),
        (10**15, 10**15, "exact", "exact"),
        (12_345, 10**9, "interpolated", "interpolated"),
        (12_345, 10**9 + 1, "theorem6", "corollary4"),
        (20, 10**15, "theorem6", "corollary4"),
        (10**15 - 20, 10**15, "theorem6", "kl_ceiling"),
        (19, 2**31, "finite_sum", "corollary4"),
        (2**31 - 19, 2**31, "finite_sum", "kl_ceiling"),
    ],
)
def test_source_says_what_was_used(m, N, dstar, kl):
    assert [tt.lookup(m, N, divergence=name).source for name in ("dstar", "kl")] == [dstar, kl]


@pytest.mark.parametrize("N", [10**9 + 1, 2**31, 10**15])
def test_closed_forms_are_rounded_up(N):
    for s in (1, 2, 19, 20, 21, 400):
        l = N - s
        total = mp.fsum(g(j) ** 2 * g(s - j) * g(l - j) for j in range(s + 1))
        truth = mp.log(g(N) * total / (g(s) * g(l)) ** 2)
        for m in (s, l):
            formula = truth if s < 20 else mp.log(3 * mp.log(m) * mp.sqrt(mp.mpf(m) * (N - m) / N))
            assert truth <= formula <= tt.log_complexity(m, N) <= formula + 1e-12
            formula = mp.log(min(2 * mp.sqrt(m), mp.e * mp.sqrt(mp.mpf(N) / m)))
            assert formula <= tt.log_complexity(m, N, divergence="kl") <= formula + 1e-12


@both
def test_reproduces_the_papers_table(divergence):
    rows = reference_rows("paper_table")
    assert len(rows) == 18
    for row in rows:
        risk, kl, m, N = (float(row[key]) for key in ("fitted_risk", "fitted_kl", "m", "N"))
        bound = tt.risk_bound(risk, kl=kl, m=m, N=N, divergence=divergence)
        assert bound == pytest.approx(float(row[f"theorem5_{divergence}"]), abs=0.00051)


@both
def test_reproduces_the_papers_figures(divergence):
    rows = [row for row in reference_rows("paper_figures") if row["divergence"] == divergence]
    assert len(rows) == 27
    for row in rows:
        risk, kl, m, N, printed = (float(row[key]) for key in ("risk", "kl", "m", "N", "printed"))
        bound = tt.risk_bound(risk, kl=kl, m=m, N=N, divergence=divergence)
        assert bound == pytest.approx(min(printed, 1 - m / N * (1 - risk)), abs=0.0005)
