"""Names for the arrays that vision code passes round.

They tell the reader what an array holds. OpenCV's stubs and numpy's arithmetic both lose track of
element types, so stricter ones would only add casts.
"""

from typing import Any

from numpy.typing import NDArray

Image = NDArray[Any]  # uint8; rows × columns, with a last axis of B, G, R if in colour
Floats = NDArray[Any]
Integers = NDArray[Any]
Flags = NDArray[Any]
