"""Verifying and comparing tables, with an oracle that shares no code with what made them. It may
import `_support`, and never `_kernels` or `_proof`. Of the query package it sees the public names
and `transbound_tables._doorway`.
"""
