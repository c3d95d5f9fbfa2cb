"""The `transbound-gen` program, a file for each command."""
