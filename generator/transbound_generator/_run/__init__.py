"""Running a build with Dask, locally or on Slurm. It may import `_store`, `_proof`, `_kernels` and
`_support`. Of the query package it sees the public names and `transbound_tables._doorway`.
"""
