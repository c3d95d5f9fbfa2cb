"""A fork while another thread makes the first call must leave the child able to answer."""

import os
import subprocess
import sys

import pytest

# The thread is held up at the first file that it opens, be it a module or the table.
SCRIPT = """
import os, signal, sys, threading, time
import transbound_tables as tt

def call():
    return tt.{call}

def hold_up(event, arguments):
    if event == "open" and threading.current_thread() is thread and not reached.is_set():
        reached.set()
        time.sleep(0.1)

thread, reached = threading.Thread(target=call), threading.Event()
sys.addaudithook(hold_up)
thread.start()
assert reached.wait(20)
if not (child := os.fork()):
    signal.alarm(10)
    call()
    os._exit(0)
sys.exit(os.waitpid(child, 0)[1] != 0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    "call",
    [
        "risk_bound([0.1, 0.2], kl=5, m=251, N=503)",
        "risk_bound(0.2, kl=5, m=251, N=503, divergence='mixture')",
        "certify(0.2, kl=5, m=251, N=503)",
    ],
)
def test_the_child_answers(call):
    subprocess.run([sys.executable, "-c", SCRIPT.format(call=call)], check=True, timeout=60)
