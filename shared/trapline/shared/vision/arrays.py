"""Names for the arrays that vision code passes round."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs do not keep track of element types, so a stricter name would only add casts.
Image = NDArray[Any]  # uint8; rows × columns, with a last axis of B, G, R if in colour
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
