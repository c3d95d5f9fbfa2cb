"""The table of ln T, and the bound of Theorem 5 that it serves. It imports no other folder.

In the order to read them:

types, rounding, stirling   what is computed with, and how it rounds outwards
alignment, arguments        checking and broadcasting what users pass
format, reader              the HDF5 file, and refusing one that cannot be trusted
closed_forms, table, lookup ln T: interpolated inside the grid, and by formula outside it
inversion                   from a divergence's budget to a risk
problem, theorem5, bounds   the question, the theorem, and `risk_bound`
"""
