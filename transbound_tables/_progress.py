"""Progress on standard error, which tqdm draws if it is installed."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

_LAYOUT = "{percentage:3.0f}% |{bar:12}| {remaining} remaining{postfix}"


@contextmanager
def progress(shown: bool | None = None, done: float = 0) -> Iterator[Callable[[float, str], None]]:
    """Gives a function of the share done and a status. With None, it shows only on a terminal."""
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not (on_terminal if shown is None else shown) or not find_spec("tqdm"):
        yield lambda share, status: None
        return
    from tqdm import tqdm

    with tqdm(
        total=1.0,
        initial=done,
        bar_format=_LAYOUT,
        leave=bool(shown),
        delay=0 if shown else 1,
        miniters=0,
        mininterval=0.2 if on_terminal else 10,
    ) as bar:

        def report(share: float, status: str) -> None:
            bar.set_postfix_str(status, refresh=False)
            bar.update(min(share, 1.0) - bar.n)

        yield report
