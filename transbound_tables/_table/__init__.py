"""The table: its file format, grid, reader and interpolation, and the closed forms beyond it. It
may import `_numerics`.
"""

from .._loading import lazy_names

# Released pickles name this folder.
__getattr__ = lazy_names(globals(), {"Table": ".table"})
