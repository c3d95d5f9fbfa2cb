"""The exact and the anytime bound on a count. See docs/proofs/exact.md.

The four cells are a, b (wrong and right among the labelled) and c, d (among the rest).
"""
