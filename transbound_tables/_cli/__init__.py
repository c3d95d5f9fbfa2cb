"""The `transbound` program, a file for each command."""
