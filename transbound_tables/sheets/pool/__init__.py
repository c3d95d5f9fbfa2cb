"""A pool of predictions as a CSV file, and its sample's trip through a spreadsheet.

It may import `_report.csv` and what `_report` may.
"""
