"""What users install. The installs need a package index."""

import json
import shutil
import subprocess
import sys
import venv
import zipfile

import pytest

import transbound_tables as tt
from conftest import ROOT


def run(*command, cwd=None, check=True):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert not check or done.returncode == 0, done.stderr
    return done


def copy_of_project(folder):
    ignored = shutil.ignore_patterns(".git", ".venv", ".*_cache", "__pycache__", "build", "dist")
    return shutil.copytree(ROOT, folder / "project", ignore=ignored)


def wheel(folder):
    """Built from the source distribution, so that one is tested too."""
    run(sys.executable, "-m", "build", "--no-isolation", "-o", folder, copy_of_project(folder))
    (path,) = folder.glob("*.whl")
    names = zipfile.ZipFile(path).namelist()
    assert {"transbound_tables/py.typed", "transbound_generator/py.typed"} <= set(names)
    assert all(name.startswith("transbound_") for name in names)
    return path


def git_url(folder):
    project = copy_of_project(folder)
    identity = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]):
        run("git", *command, cwd=project)
    return f"git+{project.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, git_url])
def test_does_the_main_job_with_only_numpy_and_h5py(source, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    scripts = tmp_path / "env" / "bin"
    pip = [sys.executable, "-m", "pip", "--python", scripts / "python"]
    run(*pip, "install", "--no-compile", source(tmp_path))
    installed = {item["name"] for item in json.loads(run(*pip, "list", "--format=json").stdout)}
    assert installed == {"numpy", "h5py", "transbound-tables"}

    given = ["--risk", "0.2", "--kl", "5", "--m", "2708", "--N", "99289"]
    printed = json.loads(run(scripts / "transbound", "bound", *given, "--json", cwd=scripts).stdout)
    assert printed["bound"] == pytest.approx(tt.risk_bound(0.2, kl=5, m=2708, N=99289), abs=1e-12)
    assert printed["table_digest"] == tt.Table.open().digest

    for command, extra in [
        (["transbound-gen", "build", "--max-N", "50", "--out", "x.h5"], "[generator]"),
        (["transbound", "plot", "--out", "x.png"], "[plot]"),
    ]:
        failed = run(scripts / command[0], *command[1:], cwd=scripts, check=False)
        assert failed.returncode != 0
        assert failed.stderr.count("\n") == 1
        assert extra in failed.stderr

    for extra in ("sklearn", "numba", "torch", "jax"):
        code = f"import transbound_tables.{extra}"
        assert f"[{extra}]" in run(scripts / "python", "-c", code, cwd=scripts, check=False).stderr
