"""The `transbound-gen` program, a file for each command. It may import every other folder. Of the
query package it sees the public names and `transbound_tables._doorway`.
"""

from transbound_tables._doorway import lazy_names

# Scripts installed by a released version name this folder.
__getattr__ = lazy_names(globals(), {"main": ".program"})
