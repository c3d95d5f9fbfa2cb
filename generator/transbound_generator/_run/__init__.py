"""Running a build with Dask, locally or on Slurm. It may import `_store`, `_proof` and `_kernels`.
Of the query package it sees the public names and `transbound_tables._doorway`.
"""
