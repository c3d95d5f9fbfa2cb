"""The chance that anything on a certificate is false, by exact enumeration of small pools.

A pool has cells of rows that share a prediction and a group. A table gives the number of rows of
each cell with each label: in the pool, or in a sample. The truth is worked out here from tables.
"""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import transbound_tables as tt

slow = pytest.mark.slow
pytestmark = pytest.mark.filterwarnings("ignore:delta=")  # a large one makes failures common


def splits(total, parts):
    return [s for s in itertools.product(range(total + 1), repeat=parts) if sum(s) == total]


def floats_around(count, total):
    """The floats next to a ratio. An undefined ratio refutes nothing."""
    if not total:
        return 1.0, 0.0
    ratio, near = Fraction(count, total), count / total
    below = near if near <= ratio else math.nextafter(near, 0)
    return below, near if near >= ratio else math.nextafter(near, 1)


class Pools:
    """Every labelling of some cells, each a (prediction, group, size)."""

    def __init__(self, cells, labels, **options):
        self.predicted, self.group, self.sizes = map(np.array, zip(*cells, strict=True))
        self.labels, self.options, self.N = labels, options, int(self.sizes.sum())
        self.tables = np.array(list(itertools.product(*(splits(n, labels) for n in self.sizes))))
        around = [[floats_around(k, n) for n in range(self.N + 1)] for k in range(self.N + 1)]
        self.around = np.array(around)
        self.choose = np.array([[math.comb(n, k) for k in range(40)] for n in range(40)])

    def samples(self, m):
        for sizes in splits(m, len(self.sizes)):
            if (sizes <= self.sizes).all():
                yield from map(
                    np.array, itertools.product(*(splits(n, self.labels) for n in sizes))
                )

    def ways(self, sample):
        return self.choose[self.tables, sample].prod(axis=(1, 2))

    def certificate(self, sample):
        starts = np.cumsum(self.sizes) - self.sizes
        rows = np.concatenate(
            [s + np.arange(n) for s, n in zip(starts, sample.sum(1), strict=True)]
        )
        labels = np.concatenate([np.repeat(np.arange(self.labels), row) for row in sample])
        groups = np.repeat(self.group, self.sizes) if len(set(self.group)) > 1 else None
        return tt.certify_classifier(
            np.repeat(self.predicted, self.sizes), rows, labels, groups=groups,
            classes=range(self.labels), **self.options,
        )  # fmt: skip

    def refuted(self, sample):
        """For each pool, whether the sample's certificate says something false of it."""
        found = self.certificate(sample)
        part = self.tables if found.on == "full" else np.maximum(self.tables - sample, 0)
        right = self.predicted[:, None] == np.arange(self.labels)
        claims = [(found, ~right, right | True)]
        for name, group in found.groups.items():
            inside = (self.group == name)[:, None] & (right | True)
            claims.append((group, inside & ~right, inside))
        for name, entry in found.classes.items():
            said, true = np.broadcast_arrays(
                (self.predicted == name)[:, None], np.arange(self.labels) == name
            )
            claims += [(entry.precision, said & true, said), (entry.recall, said & true, true)]
        false = np.zeros(len(part), bool)
        for claim, counted, among in claims:
            below, above = self.around[part[:, counted].sum(1), part[:, among].sum(1)].T
            false |= (claim.lower > below) | (claim.upper < above)
        return false

    def worst_failure(self, m):
        samples = [(self.ways(sample), self.refuted(sample)) for sample in self.samples(m)]
        assert (sum(ways for ways, _ in samples) == math.comb(self.N, m)).all()
        return Fraction(
            int(sum(ways * false for ways, false in samples).max()), math.comb(self.N, m)
        )

    def worst_failure_ever(self):
        """Counts the orders of labelling that never show a false certificate."""
        paths = {(0,) * self.tables[0].size: np.ones(len(self.tables), np.int64)}
        flat = self.tables.reshape(len(self.tables), -1)
        for m in range(1, self.N):
            longer = {}
            for sample in self.samples(m):
                key = sample.ravel()
                longer[tuple(key)] = ~self.refuted(sample) * sum(
                    paths[tuple(key - step)] * np.maximum(flat[:, i] - key[i] + 1, 0)
                    for i, step in enumerate(np.eye(len(key), dtype=int))
                    if key[i]
                )
            paths = longer
        return 1 - Fraction(int(sum(paths.values()).min()), math.factorial(self.N))


