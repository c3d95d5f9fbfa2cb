"""The values that a table stores, and the margin proved for each cell."""
