"""A certificate of each question about a fixed model, with a target that it meets."""

import numpy as np

import transbound_tables as tt

HOSTILE = "</script><img src=x onerror=alert(1)>&amp;"
N = 4000
RANDOM = np.random.RandomState(0)
TRUTH = RANDOM.randint(2, size=N)
CONFIDENCE = 1 - RANDOM.beta(0.3, 3, N)
NEW = TRUTH ^ (RANDOM.rand(N) > CONFIDENCE)
OLD = TRUTH ^ (RANDOM.rand(N) < 0.2)
UNIFORM = tt.Sample.uniform(N, 400, seed=1)
GROUPS = np.array([HOSTILE, "שלום", "long name " * 12, *map(str, range(40))])[np.arange(N) % 43]


def of(question, sample, *before, labels=TRUTH, **options):
    return question(*before, sample, labels[sample.rows], **options)


def compared(**more):
    models = {"old": OLD, HOSTILE: NEW, **more}
    sample = tt.Sample.disagreements(models, 300, seed=1)
    return of(tt.compare_classifiers, sample, models, baseline="old")


KINDS = {
    "classifier": (lambda: of(tt.certify_classifier, UNIFORM, NEW), 0.15),
    "groups": (lambda: of(tt.certify_classifier, UNIFORM, NEW, groups=GROUPS, per_class=True), 0.2),
    "guided": (
        lambda: of(tt.certify_classifier, tt.Sample.guided(CONFIDENCE, 200, seed=1), NEW),
        0.2,
    ),
    "mean": (
        lambda: of(
            tt.certify_mean, UNIFORM, labels=1 + 4 * TRUTH, between=(1, 5), guess=NEW, side="lower"
        ),
        2.5,
    ),
    "strata": (
        lambda: of(tt.certify_rate, tt.Sample.stratified(NEW, 200, seed=1), side="upper"),
        0.6,
    ),
    "pair": (compared, 0.01),
    "models": (lambda: compared(perfect=TRUTH), 0.01),
    "detector": (
        lambda: of(tt.certify_detector, tt.Sample.for_detector(NEW, 400, seed=1), NEW),
        {"recall": 0.8, "missed": 400},
    ),
}