class DoubtedPools(Pools):
    """Whoever labels may put any labels in doubt, knowing the sample and the pool."""

    def refuted(self, sample):
        false = np.zeros(len(self.tables), bool)
        for hidden in itertools.product(*(range(n + 1) for n in sample.flat)):
            if sum(hidden) < sample.sum():  # with no label at all, it refuses
                self.hidden = hidden
                false |= super().refuted(sample)
        return false

    def certificate(self, sample):
        starts = np.cumsum(self.sizes) - self.sizes
        rows = np.concatenate(
            [s + np.arange(n) for s, n in zip(starts, sample.sum(1), strict=True)]
        )
        labels = [
            label
            for (_, true), count, hidden in zip(
                np.ndindex(sample.shape), sample.flat, self.hidden, strict=True
            )
            for label in [true] * (count - hidden) + ["?", None][:hidden] + ["?"] * (hidden - 2)
        ]
        groups = np.repeat(self.group, self.sizes) if len(set(self.group)) > 1 else None
        return tt.certify_classifier(
            np.repeat(self.predicted, self.sizes), rows, labels, groups=groups, missing=[BLANK],
            classes=range(self.labels), missing_as_errors=True, skipped_as_errors=True,
            **self.options,
        )  # fmt: skip


BLANK = -1  # no prediction
TWO_GROUPS = [(0, "a", 14), (0, "b", 11)]
THREE_GROUPS = [(0, "a", 9), (0, "b", 8), (0, "c", 2)]
TWO_CLASSES = [(0, "a", 14), (1, "a", 11)]
THREE_CLASSES = [(0, "a", 5), (1, "a", 4), (2, "a", 4)]
CROSSED = [(0, "a", 5), (1, "a", 4), (0, "b", 3), (1, "b", 5)]


@pytest.mark.parametrize(
    ("cells", "labels", "m", "options"),
    [
        ([(0, "a", 25)], 2, 9, {"side": "both"}),
        (TWO_GROUPS, 2, 6, {}),
        (TWO_CLASSES, 2, 6, {"per_class": True}),
        *(
            pytest.param(cells, labels, m, {"side": side, "on": on, **options}, marks=slow)
            for cells, labels, m, options in [
                (THREE_GROUPS, 2, 6, {}),
                (TWO_CLASSES, 2, 10, {"per_class": True}),
                ([(0, "a", 7), (1, "a", 6)], 3, 6, {"per_class": True}),  # one is never predicted
                (THREE_CLASSES, 3, 4, {"per_class": True}),
                (CROSSED, 2, 4, {"per_class": True}),
            ]
            for side, on in [("upper", "full"), ("lower", "full"), ("both", "unlabeled")]
        ),
    ],
)
def test_everything_holds_at_once(cells, labels, m, options):
    delta = 0.2 if len(options) == 1 and "side" in options else 0.75
    worst = Pools(cells, labels, delta=delta, **options).worst_failure(m)
    assert 0 < worst <= Fraction(delta)


