"""Transductive PAC-Bayes bounds that are never on the unsafe side.

Bégin, Germain, Laviolette and Roy, "PAC-Bayesian Theory for Transductive Learning", AISTATS 2014.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._loading import lazy_names
from ._version import __version__

# Each loads on first use, so that a plain bound pays only for its own core.
_LAZY = {
    "Certificate": "._certify.certificate",
    "ClassifierCertificate": "._certify.classifier.certificate",
    "EnsembleCertificate": "._ensemble.certificate",
    "Gradient": "._methods.gradient",
    "Lookup": "._table.lookup",
    "Table": "._table.table",
    "TableError": "._table.format",
    "VoteCertificate": "._ensemble.vote_certificate",
    "c_bound": "._ensemble.votes",
    "certify": "._certify.certificate",
    "certify_classifier": "._certify.classifier.certify",
    "certify_ensemble": "._ensemble.certificate",
    "certify_vote": "._ensemble.vote",
    "draw_sample": "._certify.sampling",
    "error_bound": "._methods.exact.bound",
    "fit_posterior": "._ensemble.posterior",
    "kl_inverse": "._methods.kl_inverse",
    "log_complexity": "._table.lookup",
    "lookup": "._table.lookup",
    "max_kl": "._certify.budgets",
    "min_delta": "._certify.budgets",
    "paper_bound": "._methods.paper_bounds",
    "required_labels": "._certify.required_labels",
    "required_m": "._certify.planning",
    "risk_bound": "._methods.bounds",
    "risk_bound_gradient": "._methods.gradient",
    "second_order_bound": "._ensemble.votes",
    "twice_gibbs_bound": "._ensemble.votes",
}

if TYPE_CHECKING:
    from ._certify.budgets import max_kl, min_delta
    from ._certify.certificate import Certificate, certify
    from ._certify.planning import required_m
    from ._ensemble.certificate import EnsembleCertificate, certify_ensemble
    from ._ensemble.votes import c_bound, second_order_bound, twice_gibbs_bound
    from ._methods.bounds import risk_bound
    from ._methods.gradient import Gradient, risk_bound_gradient
    from ._methods.kl_inverse import kl_inverse
    from ._methods.paper_bounds import paper_bound
    from ._table.format import TableError
    from ._table.lookup import Lookup, log_complexity, lookup
    from ._table.table import Table
else:
    __getattr__ = lazy_names(globals(), _LAZY)

    def __dir__():
        return sorted(__all__)


__all__ = [
    "Certificate",
    "EnsembleCertificate",
    "Gradient",
    "Lookup",
    "Table",
    "TableError",
    "__version__",
    "c_bound",
    "certify",
    "certify_ensemble",
    "kl_inverse",
    "log_complexity",
    "lookup",
    "max_kl",
    "min_delta",
    "paper_bound",
    "required_m",
    "risk_bound",
    "risk_bound_gradient",
    "second_order_bound",
    "twice_gibbs_bound",
]
