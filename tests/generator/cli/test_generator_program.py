"""`transbound-gen` gives no traceback, however it is started."""

import subprocess
import sys

import pytest

import transbound_tables as tt
from builds import COMMAND

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX shell and signals")

CTRL_C_AT_FIRST_IMPORT = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
class Finder:
    def find_spec(name, *_):
        if name == "transbound_generator._cli.build":
            signal.raise_signal(signal.SIGINT)
sys.meta_path.insert(0, Finder)
"""


def run(arguments, redirection="", before=""):
    program = [sys.executable, "-c", before + COMMAND, *arguments]
    shell = ["sh", "-c", f'exec "$@" {redirection}', "sh"]
    done = subprocess.run([*shell, *program], capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


def test_ctrl_c_while_the_libraries_load():
    outcome = run(["build", "--max-N=9", "--dry-run"], before=CTRL_C_AT_FIRST_IMPORT)
    assert outcome == (130, "", "transbound-gen: error: interrupted\n")


def test_a_closed_output_is_named():
    outcome = run(["build", "--max-N=9", "--dry-run"], ">&-")
    assert outcome == (1, "", "transbound-gen: error: standard output is closed\n")


@pytest.mark.slow
@pytest.mark.parametrize("closed", ["<&-", "<&- 2>&-", "<&- >&- 2>&-"])
def test_a_build_needs_no_standard_stream(tmp_path, closed):
    out = tmp_path / "t.h5"
    status, _, errors = run(["build", "--max-N=9", "--divergences=dstar", f"--out={out}"], closed)
    assert status == (" >&-" in closed)  # only the last line, which names the file, can fail
    assert "Traceback" not in errors
    assert tt.Table.open(out).max_N == 9
