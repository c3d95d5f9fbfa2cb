"""The values that a table stores, and the margin proved for each cell. It may import `_kernels`
and `_support`. Of the query package it sees the public names and `transbound_tables._doorway`.
"""
