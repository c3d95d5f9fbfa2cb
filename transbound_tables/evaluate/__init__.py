"""A fixed model: which rows to label, and what their labels show."""
