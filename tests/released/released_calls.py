"""Calls and commands whose released answers are pinned. Only public names may appear here.

To pin a release, run this file with that release installed: python released_calls.py FOLDER
"""

import contextlib
import hashlib
import importlib.metadata
import inspect
import io
import itertools
import json
import pickle
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import transbound_generator as tg
import transbound_tables as tt

RECIPE = {"max_N": 300, "name": "golden", "dense_N": 20, "nodes_per_octave": 4}
POINTS = [(7, 30), (140, 2708)]
ENDS = list(itertools.product(("upper", "lower"), ("full", "unlabeled")))
SIZES = "m=[1, 19, 250, 251, 499, 1295, 10**6, 5, 10**9], N=[2, 40, 500, 503, 500, 12959, "
SIZES += "10**9, 10**12, 10**15]"
SPREAD = f"[[0], [1e-9], [0.2], [0.97], [1]], kl=[[0], [0.5], [5], [300], [inf]], {SIZES}"
ONE = "0.2, kl=5, m=250, N=500"
VOTERS = "voters, labeled, labels, posterior=[0.1, 0.8, 0.1]"


def calls():
    """Python expressions in the names of `namespace`."""
    for D, (side, on) in itertools.product(("dstar", "kl", "best"), ENDS):
        how = f"divergence={D!r}, side={side!r}, on={on!r}"
        target = 0.47 if side == "upper" else 0.02
        yield f"tt.risk_bound({SPREAD}, {how})"
        yield f"tt.risk_bound({ONE}, delta=1e-300, {how})"
        yield f"tt.risk_bound(0.01, kl=2, m=77, N=290, table=table, {how})"
        yield f"tt.certify(0.05, kl=3, m=1295, N=12959, {how})"
        yield f"tt.risk_bound_gradient([0, 0.2, 0.9], kl=[1, 5, 900], m=250, N=700, {how})"
        yield f"tt.required_m({target}, risk=0.2, kl=5, N=[500, 10**6], {how})"
        yield f"tt.max_kl({target}, risk=0.2, m=[250, 400], N=500, {how})"
        yield f"tt.min_delta({target}, risk=0.2, kl=5, m=250, N=500, {how})"
    for D, (side, on) in itertools.product(
        ("'quadratic'", "'variation'", "'triangular'", "own", "'dstar'", "'kl'"), ENDS
    ):
        how = f"divergence={D}, side={side!r}, on={on!r}, log_complexity=3.5"
        yield f"tt.risk_bound([0, 0.2, 1], kl=5, m=250, N=500, {how})"
        yield f"tt.certify({ONE}, {how})"
    methods = ("corollary7a", "corollary7b", "derbeko", "theorem1", "corollary4a", "corollary4b")
    for method, (side, on) in itertools.product(methods, ENDS):
        how = f"method={method!r}, side={side!r}, on={on!r}"
        yield f"tt.paper_bound([0, 0.2], kl=5, m=[250, 10**6], N=[500, 10**7], {how})"
    for D in ("dstar", "kl"):
        yield f"tt.lookup({SIZES}, divergence={D!r})"
        yield f"tt.lookup(251, 503, divergence={D!r})"
        yield f"tt.log_complexity({SIZES}, divergence={D!r})"
        yield f"tt.log_complexity([7, 140, 99], [30, 2708, 299], divergence={D!r}, table=table)"
        yield f"tg.exact_log_complexity([1, 250, 140], [2, 500, 2708], divergence={D!r})"
    for on in ("full", "unlabeled"):
        yield f"tt.twice_gibbs_bound([0.1, 0.6], kl=5, m=250, N=500, on={on!r})"
        yield f"tt.c_bound([0.2, 0.6], disagreement=0.3, kl=5, m=250, N=500, on={on!r})"
        yield f"tt.second_order_bound([0.05, 0.6], kl=5, m=250, N=500, on={on!r})"
        yield f"tt.certify_ensemble({VOTERS}, on={on!r})"
    yield from (
        f"tt.certify_ensemble({VOTERS}, second_order=False, classes=[0, 1, 2], divergence='best')",
        f"tt.certify_ensemble({VOTERS}, prior=[0.5, 0.25, 0.25], delta=0.01, table=table)",
        "tt.certify([0, 0.2], kl=[1, 5], m=250, N=[[500], [10**10]], side='both')",
        "tt.certify([0, 0.3], kl=5, m=100, N=10**5, divergence='best')",
        "tt.risk_bound(0.3, kl=inf, m=9, N=9)",
        "tt.risk_bound([], kl=-1e-7, m=1, N=2)",
        f"tt.risk_bound_gradient({ONE}, log_complexity=2)",
        "tt.max_kl(0.9, risk=0.2, m=250, N=500)",
        "tt.max_kl(0.4, risk=0.2, m=250, N=500, divergence='quadratic', log_complexity=2)",
        "tt.paper_bound(0.2, kl=5, m=250, method='theorem1')",
        "tt.paper_bound(0.2, kl=5, m=9, method='theorem1', divergence=own, log_complexity=1)",
        "tt.kl_inverse([[0], [0.2], [1]], [0, 1e-12, 0.05, inf])",
        "tt.kl_inverse([[0], [0.2], [1]], [0, 1e-12, 0.05, inf], side='lower')",
        "tt.kl_inverse(0.2, 0.05)",
        "table.info(), repr(table), table.name, table.version, table.max_N, table.divergences",
        "tt.Table.open().digest",
        "tg.exact_log_complexity(100, 10**5, divergence='kl')",
        "tg.exact_log_complexity(50, 200, divergence='triangular')",
        "tg.inductive_log_complexity([5, 200], divergence='kl')",
        "tg.inductive_log_complexity(30, divergence='quadratic')",
        "tg.Recipe.load('recipe.toml').to_toml()",
        "tt.risk_bound(1.5, kl=5, m=250, N=500)",
        "tt.risk_bound('0.2', kl=5, m=250, N=500)",
        "tt.risk_bound(0.2, kl=5, m=501, N=500)",
        f"tt.risk_bound({ONE}, side='both')",
        f"tt.risk_bound({ONE}, divergence='KL')",
        f"tt.risk_bound({ONE}, divergence=None)",
        f"tt.risk_bound({ONE}, divergence='quadratic')",
        f"tt.risk_bound({ONE}, divergence='best', log_complexity=1)",
        f"tt.risk_bound({ONE}, table=table, log_complexity=1)",
        f"tt.risk_bound({ONE}, table='table.h5')",
        "tt.required_m(0.1, risk=0.2, kl=5, N=500)",
        "tt.Table.open('recipe.toml')",
    )


