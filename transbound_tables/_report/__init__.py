"""What people read: CSV files, citations and pictures. It may import every folder but `_cli`."""
