"""Reaching a Dask scheduler, or hosting one. Nothing here waits without a deadline."""

from __future__ import annotations

import json
import logging
import os
import ssl
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

import cryptography  # noqa: F401  (Security.temporary needs it)
import dask
import distributed
from distributed import Security

from .cluster import LOOPBACK, Cluster

_NO_DIAGNOSTICS: dict[str, object] = {
    # Dask always starts its HTTP servers, which ask for no key. These leave them nothing to serve.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,  # it wakes every 10 ms
    # These hold on to finished tasks: about 11 MB, once they are full.
    "distributed.admin.low-level-log-length": 10,
    "distributed.diagnostics.computations.max-history": 1,
}
_CLOSING_SECONDS = 3

Answer = TypeVar("Answer")
untyped_dask: Any = distributed  # its own annotations are partial


@contextmanager
def hosted_scheduler(host: str) -> Iterator[tuple[Cluster, dict[str, object]]]:
    """A scheduler in this process with a key of its own, and Dask's settings for its workers."""
    security = untyped_dask.Security.temporary()
    with (
        # Dask imports from its scratch folder, by default one in /tmp that anyone may have made.
        tempfile.TemporaryDirectory(prefix="transbound-", ignore_cleanup_errors=True) as scratch,
        dask.config.set(_NO_DIAGNOSTICS | {"temporary-directory": scratch}),
        untyped_dask.LocalCluster(
            n_workers=0,
            host=host,
            security=security,
            dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        untyped_dask.Client(cluster, set_as_default=False) as client,
    ):
        key = {
            "distributed.comm.require-encryption": True,
            "distributed.comm.tls.ca-file": security.tls_ca_file,
            "distributed.comm.tls.worker.cert": security.tls_worker_cert,
            "distributed.comm.tls.worker.key": security.tls_worker_key,
        }
        yield Cluster(client), _NO_DIAGNOSTICS | key


@contextmanager
def running_scheduler(address: str, security: Security, timeout: float) -> Iterator[Cluster]:
    """Someone else's scheduler, which is left running."""
    files = untyped_dask.Security.get_tls_config_for_role(security, "client")
    has_certificate = files["ca_file"] and files["cert"]
    if "://" not in address:
        address = f"{'tls' if has_certificate else 'tcp'}://{address}"
    if address.startswith("tls://") and not has_certificate:
        raise ValueError(f"{address} needs --tls-ca-file, --tls-cert and --tls-key")
    try:
        client = _within(
            timeout + _CLOSING_SECONDS,
            lambda: untyped_dask.Client(
                address, security=security, timeout=timeout, set_as_default=False
            ),
        )
    except Exception as error:  # whatever else listens there can cause any error
        cause = str(error.__cause__ or error) or f"no answer in {timeout:g} s"
        raise ConnectionError(
            f"cannot reach a scheduler at {address} ({cause.rpartition('>: ')[2]}); check the "
            "address, and that both sides agree on TLS"
        ) from error
    try:
        yield Cluster(client)
    finally:
        with suppress(Exception):  # the scheduler may be gone
            _within(_CLOSING_SECONDS, client.close)


def address_in(scheduler_file: str, timeout: float) -> str:
    """Waits for the file, since a batch script starts the scheduler and the build together."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            with open(scheduler_file, "rb") as file:
                return str(json.load(file)["address"])
        except FileNotFoundError:
            problem = f"did not appear in {timeout:g} s"
        except (ValueError, KeyError, TypeError):
            problem = 'is not JSON with an "address"'
        if time.monotonic() > deadline:
            raise ConnectionError(f"the scheduler file {scheduler_file} {problem}")
        time.sleep(0.1)


def client_security(ca_file: str | None, cert: str | None, key: str | None) -> Security:
    """TLS from these files, or else whatever Dask's own configuration says."""
    given = {"tls_ca_file": ca_file, "tls_client_cert": cert, "tls_client_key": key}
    files = {field: path for field, path in given.items() if path is not None}
    if files and not (ca_file and cert):
        raise ValueError("TLS needs both --tls-ca-file and --tls-cert")
    for path in files.values():
        if not os.path.isfile(path):
            raise FileNotFoundError(f"the TLS file {path} does not exist")
    security = untyped_dask.Security(**files)
    try:
        security.get_connection_args("client")
    except ssl.SSLError as error:
        raise ValueError(f"cannot use the TLS files {', '.join(files.values())}: {error}") from None
    return cast(Security, security)


def _within(seconds: float, function: Callable[[], Answer]) -> Answer:
    """Dask's timeouts do not cover a peer that accepts a connection and then says nothing."""
    outcome: futures.Future[Answer] = futures.Future()

    def call() -> None:
        try:
            outcome.set_result(function())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return outcome.result(seconds)
