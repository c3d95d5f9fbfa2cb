"""The code behind `transbound_tables.sklearn`: a hold-out wrapper, and forests' out-of-bag bound.

It may import scikit-learn's public interface, `_ensemble` and all the folders below that.
"""
