"""Pictures of a fixed model's bounds, as matplotlib figures. They need the extra `plot`."""

from ._loading import needs_extra

with needs_extra("plot"):
    from .report.pool_figures import certificate_figure, groups_figure, labels_figure

__all__ = ["certificate_figure", "groups_figure", "labels_figure"]