@pytest.mark.parametrize(
    ("cells", "labels", "m", "options"),
    [
        ([(0, "a", 12)], 2, 5, {"side": "both"}),
        *(
            pytest.param(cells, labels, m, {"side": side, "on": on, "per_class": True}, marks=slow)
            for cells, labels, m in [
                ([(0, "a", 8), (1, "b", 7)], 2, 4),
                ([(0, "a", 7), (1, "a", 6)], 3, 2),
                ([(0, "a", 8), (BLANK, "a", 7)], 2, 4),
                ([(0, "a", 5), (1, "a", 5), (BLANK, "a", 4)], 2, 2),
            ]
            for side, on in [("upper", "full"), ("lower", "full"), ("both", "unlabeled")]
        ),
    ],
)
def test_no_choice_of_labels_in_doubt_adds_a_failure(cells, labels, m, options):
    doubted, failures = DoubtedPools(cells, labels, delta=0.75, **options), 0
    for sample in doubted.samples(m):
        possible, doubted.hidden = doubted.ways(sample) > 0, [0] * sample.size
        without_doubt = Pools.refuted(doubted, sample)
        assert (doubted.refuted(sample) == without_doubt)[possible].all()
        failures += doubted.ways(sample) * without_doubt
    assert failures.max() <= 0.75 * math.comb(doubted.N, m)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        ([(0, "a", 5), (0, "b", 4)], {}),
        pytest.param([(0, "a", 8), (0, "b", 7)], {"side": "both"}, marks=slow),
        pytest.param([(0, "a", 7), (1, "b", 5)], {"per_class": True}, marks=slow),
        pytest.param(
            [(0, "a", 6), (1, "a", 5)], {"per_class": True, "on": "unlabeled"}, marks=slow
        ),
    ],
)
def test_everything_holds_at_all_stopping_times(cells, options):
    assert 0 < Pools(cells, 2, delta=0.5, anytime=True, **options).worst_failure_ever() <= 0.5


@slow
def test_the_enumeration_sees_that_peeking_voids_the_exact_bound():
    assert Pools([(0, "a", 18)], 2, delta=0.2).worst_failure_ever() > 0.2


def nearest_neighbour(truth, trained):
    """Right on its training rows, and elsewhere dependent on which they are."""
    distances = abs(np.arange(len(truth))[:, None] - trained)
    return truth[trained][distances.argmin(axis=1)]


def failure_after_training(truth, splits, **options):
    failures = []
    for trained, held_out in splits:
        rows, predictions = [*trained, *held_out], nearest_neighbour(truth, np.array(trained))
        predictions[trained[0]] ^= 1  # so that there is an error among the training rows
        found = tt.certify_classifier(
            predictions, rows, truth[rows], trained_on=trained, classes=(0, 1), **options
        )
        wrong = predictions != truth
        claims = [(found, wrong)]
        claims += [(g, wrong[options["groups"] == name]) for name, g in found.groups.items()]
        for name, entry in found.classes.items():
            claims += [(entry.precision, ~wrong[predictions == name])]
            claims += [(entry.recall, ~wrong[truth == name])]
        rates = [(claim, Fraction(int(x.sum()), len(x))) for claim, x in claims if len(x)]
        failures.append(not all(claim.lower <= rate <= claim.upper for claim, rate in rates))
    return Fraction(sum(failures), len(failures))


@pytest.mark.parametrize(
    ("truth", "t", "options"),
    [
        ("0011010", 1, {}),
        pytest.param("00110101", 2, {"side": "both"}, marks=slow),
        pytest.param("000011111", 1, {"side": "lower"}, marks=slow),
        pytest.param("00110101", 1, {"groups": np.arange(8) % 2, "per_class": True}, marks=slow),
    ],
)
def test_training_on_the_first_rows_drawn(truth, t, options):
    truth, everyone = np.array(list(map(int, truth))), range(len(truth))
    every_split = [
        (trained, held_out)
        for trained in itertools.combinations(everyone, t)
        for held_out in itertools.combinations(sorted(set(everyone) - set(trained)), 3)
    ]
    assert 0 < failure_after_training(truth, every_split, delta=0.625, **options) <= 0.625


@slow
def test_the_enumeration_sees_that_a_split_by_file_order_voids_the_bound():
    failures = []
    for rows in itertools.combinations(range(12), 8):
        rows, truth = list(rows), np.arange(12) < 5  # the errors come first
        found = tt.certify_classifier(
            [False] * 12, rows, truth[rows], trained_on=rows[:4], delta=0.3, classes=[0, 1]
        )
        failures.append(found.bound < Fraction(5, 12))
    assert Fraction(sum(failures), len(failures)) > 0.3
