"""Exact ln T at one point. It may import `_support`. Of the query package it sees the public
names and `transbound_tables._doorway`.
"""
