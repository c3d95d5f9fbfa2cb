"""Exact ln T at one point. It imports no other folder. Of the query package it sees the public
names and `transbound_tables._doorway`.
"""
