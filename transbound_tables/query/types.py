"""The types of arguments and results."""

from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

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

# What the numbers of a result are: floats for scalar input, and otherwise arrays.
if TYPE_CHECKING:
    import typing_extensions

    Value = typing_extensions.TypeVar("Value", bound=Real, covariant=True, default=Real)
else:
    Value = TypeVar("Value", covariant=True)
