"""A file or folder for each name that `divergence=` takes, which defines `METHOD`. It may import
the rest of `_methods`, `_table` and `_numerics`.
"""
