"""How far exact values of T reach. Importing this does not load numba."""

from transbound_tables.query.arguments import LARGEST_N

# The rounding of the kl kernel is proved this far, and the audit's sums stay short enough.
LARGEST_EXACT_N = {"dstar": LARGEST_N, "kl": 10**12}


def power_of_ten(number: int) -> str:
    return f"{number:.0e}".replace("+", "")
