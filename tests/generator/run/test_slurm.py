"""Builds through a real Slurm: the one that .ci/slurm.sh starts, and never a site's own."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from builds import alive, building, listening_hosts, undisturbed, wait_until
from transbound_generator._run.slurm import _Job, _listed, _Pool
from transbound_generator._run.slurm_job import Jobs


def on_test_cluster():
    configuration = Path(os.environ.get("SLURM_CONF", ""))
    return configuration.is_file() and "ClusterName=transbound-test" in configuration.read_text()


def needs_slurm(test):
    reason = "no test Slurm is running; .ci/run starts one with .ci/slurm.sh"
    return pytest.mark.slow(pytest.mark.skipif(not on_test_cluster(), reason=reason)(test))


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def jobs_from(folder):
    """Other tests may have jobs too."""
    rows = (line.split(maxsplit=1) for line in slurm("squeue", "-aho", "%i %Z").splitlines())
    return [job for job, origin in rows if origin == str(folder)]


def workers_in(folder):
    return [
        process
        for process in psutil.process_iter(["cwd", "cmdline"])
        if process.info["cwd"] == str(folder)
        and "distributed.cli.dask_worker" in (process.info["cmdline"] or ())
    ]


@pytest.fixture(autouse=True)
def nothing_outlives_a_test(tmp_path):
    """Even one that fails while a worker is frozen, which can then escape Slurm."""
    yield
    if on_test_cluster():
        for job in jobs_from(tmp_path):
            subprocess.run(["scancel", job], check=False)
        for worker in workers_in(tmp_path):
            with suppress(psutil.NoSuchProcess):
                for process in [*worker.children(recursive=True), worker]:
                    process.kill()


@needs_slurm
def test_a_cancelled_job_is_replaced_and_the_table_is_the_same(tmp_path):
    logs = tmp_path / "Zoë's logs #1, 100%j"
    options = ["--slurm", 1, "--slurm-logs", logs, "--slurm-partition", "debug"]
    with building(tmp_path / "table.h5", *options, cwd=tmp_path) as build:
        build.wait_for_shards()
        (worker,) = workers_in(tmp_path)
        try:
            worker.suspend()
            assert set(listening_hosts([build.process, worker])) == {"127.0.0.1"}
            assert any(word.startswith("tls://127.0.0.1:") for word in worker.cmdline())
            assert "PRIVATE KEY" not in " ".join(worker.cmdline())
            (job,) = jobs_from(tmp_path)
            slurm("scancel", job)
        finally:
            with suppress(psutil.NoSuchProcess):
                worker.kill()
        assert build.succeeds() == undisturbed()
    assert len(list(logs.glob("*.err"))) == 2
    wait_until(lambda: not jobs_from(tmp_path), "the jobs to end")


@needs_slurm
def test_ctrl_c_cancels_jobs_of_several_workers(tmp_path):
    options = ["--slurm", 1, "--slurm-cores", 2, "--interface", "lo"]
    with building(tmp_path / "t.h5", *options, cwd=tmp_path) as build:
        build.wait_for_shards(1)
        (nannies,) = workers_in(tmp_path)
        processes = [nannies, *nannies.children(recursive=True)]
        assert set(listening_hosts(processes)) == {"127.0.0.1"}
        scratch = Path(nannies.environ()["DASK_TEMPORARY_DIRECTORY"])
        assert (scratch.stat().st_mode & 0o777, os.listdir(scratch)) == (
            0o700,
            ["dask-scratch-space"],
        )
        build.press_ctrl_c()
        assert "interrupted" in build.fails(130)
    wait_until(lambda: not jobs_from(tmp_path) and not any(map(alive, processes)), "the job to end")
    assert os.listdir(tmp_path) == ["t.h5.shards"]
    assert not scratch.exists()


@needs_slurm
def test_jobs_that_never_start_are_cancelled(tmp_path):
    options = ["--slurm", 2, "--slurm-option=--hold", "--worker-timeout", 2]
    with building(tmp_path / "t.h5", *options, cwd=tmp_path) as build:
        assert "no worker was connected to tls://127.0.0.1" in build.fails()
    assert jobs_from(tmp_path) == []


@needs_slurm
def test_jobs_that_slurm_has_forgotten_count_as_ended_and_do_not_hinder_cancelling(
    tmp_path, capsys
):
    jobs = Jobs(1, options=["--hold", f"--chdir={tmp_path}", "--output=/dev/null"])
    pool = _Pool(jobs, "#!/bin/sh\n", "")
    pool.maintain(0)
    (job,) = jobs_from(tmp_path)
    assert _listed("", ["999999", job]) == {job}
    assert _listed("", ["999999"]) == _listed("", ["999998", "999999"]) == set()
    slurm("scontrol", "update", f"JobId={job}", "Name=renamed")
    pool._jobs.insert(0, _Job("999999", "", submitted=0))
    pool.stop()
    assert (jobs_from(tmp_path), capsys.readouterr().err) == ([], "")


@needs_slurm
def test_jobs_that_fail_at_once_stop_the_build(tmp_path):
    broken = os.environ | {"DASK_JOBQUEUE__SLURM__PYTHON": "/bin/false"}
    with building(tmp_path / "t.h5", "--slurm", 1, cwd=tmp_path, env=broken) as build:
        assert "Slurm jobs keep ending as soon as they start" in build.fails()


@needs_slurm
def test_a_job_that_slurm_refuses(tmp_path):
    with building(tmp_path / "t.h5", "--slurm", 1, "--slurm-partition", "absent") as build:
        assert "invalid partition specified: absent" in build.fails()


def held_job(folder, *options, site="", **variables):
    """What Slurm makes of a request: its fields, and the script."""
    (folder / "jobqueue.yaml").write_text(f"jobqueue:\n  slurm: {{{site}}}\n")
    env = os.environ | variables | {"DASK_CONFIG": str(folder / "jobqueue.yaml")}
    options = ["--slurm", 1, "--slurm-option=--hold", *options]
    with building(folder / "t.h5", *options, cwd=folder, env=env) as build:
        (job,) = build.wait_for(lambda: jobs_from(folder), "a job")
        lines = slurm("scontrol", "show", "job", job)
        script = slurm("scontrol", "write", "batch_script", job, "-")
        build.press_ctrl_c()
        build.fails(130)
    assert jobs_from(folder) == []
    return dict(re.findall(r"(\w+)=(.*?)(?=\s+\S+=|\s*$)", lines, re.MULTILINE)), script


@needs_slurm
def test_our_options_outrank_the_variables_and_the_site(tmp_path):
    fields, _ = held_job(
        tmp_path, "--slurm-account=mine", "--slurm-partition=debug", "--slurm-walltime=00:07:00",
        "--slurm-memory=4000", "--slurm-logs=my logs", "--slurm-option=--comment 'two words'",
        site="job-extra-directives: [--account=site, --mem-per-cpu=10M]",
        SBATCH_ACCOUNT="other", SBATCH_PARTITION="absent", SBATCH_TIMELIMIT="9",
        SBATCH_MEM_PER_CPU="20", SBATCH_OUTPUT="elsewhere", SBATCH_JOB_NAME="other",
        SBATCH_WAIT="1", SBATCH_ARRAY_INX="1-3", SCANCEL_ACCOUNT="other",
    )  # fmt: skip
    keys = "Account", "Partition", "TimeLimit", "MinMemoryNode", "Comment"
    assert [fields[key] for key in keys] == ["mine", "debug", "00:07:00", "4000M", "two words"]
    assert fields["StdOut"].startswith(f"{tmp_path}/my logs/")


@needs_slurm
@pytest.mark.parametrize(
    ("options", "settings"),
    [
        (["--slurm-option=--mem-per-cpu=300"], {}),
        ([], {"SBATCH_MEM_PER_CPU": "300"}),
        ([], {"site": "job-extra-directives: [--mem-per-cpu=300]"}),
    ],
)
def test_memory_per_cpu_replaces_our_default(tmp_path, options, settings):
    fields, _ = held_job(tmp_path, *options, **settings)
    assert (fields["MinMemoryCPU"], fields.get("MinMemoryNode")) == ("300M", None)


@needs_slurm
@pytest.mark.parametrize("joint", "-_")
def test_a_sites_directives_and_prologue_are_kept(tmp_path, joint):
    site = (
        f"job{joint}extra{joint}directives: [--comment=site], account: site, "
        f"job{joint}script{joint}prologue: [module load x], log{joint}directory: site logs"
    )
    fields, script = held_job(tmp_path, site=site, SBATCH_ACCOUNT="variable")
    assert (fields["Comment"], fields["Account"]) == ("site", "variable")
    assert fields["StdErr"].startswith(f"{tmp_path}/site logs/")
    assert "\nmodule load x\n" in script


def test_a_machine_without_slurm(tmp_path):
    with building(tmp_path / "t.h5", "--slurm", 1, env=os.environ | {"PATH": ""}) as build:
        assert "sbatch was not found" in build.fails()
