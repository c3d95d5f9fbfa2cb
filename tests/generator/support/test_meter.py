"""Progress is a bar on a terminal, plain lines elsewhere, and never a reason to fail."""

import io
import os
import sys

import pytest

from transbound_generator._support.progress import Meter


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Broken(io.StringIO):
    def write(self, text):
        raise BrokenPipeError


def run(monkeypatch, stream, shown=True):
    monkeypatch.setattr(sys, "stderr", stream)
    meter = Meter(shown, leave=True)
    meter.show("begun", 0.25)
    meter.show("too soon", 0.5)
    meter.note("a note")
    meter.show("done", 1.0, at_once=True)
    meter.close()
    return stream and stream.getvalue()


def test_a_log_gets_plain_lines(monkeypatch):
    assert run(monkeypatch, io.StringIO()) == " 25%  begun\na note\n100%  done\n"


def test_a_terminal_gets_one_bar_that_is_redrawn(monkeypatch):
    first, second, rest = run(monkeypatch, Terminal()).split("\n")
    assert first.startswith("\r 25% |###         | begun")
    assert first.endswith("\ra note")
    assert (second.rpartition("\r")[2].strip(), rest) == ("100% |############| done", "")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_that_reports_no_size_gets_a_bar(monkeypatch):
    screen, device = os.openpty()
    with open(screen, "rb", buffering=0) as output, open(device, "w") as stream:
        monkeypatch.setattr(sys, "stderr", stream)
        meter = Meter(True)
        meter.show("begun", 0.25)
        meter.close()
        print("end", file=stream, flush=True)
        assert b"| begun" in output.readline()


@pytest.mark.parametrize("shown", [False, None])
def test_a_log_gets_nothing_unasked(monkeypatch, shown):
    assert run(monkeypatch, io.StringIO(), shown) == ""


def test_the_work_goes_on_without_a_stream_or_without_tqdm(monkeypatch):
    assert run(monkeypatch, None) is None
    assert run(monkeypatch, Broken()) == ""
    monkeypatch.setitem(sys.modules, "tqdm", None)
    assert run(monkeypatch, Terminal()) == ""
