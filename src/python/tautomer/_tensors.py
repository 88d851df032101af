"""NumPy arrays to and from the native element types."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import Error

Array: TypeAlias = NDArray[Any]
RawTensor: TypeAlias = tuple[str, Sequence[int], bytes]

# NumPy knows bfloat16 once ml_dtypes has been imported, as onnx does.
DTYPE_NAMES = {
    "bool": "bool",
    "bf16": "bfloat16",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def to_view(place: str, array: Array) -> tuple[str, Sequence[int], Array]:
    """As `to_raw`, with the bytes where they lie if they are dense."""
    for element, name in DTYPE_NAMES.items():
        if name == array.dtype.name:
            native = array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())
            return element, array.shape, np.ascontiguousarray(native).reshape(-1).view(np.uint8)
    raise Error(f"{place}: elements of type {array.dtype} are not supported, only floats, integers and booleans")


def to_raw(place: str, array: Array) -> RawTensor:
    element, extents, data = to_view(place, array)
    return element, extents, data.tobytes()


def from_raw(raw: RawTensor) -> Array:
    element, extents, data = raw
    return np.frombuffer(data, DTYPE_NAMES[element]).reshape(extents)
