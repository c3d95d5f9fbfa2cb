"""Bounds on a model's error over N examples, from the labels of m, never on the unsafe side."""

from ._loading import lazy_names
from ._version import __version__ as __version__

# Each loads on first use, so that a plain bound pays only for its core. __init__.pyi has the types.
_MODULES = {
    "._certify.budgets": "max_kl min_delta",
    "._certify.certificate": "Certificate certify",
    "._certify.classifier.certificate": "ClassifierCertificate",
    "._certify.classifier.certify": "certify_classifier",
    "._certify.planning": "required_m",
    "._certify.required_labels": "required_labels",
    "._certify.sampling": "draw_sample",
    "._ensemble.certificate": "EnsembleCertificate certify_ensemble",
    "._ensemble.posterior": "fit_posterior",
    "._ensemble.vote": "certify_vote",
    "._ensemble.vote_certificate": "VoteCertificate",
    "._ensemble.votes": "c_bound second_order_bound twice_gibbs_bound",
    "._methods.bounds": "risk_bound",
    "._methods.exact.bound": "error_bound",
    "._methods.gradient": "Gradient risk_bound_gradient",
    "._methods.kl_inverse": "kl_inverse",
    "._methods.paper_bounds": "paper_bound",
    "._table.content": "TableError",
    "._table.lookup": "Lookup log_complexity lookup",
    "._table.table": "Table",
}
_LAZY = {name: module for module, names in _MODULES.items() for name in names.split()}

__all__ = sorted([*_LAZY, "__version__"])
__getattr__ = lazy_names(globals(), _LAZY)


def __dir__() -> list[str]:
    return __all__
