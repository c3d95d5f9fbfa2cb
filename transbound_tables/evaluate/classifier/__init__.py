"""A classifier's error, overall and by group and class."""
