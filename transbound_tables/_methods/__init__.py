"""The bounds: a checked `Problem`, the `Method`s that answer it, and their registry. It may import
`_table` and `_numerics`.
"""
