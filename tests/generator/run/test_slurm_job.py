"""What is asked of sbatch, without running it."""

import os

import dask
import pytest

from transbound_generator._run.slurm_job import Jobs, job_script, sbatch_arguments


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SBATCH_")]:
        monkeypatch.delenv(name)


def script_lines(site, **given):
    with dask.config.set({f"jobqueue.slurm.{key}": value for key, value in site.items()}):
        return job_script(Jobs(1, **given), "tls://127.0.0.1:1", {}).splitlines()


@pytest.mark.parametrize(
    ("size", "megabytes"),
    [("4000", 4000), ("4000m", 4000), ("4G", 4096), ("4 GB", 4096), ("1.5GiB", 1536), ("0", 0)],
)
def test_memory_has_slurms_units(size, megabytes):
    assert sbatch_arguments(Jobs(1, memory=size)) == [f"--mem={megabytes}M"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"memory": "4,000"}, "--slurm-memory must be a size like 4G"),
        ({"memory": "4G", "options": ["--mem-per-cpu 1G"]}, "both set the memory"),
        ({"options": ["qos=long"]}, "must be an option"),
        ({"logs": "a\\b"}, "with a backslash"),
    ],
)
def test_what_sbatch_would_misread_is_refused(given, message):
    with pytest.raises(ValueError, match=message):
        sbatch_arguments(Jobs(1, **given))


@pytest.mark.parametrize(
    ("directives", "given", "expected"),
    [
        ([], {"cores": 3}, ["--mem=3G"]),
        ([], {"options": ["--mem-bind=local"]}, ["--mem=1G"]),
        ([], {"options": ["--mem-per-cpu=2G"]}, []),
        (["--mem-per-cpu=2G"], {}, ["--mem-per-cpu=2G"]),
        (["--mem=5G"], {}, ["--mem=5G"]),
        (["--mem-per-cpu 2G --mem-bind=none"], {"memory": "4G"}, ["--mem-bind=none"]),
    ],
)
def test_the_memory_is_set_once(directives, given, expected):
    lines = script_lines({"job-extra-directives": directives}, **given)
    assert [line.removeprefix("#SBATCH ") for line in lines if "#SBATCH --mem" in line] == expected


@pytest.mark.filterwarnings("ignore:.* has been renamed:FutureWarning")
def test_the_former_names_of_a_sites_settings_count():
    lines = script_lines({"job-extra": ["--qos=long"], "env-extra": ["module load x"]})
    assert {"#SBATCH --qos=long", "module load x"} < set(lines)
