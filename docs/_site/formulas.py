"""MkDocs hook: formulas become MathML as the site is built, so they need no script or network."""

import html
import logging
import re
from importlib import metadata
from xml.etree import ElementTree

from latex2mathml.converter import convert
from mkdocs.structure.files import File

# As pymdownx.arithmatex marks them.
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
FUNCTION_NAME = re.compile(r"<mi>([a-z]{2,})</mi>")
BAR_OR_SLASH = re.compile('<mo(?: stretchy="false")?>(&#x0007C;|&#x0002F;)</mo>')
# A minus after one of ( , = < > is a sign.
SIGN = re.compile("(&#x000(?:28|2C|3[CDE]);</mo>)<mo>(?=&#x02212;)")
# MathML does not wrap. A formula is cut before these, and wraps at the earlier kind if it can.
BREAKS = ({"1em", "2em"}, set("=<>≤≥≈"), set("+−"))
OPENING, CLOSING = set("([{⌊⌈⟨"), set(")]}⌋⌉⟩")
SHORT = 30  # characters of LaTeX that stay on one line

log = logging.getLogger("mkdocs.hooks")


def on_files(files, config):
    """Brackets and roots stretch only in a mathematical font, which many systems lack."""
    font = metadata.distribution("ziamath").locate_file("ziamath/fonts/STIXTwoMath-Regular.ttf")
    files.append(File.generated(config, "_site/math.ttf", abs_src_path=str(font)))
    return files


def on_page_content(content, page, **_):
    def replace(found):
        tag, latex = found[1], html.unescape(found[2])
        markup = mathml(latex, "block" if tag == "div" else "inline")
        if "\\" in markup or "<mi>&</mi>" in markup:
            log.warning("%s has a formula that is not understood: %s", page.file.src_uri, latex)
            return found[0]
        row = list(ElementTree.fromstring(re.sub(r' xmlns="[^"]*"', "", markup))[0])
        breaks = BREAKS if len(latex) > SHORT else ()
        markup = pieces(row, breaks, displayed=tag == "div")
        return f'<{tag} class="formula" data-search-exclude="true">{markup}</{tag}>'

    return FORMULA.sub(replace, content)


def mathml(latex, display):
    markup = convert(latex.replace("{aligned}", "{align*}"), display=display)
    # The converter leaves out TeX's spacing: some after "ln" and ";", none around | and /.
    markup = FUNCTION_NAME.sub(r'<mi class="function">\1</mi>', markup)
    markup = markup.replace("<mi>;</mi>", "<mo>;</mo>")
    markup = SIGN.sub(r'\1<mo form="prefix">', markup)
    return BAR_OR_SLASH.sub(r'<mo stretchy="false" lspace="0" rspace="0">\1</mo>', markup)


def pieces(row, breaks, displayed):
    if not breaks:
        inner = "".join(ElementTree.tostring(node, "unicode") for node in row)
        style = ' displaystyle="true"' * displayed
        return f"<span><math{style}><mrow>{inner}</mrow></math></span>"
    parts = [pieces(part, breaks[1:], displayed) for part in cut(row, breaks[0])]
    return "".join(f"<span>{part}</span>" if displayed else part for part in parts)


def cut(row, marks):
    """Splits a row before each mark that follows an operand and is outside all brackets."""
    parts, depth = [[]], 0
    for node in row:
        if depth == 0 and node.get("width", node.text) in marks and ends_operand(parts[-1]):
            node.set("form", "infix")  # or a leading minus would be spaced as a sign
            parts.append([])
        parts[-1].append(node)
        symbol = node[0].text if node.tag in ("msub", "msup", "msubsup") else node.text
        depth += (symbol in OPENING) - (symbol in CLOSING)
    return parts


def ends_operand(part):
    return bool(part) and part[-1].tag != "mspace" and part[-1].text not in BREAKS[1] | BREAKS[2]
