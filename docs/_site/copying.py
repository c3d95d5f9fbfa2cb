"""MkDocs hook: the copy button of a session takes what was typed, without prompts or output."""

import doctest
import html
import re

BLOCK = re.compile(r'(<div class="[\w -]*highlight")(><pre>.*?</pre>)', re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)", re.MULTILINE)


def on_page_content(content, **_):
    def mark(block):
        shown = html.unescape(re.sub(r"<[^>]*>", "", block[2][1:]))
        if not (text := typed(shown)):
            return block[0]
        return f'{block[1]} data-copy="{html.escape(text)}"{block[2]}'

    return BLOCK.sub(mark, content)


def typed(session):
    if session.startswith("$ "):
        return "\n".join(COMMAND.findall(session))
    sources = [example.source for example in doctest.DocTestParser().get_examples(session)]
    # At Python's prompt, only a blank line ends a loop or a definition.
    return "".join(source + "\n" * (":\n" in source) for source in sources)
