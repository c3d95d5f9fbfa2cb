"""The mixture bound of docs/proofs/mixture.md."""
