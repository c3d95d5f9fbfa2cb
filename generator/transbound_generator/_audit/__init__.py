"""Verifying and comparing tables, with an oracle that shares no code with what made them."""
