from ._certify.budgets import max_kl, min_delta
from ._certify.certificate import Certificate, certify
from ._certify.classifier.certificate import ClassifierCertificate
from ._certify.classifier.certify import certify_classifier
from ._certify.planning import required_m
from ._certify.required_labels import required_labels
from ._certify.sampling import draw_sample
from ._ensemble.certificate import EnsembleCertificate, certify_ensemble
from ._ensemble.posterior import fit_posterior
from ._ensemble.vote import certify_vote
from ._ensemble.vote_certificate import VoteCertificate
from ._ensemble.votes import c_bound, second_order_bound, twice_gibbs_bound
from ._methods.bounds import risk_bound
from ._methods.exact.bound import error_bound
from ._methods.gradient import Gradient, risk_bound_gradient
from ._methods.kl_inverse import kl_inverse
from ._methods.paper_bounds import paper_bound
from ._table.content import TableError
from ._table.lookup import Lookup, log_complexity, lookup
from ._table.table import Table
from ._version import __version__

__all__ = [
    "Certificate",
    "ClassifierCertificate",
    "EnsembleCertificate",
    "Gradient",
    "Lookup",
    "Table",
    "TableError",
    "VoteCertificate",
    "__version__",
    "c_bound",
    "certify",
    "certify_classifier",
    "certify_ensemble",
    "certify_vote",
    "draw_sample",
    "error_bound",
    "fit_posterior",
    "kl_inverse",
    "log_complexity",
    "lookup",
    "max_kl",
    "min_delta",
    "paper_bound",
    "required_labels",
    "required_m",
    "risk_bound",
    "risk_bound_gradient",
    "second_order_bound",
    "twice_gibbs_bound",
]
