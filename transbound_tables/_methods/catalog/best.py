"""The tighter of dstar and kl, each at delta / 2."""

from ..theorem5.tabulated import Tabulated
from . import dstar, kl

METHOD = Tabulated("best", dstar.CURVE, kl.CURVE, colour="#882255", dashes="-.")
