"""Outward rounding, Stirling's series, root finding and argument checks. It imports no other
folder.
"""
