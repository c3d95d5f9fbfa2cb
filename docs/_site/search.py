"""MkDocs hook: ranks search results by the part of the manual that they are in."""

import json
from pathlib import Path

# The index rounds its scores, so the others are raised rather than the proofs lowered.
BOOSTS = {"guide": 4e6, "reference": 1e6, "operations": 1e6, "proofs": 1}
ELSEWHERE = 2e5
ENTRY = "reference/api.html#transbound_"


def on_post_build(config):
    path = Path(config.site_dir, "search", "search_index.json")
    index = json.loads(path.read_text("utf-8"))
    names = {part["title"] for part in index["docs"] if part["location"].startswith(ENTRY)}
    for part in index["docs"]:
        part["boost"] = BOOSTS.get(part["location"].partition("/")[0], ELSEWHERE)
        if "#" not in part["location"]:
            # The theme would rank a page with half the query above a section with all of it.
            part["boost"] /= 2
        elif part["location"].startswith(ENTRY) and extends_another(part["title"], names):
            part["boost"] /= 4
    path.write_text(json.dumps(index, separators=(",", ":")), "utf-8")


def extends_another(title, names):
    """A query matches prefixes and favours rare words: `risk_bound` would lose to its gradient."""
    last = title.lower().rpartition(".")[2]
    return any(last.startswith(name) for name in names - {title})
