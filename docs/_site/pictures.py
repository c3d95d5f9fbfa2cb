"""MkDocs hook: a picture links to its full size, and scrolls rather than shrink past legibility."""

import posixpath
import re

from PIL import Image

PICTURE = re.compile(r'<p>(<img [^>]*src="([^"]+\.png)"[^>]*>)</p>')


def on_page_content(content, page, files, **_):
    def frame(found):
        path = posixpath.normpath(posixpath.join(posixpath.dirname(page.url), found[2]))
        with Image.open(files.get_file_from_path(path).abs_src_path) as image:
            points = round(72 * image.width / image.info["dpi"][0])
        link = f'<a href="{found[2]}" title="Enlarge">{found[1]}</a>'
        return f'<div class="picture" style="--drawn-width: {points}px">{link}</div>'

    return PICTURE.sub(frame, content)
