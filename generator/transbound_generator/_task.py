"""What a client of any release asks a worker for. This module must keep its name."""

from ._run.task import CODE_VERSION, compute

__all__ = ["CODE_VERSION", "compute"]
