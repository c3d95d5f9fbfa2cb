"""MkDocs hook: the same Markdown serves the repository and the site."""

import logging
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
FROM_THE_ROOT = ("CHANGELOG.md", "CONTRIBUTING.md")
LINK_UPWARDS = re.compile(r"\[([^\[\]]+)\]\((\.\./[^)#\s]*)[^)]*\)")

log = logging.getLogger("mkdocs.hooks")


def on_files(files, config):
    for name in FROM_THE_ROOT:
        text = (ROOT / name).read_text("utf-8").replace("](docs/", "](")
        files.append(File.generated(config, name, content=text))
    return files


def on_page_markdown(markdown, page, **_):
    """The site holds no source files, so a link to one leaves only its text."""

    def unlink(link):
        target = ((DOCS / page.file.src_uri).parent / link[2]).resolve()
        if target.is_relative_to(DOCS):
            return link[0]
        if not target.exists():
            log.warning("%s links to %s, which does not exist", page.file.src_uri, link[2])
        return link[1]

    return LINK_UPWARDS.sub(unlink, markdown)
