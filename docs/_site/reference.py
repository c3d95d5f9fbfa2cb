"""MkDocs hook: fills in the reference from the docstrings and the parsers.

In the repository these two pages are tables with a row for each name or command. On the site each
row links to a full entry, which takes over the row's links to a guide and a proof.
"""

import argparse
import html
import re
from pathlib import Path

from transbound_generator._cli.program import make_parser as generator_parser
from transbound_tables._cli.program import make_parser

REFERENCE = Path(__file__).resolve().parents[1] / "reference"
NAME_ROW = re.compile(r"^\| `([\w.]+)` \| (.+) \| (\[.+\)) \| (\[.+\)) \|$", re.MULTILINE)
NAME_HEAD = ("| Name | Gives | Guide | Proof |\n|---|---|---|---|", "| Name | Gives |\n|---|---|")
LINKS_THEN_HEADING = re.compile(r"(<p>Guide: .*</p>)\s*(<div class=.doc (?s:.*?)</h3>)")
COMMAND_ROW = re.compile(r"^\| `(transbound(?:-gen)? \w+)` \|", re.MULTILINE)


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri == "reference/api.md":
        return "".join(map(with_docstrings, re.split(r"(?m)^(?=## )", markdown)))
    if page.file.src_uri == "reference/commands.md":
        linked = COMMAND_ROW.sub(lambda row: f"| [`{row[1]}`](#{anchor(row[1])}) |", markdown)
        return linked + "".join(map(describe, commands()))
    return markdown


def on_page_content(content, **_):
    """mkdocstrings writes an entry whole, so its links are moved under the heading afterwards."""
    return LINKS_THEN_HEADING.sub(r"\2\1", content)


def anchor(command):
    return command.replace(" ", "-")


def full_name(name):
    return re.sub(r"^tt\.", "transbound_tables.", name)


def short_name(name):
    return name.removeprefix("transbound_tables.")


def with_docstrings(section):
    def link(row):
        return f"| [`{short_name(row[1])}`][{full_name(row[1])}] | {row[2]} |"

    def entry(row):
        name, _, guide, proof = row
        title = re.sub(r"^(tt|transbound_generator)\.", "", short_name(name))
        return (
            f"\nGuide: {titled(guide)} · Proof: {titled(proof)}\n"
            f"\n::: {full_name(name)}\n    options: {{heading: {title}, toc_label: {title}}}\n"
        )

    entries = map(entry, NAME_ROW.findall(section))
    return NAME_ROW.sub(link, section).replace(*NAME_HEAD) + "".join(entries) + "\n"


def titled(link):
    """The same link, with its page's title as the text."""
    target = link.partition("](")[2].removesuffix(")")
    page = REFERENCE / target.partition("#")[0]
    title = page.read_text("utf-8").partition("\n")[0].removeprefix("# ")
    return f"[{title}]({target})"


def commands():
    for program in (make_parser(), generator_parser()):
        for action in program._actions:
            if isinstance(action, argparse._SubParsersAction):
                yield from action.choices.values()


def describe(command):
    summary = command.description
    lines = ["", f"## {command.prog}", "", f"{summary[0].upper()}{summary[1:]}.", ""]
    lines += ["| Argument | Meaning |", "|---|---|"]
    formatter = command._get_formatter()
    for action in command._actions:
        if action.dest == "help" or action.help == argparse.SUPPRESS:
            continue
        usage = formatter._format_action_invocation(action).replace(",", ", ")
        meaning = formatter._expand_help(action) if action.help else ""
        meaning = re.sub(r"([|*_\[\]])", r"\\\1", html.escape(meaning, quote=False))
        lines.append(f"| `{usage}` | {'Required: ' * action.required}{meaning} |")
    return "\n".join(lines) + "\n"
