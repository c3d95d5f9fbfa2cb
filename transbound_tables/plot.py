"""Pictures of a fixed classifier's bounds, as matplotlib figures. They need the extra `plot`."""

from ._loading import needs_extra

with needs_extra("plot"):
    from .report.pool_figures import groups_figure, labels_figure

__all__ = ["groups_figure", "labels_figure"]
