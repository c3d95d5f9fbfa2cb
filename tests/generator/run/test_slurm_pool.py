"""Following and replacing jobs, against a mock of sbatch, squeue and scancel with its own clock."""

from types import SimpleNamespace

import pytest

from transbound_generator._run import slurm
from transbound_generator._run.slurm_job import Jobs


class Site:
    """As the manual pages describe them: squeue lists one cluster, and no hidden partition."""

    def __init__(self, cluster="", hidden=False, life=lambda number: 1e9):
        self.cluster, self.hidden, self.life = cluster, hidden, life
        self.now, self.submitted, self.ends = 0.0, 0, {}
        self.squeue_error, self.blind, self.renames = None, False, False

    def alive(self):
        return [number for number, end in self.ends.items() if end > self.now]

    def run(self, command, text=""):
        program, *words = command
        options = dict(word.partition("=")[::2] for word in words if word.startswith("--"))
        if program == "sbatch":
            assert "--parsable" in options
            self.submitted += 1
            self.name = "renamed" if self.renames else options["--job-name"]
            self.ends[str(self.submitted)] = self.now + self.life(self.submitted)
            return f"Charged to account 7\n{self.submitted}{self.cluster and ';'}{self.cluster}\n"
        jobs = self.alive() if options.get("--clusters", "") == self.cluster else []
        if program == "scancel":
            for number in jobs:
                if number in words or options.get("--name") == self.name:
                    del self.ends[number]
            return ""
        if self.squeue_error:
            raise RuntimeError(f"squeue failed: {self.squeue_error}")
        if self.blind or (self.hidden and not options.keys() & {"--all", "--jobs"}):
            jobs = []
        asked = options["--jobs"].split(",")
        if len(asked) == 1 and asked[0] not in jobs:
            raise RuntimeError("squeue failed: slurm_load_jobs error: Invalid job id specified")
        heading = [f"CLUSTER: {self.cluster}"] if self.cluster else []
        return "\n".join(heading + [number for number in jobs if number in asked])


@pytest.fixture
def pool_on(monkeypatch):
    def start(site, jobs=3):
        monkeypatch.setattr(slurm, "_run", site.run)
        monkeypatch.setattr(slurm, "time", SimpleNamespace(monotonic=lambda: site.now))
        return slurm._Pool(Jobs(jobs), "script", "advice")

    return start


def keep(pool, site, seconds, working=True):
    for _ in range(seconds):
        pool.maintain(int(site.now) * working)
        site.now += 1


@pytest.mark.parametrize("where", [{}, {"hidden": True}, {"cluster": "far2"}], ids=str)
@pytest.mark.parametrize("renames", [False, True])
def test_three_jobs_stay_three_and_are_all_cancelled(pool_on, where, renames):
    site = Site(**where)
    site.renames = renames
    pool = pool_on(site)
    keep(pool, site, 600)
    assert site.submitted == len(site.alive()) == 3
    pool.stop()
    assert site.alive() == []


@pytest.mark.parametrize("jobs", [1, 3])
def test_jobs_that_run_out_of_time_are_replaced_for_as_long_as_blocks_get_done(pool_on, jobs):
    site = Site(cluster="far2", life=lambda number: 300)
    pool = pool_on(site, jobs)
    keep(pool, site, 6000)
    assert 18 * jobs <= site.submitted <= 20 * jobs
    with pytest.raises(RuntimeError, match="keep ending with no block done; advice"):
        keep(pool, site, 6000, working=False)


def test_a_job_that_always_fails_is_given_up_while_the_others_work(pool_on):
    site = Site(life=lambda number: 1e9 if number <= 2 else 1)
    keep(pool_on(site), site, 6000)
    assert (site.submitted, site.alive()) == (12, ["1", "2"])


def test_jobs_that_squeue_never_shows_are_few_and_cancelled(pool_on):
    site = Site(cluster="far2")
    site.blind = True
    pool = pool_on(site)
    with pytest.raises(RuntimeError, match="keep ending as soon as they start"):
        keep(pool, site, 600)
    pool.stop()
    assert (site.submitted, site.alive()) == (12, [])


def test_a_busy_controller_causes_no_submission(pool_on):
    site = Site()
    site.squeue_error = "Socket timed out on send/recv operation"
    keep(pool_on(site), site, 600)
    assert site.submitted == 3


def test_a_job_without_a_number_stops_the_build_and_is_cancelled_by_name(pool_on, monkeypatch):
    site = Site()
    pool = pool_on(site)
    monkeypatch.setattr(slurm, "_run", lambda *arguments: site.run(*arguments) and "")
    with pytest.raises(RuntimeError, match="sbatch gave no job number"):
        pool.maintain(0)
    pool.stop()
    assert (site.submitted, site.alive()) == (1, [])
