"""The one CSV reader and writer, and the files that use them. It may import what `_report` may."""
