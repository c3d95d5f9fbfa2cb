"""Certificates for scikit-learn's classifiers. It needs the extra `sklearn`."""

from .._loading import needs_extra

with needs_extra("sklearn"):
    import sklearn as _  # noqa: F401

from .classifier import CertifiedClassifier
from .forest import certify_forest

__all__ = ["CertifiedClassifier", "certify_forest"]
