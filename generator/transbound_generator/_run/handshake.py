"""The first thing that a worker runs for each block. It travels as the text of this file.

A pickled function would hold bytecode, which crashes any other version of Python, and a reference
to one would need this package on the scheduler. So import only the standard library here.
"""

import importlib
import platform
import socket


def answer(version: str, request: str) -> bytes:
    try:
        task = importlib.import_module("transbound_generator._run.task")
        found = f"version {task.CODE_VERSION}"
    except (ImportError, AttributeError) as error:
        found = f"no usable version ({error})"
    if found != f"version {version}":
        raise RuntimeError(
            f"a worker on {socket.gethostname()}, with Python {platform.python_version()}, has "
            f"{found} of transbound-tables, but this client has {version}; install the same one "
            "everywhere and restart the workers"
        )
    shard: bytes = task.compute(request)
    return shard
