"""Transductive PAC-Bayes bounds from a precomputed table, never on the unsafe side.

`query/` is the table and its bound. The other folders are optional, and load on first use.
"""

from typing import TYPE_CHECKING

from ._loading import lazy_names
from ._version import __version__ as __version__

_HOMES = {
    ".query.bounds": "risk_bound",
    ".query.format": "TableError",
    ".query.inversion": "kl_inverse",
    ".query.lookup": "Lookup log_complexity lookup",
    ".query.table": "Table",
    ".pacbayes.budgets": "max_kl min_delta",
    ".pacbayes.certificate": "Certificate",
    ".pacbayes.certify": "certify",
    ".pacbayes.gradient": "Gradient risk_bound_gradient",
    ".pacbayes.paper_bounds": "paper_bound",
    ".pacbayes.planning": "required_m",
    ".evaluate.classifier.certificate": "ClassifierCertificate",
    ".evaluate.classifier.certify": "certify_classifier",
    ".evaluate.claims": "Claim Plan",
    ".evaluate.comparison": "Comparison compare_classifiers",
    ".evaluate.mean": "MeanCertificate certify_mean certify_rate",
    ".evaluate.plans": "plan_comparison plan_guided plan_mean plan_rate",
    ".evaluate.exact.bound": "error_bound",
    ".evaluate.exact.power": "required_labels",
    ".evaluate.sample": "Sample",
    ".evaluate.sampling": "draw_sample",
    ".evaluate.detector": "DetectorCertificate certify_detector",
    ".evaluate.strata_plans": "plan_detector plan_strata",
    ".evaluate.stratified": "stratified_bound",
    ".ensembles.certificate": "EnsembleCertificate certify_ensemble",
    ".ensembles.posterior": "fit_posterior",
    ".ensembles.vote": "certify_vote",
    ".ensembles.vote_certificate": "VoteCertificate",
    ".ensembles.votes": "c_bound second_order_bound twice_gibbs_bound",
    ".evaluate.target": "Outcome meets",
    ".report.page": "write_report",
    "._check": "check",
}

if TYPE_CHECKING:  # type checkers and bundlers such as PyInstaller read these
    from ._check import check as check
    from .ensembles.certificate import EnsembleCertificate as EnsembleCertificate
    from .ensembles.certificate import certify_ensemble as certify_ensemble
    from .ensembles.posterior import fit_posterior as fit_posterior
    from .ensembles.vote import certify_vote as certify_vote
    from .ensembles.vote_certificate import VoteCertificate as VoteCertificate
    from .ensembles.votes import c_bound as c_bound
    from .ensembles.votes import second_order_bound as second_order_bound
    from .ensembles.votes import twice_gibbs_bound as twice_gibbs_bound
    from .evaluate.claims import Claim as Claim
    from .evaluate.claims import Plan as Plan
    from .evaluate.classifier.certificate import ClassifierCertificate as ClassifierCertificate
    from .evaluate.classifier.certify import certify_classifier as certify_classifier
    from .evaluate.comparison import Comparison as Comparison
    from .evaluate.comparison import compare_classifiers as compare_classifiers
    from .evaluate.detector import DetectorCertificate as DetectorCertificate
    from .evaluate.detector import certify_detector as certify_detector
    from .evaluate.exact.bound import error_bound as error_bound
    from .evaluate.exact.power import required_labels as required_labels
    from .evaluate.mean import MeanCertificate as MeanCertificate
    from .evaluate.mean import certify_mean as certify_mean
    from .evaluate.mean import certify_rate as certify_rate
    from .evaluate.plans import plan_comparison as plan_comparison
    from .evaluate.plans import plan_guided as plan_guided
    from .evaluate.plans import plan_mean as plan_mean
    from .evaluate.plans import plan_rate as plan_rate
    from .evaluate.sample import Sample as Sample
    from .evaluate.sampling import draw_sample as draw_sample
    from .evaluate.strata_plans import plan_detector as plan_detector
    from .evaluate.strata_plans import plan_strata as plan_strata
    from .evaluate.stratified import stratified_bound as stratified_bound
    from .evaluate.target import Outcome as Outcome
    from .evaluate.target import meets as meets
    from .pacbayes.budgets import max_kl as max_kl
    from .pacbayes.budgets import min_delta as min_delta
    from .pacbayes.certificate import Certificate as Certificate
    from .pacbayes.certify import certify as certify
    from .pacbayes.gradient import Gradient as Gradient
    from .pacbayes.gradient import risk_bound_gradient as risk_bound_gradient
    from .pacbayes.paper_bounds import paper_bound as paper_bound
    from .pacbayes.planning import required_m as required_m
    from .query.bounds import risk_bound as risk_bound
    from .query.format import TableError as TableError
    from .query.inversion import kl_inverse as kl_inverse
    from .query.lookup import Lookup as Lookup
    from .query.lookup import log_complexity as log_complexity
    from .query.lookup import lookup as lookup
    from .query.table import Table as Table
    from .report.page import write_report as write_report
else:
    __all__, __getattr__, __dir__ = lazy_names(globals(), _HOMES)
