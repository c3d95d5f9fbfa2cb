"""The exact and the anytime bound for a fixed classifier, proved in docs/proofs/exact.md. It may
import `_numerics`.

All of it works on the four cells of a split pool: a and b are the labelled examples that are wrong
and right, c and d the unlabelled ones. So m = a + b and K = a + c. Cells are whole floats, in 1-D
arrays or, for one quick bound, as NumPy scalars that pass through the same formulas.
"""
