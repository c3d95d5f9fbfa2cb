"""Griffe extension: show a docstring's parameters and attributes as they are written.

Griffe would repeat the text of "m, N" for each name, give them all the first one's type, and fill
in types from our private aliases.
"""

import re

import griffe

LISTS = (griffe.DocstringSectionParameters, griffe.DocstringSectionAttributes)


class AsWritten(griffe.Extension):
    def on_function_instance(self, *, func, **_):
        restore(func.docstring)

    def on_class_members(self, *, cls, **_):
        restore(cls.docstring)


def restore(docstring):
    for section in docstring.parsed if docstring else ():
        if section.title == "See Also":
            section.value.contents = re.sub(r"(?m)^([\w.]+) :", r"- `\1`:", section.value.contents)
        if not isinstance(section, LISTS):
            continue
        entries = []
        for entry in section.value:
            line = re.search(
                rf"(?m)^({re.escape(entry.name)}(?:, \w+)*)(?: : (.*))?$", docstring.value
            )
            if line:  # otherwise it is a later name on a line that is already kept
                entry.name, entry.annotation, entry.value = line[1], line[2], None
                entries.append(entry)
        section.value = entries
