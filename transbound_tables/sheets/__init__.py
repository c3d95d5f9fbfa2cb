"""Rows in and out of users' files."""
