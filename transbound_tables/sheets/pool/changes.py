"""How a pool differs from the one that a sample was drawn from."""

from __future__ import annotations

from .locator import locate
from .reading import Pool, other_columns
from .stamp import STAMPED_COLUMNS, Stamp, digest_of_predictions


def change_since(stamp: Stamp, pool: Pool) -> str | None:
    """The pool has been read, and must still be open."""
    change = _change(stamp, pool)
    row = _changed_row(stamp, pool) if change else None
    return f"{change}; {row}" if row else change


def _change(stamp: Stamp, pool: Pool) -> str | None:
    if pool.N != stamp.N:
        return f"it had {stamp.N:,} rows, and has {pool.N:,}"
    if digest_of_predictions(pool.predictions.codes(), pool.classes.codes) != stamp.predictions:
        return "some prediction differs, or the order of the rows, or the encoding"
    digests = pool.digests.result()
    if set(stamp.columns) <= set(digests.values()):
        return None
    titles = [pool.sheet.header.names[at] for at in digests if digests[at] not in stamp.columns]
    which = f"probably {titles[0]!r:.40}" if titles else "or is gone"
    return f"the predictions are the same, but another column differs, {which}"


def _changed_row(stamp: Stamp, pool: Pool) -> str | None:
    """The stamp does not say where its columns stood, so each guess at them takes a pass."""
    if not stamp.locator or abs(pool.N - stamp.N) > 1:
        return None
    digests = pool.digests.result()
    as_they_stand = tuple(at for at in other_columns(pool.sheet)[:STAMPED_COLUMNS] if at in digests)
    # New columns usually come last, so of those that match no digest the first are the old ones.
    likeliest = sorted(digests, key=lambda at: digests[at] not in stamp.columns)
    for columns in dict.fromkeys((as_they_stand, tuple(sorted(likeliest[: len(stamp.columns)])))):
        again = Pool(pool.sheet, columns, marked=True)
        again.read()
        if row := locate(stamp.locator, again.row_marks(), again.N - stamp.N):
            return row
    return None
