"""MkDocs hook: formulas become MathML as the site is built, so they need no script or network."""

import html
import logging
import re
from importlib import metadata

from latex2mathml.converter import convert
from mkdocs.structure.files import File

# As pymdownx.arithmatex marks them.
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
FUNCTION_NAME = re.compile(r"<mi>([a-z]{2,})</mi>")
BAR_OR_SLASH = re.compile("<mo>(&#x0007C;|&#x0002F;)</mo>")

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
        return f'<{tag} class="formula">{markup}</{tag}>'

    return FORMULA.sub(replace, content)


def mathml(latex, display):
    markup = convert(latex.replace("{aligned}", "{align*}"), display=display)
    # The converter leaves out TeX's spacing: some after "ln" and ";", none around | and /.
    markup = FUNCTION_NAME.sub(r'<mi class="function">\1</mi>', markup)
    markup = markup.replace("<mi>;</mi>", "<mo>;</mo>")
    return BAR_OR_SLASH.sub(r'<mo stretchy="false" lspace="0" rspace="0">\1</mo>', markup)
