"""Certifying a fixed classifier on a pool. Values become codes (`coding`), codes become counts
(`counting`), and counts become bounds (`bounding`), which `recheck` does again for a saved
certificate. It may import what `_certify` may.
"""
