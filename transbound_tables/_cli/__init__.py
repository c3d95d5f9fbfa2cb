"""The `transbound` program, a file for each command. It may import every other folder."""

from .._loading import lazy_names

# Scripts installed by a released version name this folder.
__getattr__ = lazy_names(globals(), {"main": ".program"})
