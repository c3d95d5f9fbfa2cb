"""Label part of a data set, boost, certify, then reveal the rest: python certify_boosting.py"""

import numpy as np
from sklearn.datasets import load_breast_cancer
from stumps import boost, risks, stump_predictions

import transbound_tables as tt

inputs, target = load_breast_cancer(return_X_y=True)
benign = target == 1

# 1. Fix the voters, from the inputs alone. The prior is uniform over all of them.
predictions = stump_predictions(inputs.T)

# 2. Only now draw the examples to label, uniformly.
N = len(inputs)
labeled = np.random.RandomState(0).permutation(N)[: N // 2]
labels = benign[labeled]

# 3. Learn the posterior from those labels, in any way, and certify it.
posterior = boost(predictions[labeled], labels)
certificate = tt.certify_ensemble(predictions, labeled, labels, posterior=posterior)
print(certificate, end="\n\n")

# 4. The margin bound on the same vote is far smaller. It spends a delta of its own.
margin = tt.certify_vote(predictions, labeled, labels, posterior=posterior)
print(margin, end="\n\n")

# 5. Reveal the other labels.
gibbs_risk, vote_risk = risks(predictions, benign, posterior)
print(f"True Gibbs risk {gibbs_risk:.3f}; under its bound: {gibbs_risk <= certificate.gibbs_bound}")
print(f"True vote risk  {vote_risk:.3f}; under its bound: {vote_risk <= margin.bound}")
