"""Inputs on which to compare two models: random ones at several sizes, or the user's, completed."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._calls import whole
from ._errors import Error
from ._tensors import DTYPE_NAMES, Array, from_raw

Sizes = dict[str, int]

# Enough for the strides of a typical convolutional network.
_ROOMY_SIZE = 32
_MOST_ELEMENTS = 2**31


class Sample(NamedTuple):
    sizes: Sizes
    inputs: dict[str, Array]


class _Input(NamedTuple):
    element: str
    shape: list[str] | None
    """An expression in the named sizes for each axis; None if the rank is unknown."""
    has_default: bool


class Sampler:
    """Makes inputs for the original that keep every promise under which it was optimized."""

    def __init__(
        self, signature: _native.Signature, assumed: Mapping[str, int] | None = None, frozen: bool = False
    ) -> None:
        self._inputs = {entry[0]: _Input(*entry[1:]) for entry in signature.inputs()}
        self._ranges = signature.sizes()
        self._bound = {name: from_raw(raw) for name, raw in signature.bindings().items()}
        # A size that depends on data can be assumed, and no input has it.
        self._assumed = {name: size for name, size in (assumed or {}).items() if name in self._ranges}
        self._frozen = frozen
        self._random = np.random.default_rng(0)

    def usual_sizes(self) -> list[Sizes]:
        """The least; all equal, as unnamed sizes often must be; all different; and the assumed ones."""
        equal = dict.fromkeys(self._ranges, 3)
        distinct = {name: 2 + (index + 2) % 7 for index, name in enumerate(self._ranges)}
        above_least = {name: size + max(self._ranges[name][0] - 1, 0) for name, size in distinct.items()}
        choices: list[Sizes] = []
        for wanted in (dict.fromkeys(self._ranges, 1), equal, above_least, equal | self._assumed):
            if (sizes := self._settle(wanted, self._bound)) not in choices:
                choices.append(sizes)
        return choices

    def roomy_sizes(self) -> Sizes:
        """For a model that runs at none of the usual sizes."""
        return self._settle(dict.fromkeys(self._ranges, _ROOMY_SIZE) | self._assumed, self._bound)

    def random(self, sizes: Sizes) -> Sample:
        return self._complete(sizes, self._bound)

    def at(self, sizes: Mapping[str, int]) -> Sample:
        """Random inputs of these sizes, and the least for those left out."""
        for name, size in sizes.items():
            if name not in self._ranges:
                raise Error(f"there is no size {name!r}; the sizes are {', '.join(map(repr, self._ranges)) or 'fixed'}")
            if self._clamp(name, whole(f"sizes[{name!r}]", size)) != size:
                raise Error(f"{size} is outside the range of {name!r}")
        return self.random(self._settle(dict.fromkeys(self._ranges, 1) | dict(sizes), self._bound) | dict(sizes))

    def given(self, values: Mapping[str, ArrayLike]) -> Sample:
        """The user's inputs, with random values for those left out."""
        arrays = {name: self._given_array(name, value) for name, value in values.items()} | self._bound
        return self._complete(self._settle(dict.fromkeys(self._ranges, 3) | self._assumed, arrays), arrays)

    def _given_array(self, name: str, value: ArrayLike) -> Any:
        if name not in self._inputs:
            raise Error(f"there is no input {name!r}; the inputs are {', '.join(map(repr, self._inputs))}")
        declared = self._inputs[name]
        if declared.element not in DTYPE_NAMES:
            return value  # Strings, a sequence or a map, which ONNX Runtime converts.
        array = np.asarray(value, None if isinstance(value, np.ndarray) else DTYPE_NAMES[declared.element])
        if name in self._bound and not np.array_equal(array, self._bound[name]):
            raise Error(f"the input {name!r} is bound to another value")
        if name not in self._bound and self._frozen and declared.has_default:
            raise Error(f"the input {name!r} is frozen")
        return array

    def _clamp(self, name: str, size: int) -> int:
        low, high = self._ranges[name]
        return max(low, size if high is None else min(size, high))

    def _settle(self, wanted: Sizes, arrays: Mapping[str, Array]) -> Sizes:
        """`wanted`, moved into the ranges and made to agree with `arrays`."""
        fixed = self._sizes_in(arrays)
        sizes = {name: self._clamp(name, size) for name, size in wanted.items()} | fixed
        # Exporters give a size such names as "past + sequence", and the model runs only if that is true.
        for name in [name for name in sizes if name not in fixed]:
            with contextlib.suppress(Error):
                sizes[name] = self._clamp(name, _native.evaluate_size(name, sizes))
        return sizes

    def _sizes_in(self, arrays: Mapping[str, Array]) -> Sizes:
        sizes: Sizes = {}
        for input_name, array in arrays.items():
            for text, extent in zip(self._inputs[input_name].shape or [], getattr(array, "shape", ()), strict=False):
                name = text.removeprefix('"').removesuffix('"')
                if name not in self._ranges:
                    continue
                if self._clamp(name, extent) != extent:
                    raise Error(f"in the input {input_name!r}, {extent} is outside the range of {name!r}")
                if sizes.setdefault(name, extent) != extent:
                    raise Error(f"the inputs give {name!r} the sizes {sizes[name]} and {extent}")
        return sizes

    def _complete(self, sizes: Sizes, arrays: Mapping[str, Array]) -> Sample:
        missing = [name for name, declared in self._inputs.items() if name not in arrays and not declared.has_default]
        return Sample(sizes, {name: self._random_array(name, sizes) for name in missing} | dict(arrays))

    def _random_array(self, name: str, sizes: Sizes) -> Array:
        element, shape, _ = self._inputs[name]
        if shape is None or element not in DTYPE_NAMES:
            raise Error(f"the input {name!r} is no tensor of numbers with a known rank; give it yourself")
        extents = [_native.evaluate_size(text, sizes) for text in shape]
        # Integers are mostly indices or masks, and 0 and 1 suit both.
        is_float = "f" in element
        if math.prod(extents) > _MOST_ELEMENTS:
            raise Error(f"the input {name!r} would have the shape {extents}, and so over {_MOST_ELEMENTS:,} elements")
        values = self._random.standard_normal(extents, np.float32) if is_float else self._random.integers(0, 2, extents)
        return np.asarray(values, DTYPE_NAMES[element])
