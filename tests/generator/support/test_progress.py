"""Progress is a bar on a terminal, plain lines elsewhere, and never a reason to fail."""

import io
import os
import subprocess
import sys
import time

import pytest
import tqdm.std

from transbound_tables._progress import note, progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Broken(io.StringIO):
    def write(self, text):
        raise BrokenPipeError


@pytest.fixture
def run(monkeypatch):
    """Reports at the given seconds of a clock that only the test moves."""
    clock = [time.time()]
    monkeypatch.setattr(tqdm.std, "time", lambda: clock[0])

    def run(stream, reports, shown=True, done=0):
        monkeypatch.setattr(sys, "stderr", stream)
        start = clock[0]
        with progress(shown, done) as report:
            for seconds, share, status in reports:
                clock[0] = start + seconds
                report(share, status)
        return stream.getvalue() if stream and not stream.closed else None

    return run


STEPS = [(0, 0.0, "begun"), (0.1, 0.1, "too soon"), (20, 0.25, "on"), (21, 1.5, "done")]


def test_a_log_gets_whole_lines_now_and_then(run):
    assert run(io.StringIO(), STEPS) == (
        "0% |            | begun, ? remaining\n"
        "25% |###         | on, 01:00 remaining\n"
        "100% |############| done, 00:00 remaining\n"
    )


def test_a_terminal_gets_one_line_that_is_redrawn(run):
    line, rest = run(Terminal(), STEPS).split("\n")
    assert "\r 25% |###         | on, 01:00 remaining" in line
    assert line.rpartition("\r")[2].strip() == "100% |############| done, 00:00 remaining"
    assert rest == ""


def test_the_time_left_counts_neither_earlier_work_nor_the_wait_for_the_first_report(run):
    steps = [(3600, 0.5, "resumed"), (3615, 0.5, "idle"), (3630, 0.75, "on")]
    assert run(io.StringIO(), steps, done=0.5).endswith("| on, 00:30 remaining\n")


def test_an_unknown_share_shows_only_the_status(run):
    assert run(io.StringIO(), [(0, None, "one"), (1, None, "two")]) == "one\ntwo\n"


def test_unasked_it_shows_only_long_work_on_a_terminal_and_leaves_no_line(run):
    assert run(io.StringIO(), STEPS, shown=None) == ""
    assert run(Terminal(), STEPS, shown=False) == ""
    assert run(Terminal(), STEPS[:2], shown=None) == ""
    drawn = run(Terminal(), STEPS, shown=None)
    assert "| on, " in drawn
    assert "\n" not in drawn


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_that_reports_no_size_gets_a_bar(monkeypatch):
    screen, device = os.openpty()
    with open(screen, "rb", buffering=0) as output, open(device, "w") as stream:
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.setattr(sys, "__stdout__", stream)
        with progress(True) as report:
            report(0.25, "begun")
        assert b"| begun" in output.readline()


def test_the_work_goes_on_without_a_stream_or_without_tqdm(run, monkeypatch, capsys):
    closed = io.StringIO()
    closed.close()
    for stream in (None, closed, Broken()):
        assert not run(stream, STEPS)
        note("lost")
    assert capsys.readouterr().out == ""
    monkeypatch.setitem(sys.modules, "tqdm", None)
    assert run(Terminal(), STEPS) == ""


def test_a_bar_starts_no_thread_and_leaves_multiprocessing_to_the_user():
    code = """
import multiprocessing, threading
from transbound_tables._progress import progress
with progress(True) as report:
    report(0.5, "half")
    print(threading.active_count(), multiprocessing.get_start_method(allow_none=True))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1 None\n"