CSV = {
    "plain.csv": "name,risk,kl,m,N\n=a,0.2,5,250,500\nb,0,0,9,9\nc,1e-3,inf,100,1e6\n",
    "european.csv": "Runs\n\nRisk;KL;m;N;delta;side\n20%;5,5;250;500;0,01;lower\n",
    "short.csv": "risk\tkl\n0.1\t2\n",
}
BOUND = "--risk 0.2 --kl 5 --m 250 --N 500"
COMMANDS = (
    "transbound lookup --m 251 --N 503",
    "transbound lookup --m 140 --N 2708 --divergence kl --table table.h5 --json",
    f"transbound bound {BOUND}",
    f"transbound bound {BOUND} --side both --on unlabeled --divergence best --delta 1e-9",
    f"transbound bound {BOUND} --divergence quadratic --log-complexity 2 --json",
    f"transbound bound {BOUND} --side lower --table table.h5 --json",
    "transbound bound --risk 2 --kl 5 --m 250 --N 500",
    "transbound bound --csv plain.csv --side both",
    "transbound bound --csv european.csv --decimal comma --divergence kl",
    "transbound bound --csv short.csv --m 100 --N 1000 --on unlabeled",
    "transbound plan --target 0.3 --risk 0.2 --kl 5 --N 500",
    "transbound plan --target 0.3 --risk 0.2 --kl 5 --N 500 --json",
    "transbound plan --target 0.35 --risk 0.2 --m 250 --N 500",
    f"transbound plan --target 0.35 {BOUND} --json",
    "transbound check certificate.json",
    "transbound check certificates.json",
    "transbound check supplied.json",
    "transbound check ensemble.json",
    "transbound check own_table.json --table table.h5",
    "transbound check own_table.json",
    "transbound info",
    "transbound info --table table.h5 --json",
    "transbound cite",
    "transbound cite --table table.h5 --format text",
    f"transbound compare {BOUND} --log-T quadratic=2",
    f"transbound compare {BOUND} --side lower --json",
    "transbound plot --out bound.svg",
    "transbound plot complexity --N 300 --out complexity.svg",
    "transbound-gen compare --risk 0.2 --kl 5 --m 25 --N 50",
    "transbound-gen build --recipe recipe.toml --out unbuilt.h5 --dry-run",
    "transbound-gen verify table.h5 --against table.h5",
    "transbound-gen verify table.h5 --all-N 25 --samples 20 --workers 1 --quiet --json",
)
OBJECTS = {
    "table": "table",
    "table_error": "tt.TableError('damaged')",
    "lookup": "tt.lookup([251, 7], 503)",
    "gradient": f"tt.risk_bound_gradient({ONE})",
    "recipe": "tg.Recipe.load('recipe.toml')",
    "certificate": f"tt.certify({ONE})",
    "certificates": "tt.certify([0, 0.2], kl=[1, inf], m=250, N=500, divergence='best')",
    "supplied": f"tt.certify({ONE}, divergence='variation', log_complexity=2, side='both')",
    "own_table": f"tt.certify({ONE}, table=table, side='lower', on='unlabeled')",
    "ensemble": f"tt.certify_ensemble({VOTERS})",
}


