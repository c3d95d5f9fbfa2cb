"""The types of arguments and results."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Side: TypeAlias = Literal["upper", "lower"]
Ends: TypeAlias = Literal["upper", "lower", "both"]
Part: TypeAlias = Literal["full", "unlabeled"]

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]  # in whatever dtype the caller has
Number: TypeAlias = "float | np.floating[Any] | np.integer[Any]"
Real: TypeAlias = float | Floats  # for formulas that serve scalars and arrays alike
