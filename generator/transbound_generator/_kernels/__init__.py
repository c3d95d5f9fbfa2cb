"""Exact ln T at one point."""