def namespace():
    x, labeled = np.arange(500) / 499, np.arange(250) * 7 % 500
    return {
        "tt": tt,
        "tg": tg,
        "inf": np.inf,
        "table": tt.Table.open("table.h5"),
        "own": lambda q, p: 2 * (q - p) ** 2,
        "voters": x[:, None] > [0.3, 0.5, 0.7],
        "labeled": labeled,
        "labels": x[labeled] > 0.5,
    }


def described(value):
    """All that a program can see of a result, as JSON."""
    if hasattr(value, "to_dict"):
        return {"type": type(value).__name__, "fields": value.to_dict(), "text": str(value)}
    if isinstance(value, np.ndarray):
        return {"kind": value.dtype.kind, "shape": list(value.shape), "entries": value.tolist()}
    if isinstance(value, tuple):
        return {"type": type(value).__name__, "entries": list(map(described, value))}
    if isinstance(value, tt.Table):
        return {"info": value.info(), "answer": tt.log_complexity(99, 299, table=value)}
    if isinstance(value, tg.Recipe | Exception):
        return repr(value)
    return {"type": type(value).__name__, "value": value}


def answer(call, names):
    try:
        return described(eval(call, names))
    except (ValueError, TypeError) as error:
        return {"raises": type(error).__name__}


def output(command):
    program, *arguments = command.split()
    (script,) = importlib.metadata.entry_points(group="console_scripts", name=program)
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as printed:
        status = script.load()(arguments)
    text = printed.detach().getvalue().decode()
    result = json.loads(text) if "--json" in arguments else text
    if isinstance(result, dict):
        result.pop("seconds", None)
    return {"status": status, "output": result}


def signatures():
    """The name, kind and default of each parameter of each public callable."""
    public = [getattr(package, name) for package in (tt, tg) for name in package.__all__]
    return {
        item.__name__: [
            [p.name, p.kind.name, repr(p.default)]
            for p in inspect.signature(item).parameters.values()
        ]
        for item in public
        if callable(item) and item is not tt.TableError
    }


def arithmetic():
    """Tells apart machines whose logarithms and exponentials differ in the last bit."""
    x = np.arange(1, 20001) / 997
    values = [function(x) for function in (np.log, np.log1p, np.exp, np.expm1)]
    return hashlib.sha256(np.concatenate(values).tobytes()).hexdigest()


def record(folder):
    for name, text in CSV.items():
        (folder / name).write_text(text)
    recipe = tg.Recipe(**RECIPE, points=POINTS)
    (folder / "recipe.toml").write_text(recipe.to_toml())
    tg.build(recipe, folder / "table.h5", workers=1, overwrite=True, progress=False)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(folder):
        names = namespace()
        objects = {name: eval(call, names) for name, call in OBJECTS.items()}
        for name, value in objects.items():
            Path(f"{name}.pickle").write_bytes(pickle.dumps(value, 4))
            if hasattr(value, "to_dict"):
                Path(f"{name}.json").write_text(json.dumps(value.to_dict(), indent=1) + "\n")
        with contextlib.chdir(shutil.copytree(folder, scratch, dirs_exist_ok=True)):
            answers = {
                "arithmetic": arithmetic(),
                "signatures": signatures(),
                "objects": {name: described(value) for name, value in objects.items()},
                "calls": {call: answer(call, names) for call in calls()},
                "commands": {command: output(command) for command in COMMANDS},
            }
    (folder / "answers.json").write_text(json.dumps(answers, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())
