"""Train a stochastic network on the bound, and certify it: scikit-learn's digits, half labelled.

Needs the extras `torch` and `sklearn`. The other labels only show the truth at the end.
"""

import argparse
import math

import torch
from sklearn.datasets import load_digits
from torch.nn import functional

import transbound_tables as tt
from transbound_tables.torch import risk_bound

# Everything here is fixed before the sample is drawn, the guess of (risk, KL) included.
SHAPES = [(64, 200), (200,), (200, 10), (10,)]
PRIOR_SHARE, PRIOR_SPREAD = 0.5, 0.02
METHOD = {"divergence": "mixture", "expect": (0.03, 2.0)}


def scores(weights, images):
    first, first_bias, second, second_bias = weights
    return torch.relu(images @ first + first_bias) @ second + second_bias


def drawn(means, spreads):
    return [
        mean + spread * torch.randn_like(mean) for mean, spread in zip(means, spreads, strict=True)
    ]


def kl_divergence(means, spreads, prior):
    """Between Gaussians. In single precision, a sum of this many terms can come out negative."""
    total = 0
    for mean, spread, centre in zip(means, spreads, prior, strict=True):
        ratio, shift = spread.double() / PRIOR_SPREAD, (mean.double() - centre) / PRIOR_SPREAD
        total = total + (0.5 * (ratio**2 + shift**2 - 1) - ratio.log()).sum()
    return total


def learn_prior(images, labels, steps):
    """It trains under the prior's own noise, on noisy images, so that it carries over."""
    means = [(torch.randn(shape) / math.sqrt(shape[0])).requires_grad_() for shape in SHAPES]
    optimiser = torch.optim.AdamW(means, lr=0.01, weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        optimiser.zero_grad()
        noisy = images + 0.25 * torch.randn_like(images)
        weights = drawn(means, [PRIOR_SPREAD] * len(means))
        functional.cross_entropy(scores(weights, noisy), labels).backward()
        optimiser.step()
        schedule.step()
    return [mean.detach() for mean in means]


def learn_posterior(prior, images, labels, N, steps):
    means = [centre.clone().requires_grad_() for centre in prior]
    logs = [torch.full_like(centre, math.log(PRIOR_SPREAD), requires_grad=True) for centre in prior]
    # Adam would move every weight alike, and each of them costs KL.
    optimiser = torch.optim.SGD([*means, *logs], lr=0.01, momentum=0.9)
    for _ in range(steps):
        optimiser.zero_grad()
        spreads = [log.exp() for log in logs]
        right = scores(drawn(means, spreads), images).softmax(1)[range(len(labels)), labels]
        kl = kl_divergence(means, spreads, prior)
        risk_bound(1 - right.mean(), kl=kl, m=len(labels), N=N, **METHOD).backward()
        optimiser.step()
    return [mean.detach() for mean in means], [log.detach().exp() for log in logs]


def mean_error(means, spreads, images, labels, draws):
    wrong = (scores(drawn(means, spreads), images).argmax(1) != labels for _ in range(draws))
    return sum(int(one.sum()) for one in wrong) / (draws * len(labels))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=20_000)
    parser.add_argument("--steps", type=int, default=2000)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    digits = load_digits()
    images, labels = torch.tensor(digits.data / 16).float(), torch.tensor(digits.target)

    # The first rows drawn build the prior. The others are a uniform sample of the rest of the pool.
    sample = torch.tensor(tt.draw_sample(len(labels), len(labels) // 2, seed=options.seed))
    for_prior, for_bound = sample.tensor_split([int(PRIOR_SHARE * len(sample))])
    rest = torch.ones(len(labels), dtype=torch.bool).index_fill(0, for_prior, False)
    N = int(rest.sum())

    prior = learn_prior(images[for_prior], labels[for_prior], options.steps)
    posterior = learn_posterior(prior, images[for_bound], labels[for_bound], N, options.steps // 4)
    certificate = tt.certify(
        mean_error(*posterior, images[for_bound], labels[for_bound], options.draws),
        kl=float(kl_divergence(*posterior, prior)),
        m=len(for_bound),
        N=N,
        draws=options.draws,
        **METHOD,
    )
    print(certificate)
    truth = mean_error(*posterior, images[rest], labels[rest], 200)
    print(f"With all the labels, the Gibbs risk on those {N} examples is about {truth:.3f}.")


if __name__ == "__main__":
    main()
