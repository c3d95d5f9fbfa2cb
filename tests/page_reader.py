"""A reader written from docs/reference/table-format.md alone. It imports nothing of the project."""

import hashlib
import math
from bisect import bisect_right

import h5py

ARRAYS = ("dense", "nodes", "margins", "points", "point_values")
TEXTS = ("sha256", "name", "version", "recipe", "software", "worst_slack")


def read(path):
    with h5py.File(path, "r") as file:
        table = dict(file.attrs)
        assert table["format"] == b"transbound-table"
        assert table["format_version"] == 1
        groups = [name for name in ("dstar", "kl") if name in file]
        paths = ["axis"] + [f"{group}/{name}" for group in groups for name in ARRAYS]
        table |= {path: file[path][()] for path in paths}

    max_N, dense_N, per_octave = (int(table[k]) for k in ("max_N", "dense_N", "nodes_per_octave"))
    content = f"transbound-table 1 {max_N} {dense_N} {per_octave}\n".encode()
    for path in paths:
        content += f"{path} {table[path].size}\n".encode() + table[path].tobytes(order="C")
    assert hashlib.sha256(content).hexdigest().encode() == table["sha256"], "content"
    texts = b"".join(str(len(table[key])).encode() + b"\n" + table[key] for key in TEXTS)
    assert hashlib.sha256(texts).hexdigest().encode() == table["provenance_sha256"], "provenance"

    axis, step = [0], 1
    while axis[-1] <= max_N:
        if axis[-1] == 2 * per_octave * step:
            step *= 2
        axis.append(axis[-1] + step)
    assert axis == table["axis"].tolist()
    return table | {"axis": axis}


def look_up(table, D, m, N):
    """ln T and its source; None outside the table."""
    u = N - m
    if u == 0:
        return 0.0, "exact"
    if f"{D}/dense" not in table:
        return None
    if [m, N] in (points := table[f"{D}/points"].tolist()):
        return table[f"{D}/point_values"][points.index([m, N])], "exact"
    if table["max_N"] < N:
        return None
    if table["dense_N"] >= N:
        return table[f"{D}/dense"][N * (N - 1) // 2 + m - 1], "exact"
    x, y = (min(m, u), abs(u - m)) if D == "dstar" else (m, N) if m <= u else (N, u)
    axis, nodes = table["axis"], table[f"{D}/nodes"]
    i, j = bisect_right(axis, x) - 1, bisect_right(axis, y) - 1
    if (x, y) == (axis[i], axis[j]):
        return nodes[i, j], "exact"
    fx = (x - axis[i]) / (axis[i + 1] - axis[i])
    fy = (y - axis[j]) / (axis[j + 1] - axis[j])
    value = (
        (1 - fx) * (1 - fy) * nodes[i, j]
        + (1 - fx) * fy * nodes[i, j + 1]
        + fx * (1 - fy) * nodes[i + 1, j]
        + fx * fy * nodes[i + 1, j + 1]
        + float(table[f"{D}/margins"][i, j])
    )
    return value, "interpolated"


def outside(D, m, N):
    """The closed forms; None where the page says to refuse."""
    bounds = [2 * math.sqrt(m), math.e * math.sqrt(N / m)] if D == "kl" else []
    if 20 <= m <= N - 20:
        bounds.append(3 * math.log(m) * math.sqrt(m * ((N - m) / N)))
    return math.log(min(bounds)) + 2.0**-42 if bounds else None
