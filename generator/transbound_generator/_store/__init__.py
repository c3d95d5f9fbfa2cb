"""Recipes, blocks, shards, and the table file made of them. It may import `_proof`, `_kernels` and
`_support`. Of the query package it sees the public names and `transbound_tables._doorway`.
"""
