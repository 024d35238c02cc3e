"""Complex numbers side by side in vector registers, as values for kernels.

Numba vectorises whole loops only, which cannot keep a sum in registers from one row to the next.
A row of `space` has the real parts and then the imaginary ones. Lanes cannot be passed to another
kernel. With NUMBA_DISABLE_JIT=1 they are NumPy arrays.
"""

from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Floats
from traitnet._core.compiled import _Kernel, _lock, _numba

LANES = 16
_LINE = 64  # bytes in a line of the processor's cache

Lanes = NDArray[np.complex128]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def space_for(rows: int) -> Floats:
    """Rows of lanes, not filled in, that each start a line of the cache."""
    spare = np.empty(2 * LANES * rows + _LINE // 8)
    return spare[-spare.ctypes.data % _LINE // 8 :][: 2 * LANES * rows].reshape(rows, -1)


@cache
def _lanes_type() -> Any:
    from llvmlite import ir
    from numba.extending import models, register_model

    class LanesType(_numba().types.Type):  # type: ignore[misc]
        pass

    pair = ir.ArrayType(ir.VectorType(ir.DoubleType(), LANES), 2)
    register_model(LanesType)(partial(models.PrimitiveModel, be_type=pair))
    return LanesType("lanes")


class _Operation(_Kernel):
    """Its function is the twin. `generate` writes LLVM's code for the two parts of the result."""

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    @cached_property
    def _numba_type_(self) -> Any:
        from numba.core import cgutils
        from numba.core.registry import cpu_target
        from numba.extending import intrinsic

        types, gives = _numba().types, self.function.__annotations__["return"] is not None

        def lowered(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = cgutils.unpack_tuple(builder, values[0])
            for i, kind in enumerate(signature.args[0].types):
                if isinstance(kind, types.Array):
                    arguments[i] = context.make_array(kind)(context, builder, arguments[i]).data
                elif not isinstance(kind, types.Integer | types.Float):
                    arguments[i] = cgutils.unpack_tuple(builder, arguments[i], 2)
            parts = self.options["generate"](builder, *arguments)
            return cgutils.pack_array(builder, parts) if gives else context.get_dummy_value()

        def typed(context: Any, *kinds: Any) -> Any:
            result = _lanes_type() if gives else types.void
            return result(types.StarArgTuple.from_types(kinds)), lowered

        with _lock:
            _lanes_type()
            defined = intrinsic(typed)
            cpu_target.typing_context.refresh()
            return cpu_target.typing_context.resolve_value_type(defined)


def _operation(generate: Callable[..., Any]) -> Callable[[_Function], _Function]:
    return partial(_Operation, generate=generate)  # type: ignore[return-value]


def _places(builder: Any, space: Any, row: Any) -> list[Any]:
    from llvmlite import ir

    first = builder.bitcast(space, ir.VectorType(ir.DoubleType(), LANES).as_pointer())
    return [builder.gep(first, [builder.add(builder.add(row, row), row.type(i))]) for i in (0, 1)]


def _spread(builder: Any, value: Any) -> Any:
    from llvmlite import ir

    empty, index = ir.VectorType(value.type, LANES)(ir.Undefined), ir.IntType(32)
    first = builder.insert_element(empty, value, index(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(index, LANES)(None))


_FUSED = ("contract",)


def _generate_load(builder: Any, space: Any, row: Any) -> Any:
    return [builder.load(place, align=8) for place in _places(builder, space, row)]


@_operation(_generate_load)
def load(space: Floats, row: int) -> Lanes:
    return np.asarray(space[row, :LANES] + 1j * space[row, LANES:])


def _generate_store(builder: Any, space: Any, row: Any, lanes: Any) -> None:
    for part, place in zip(lanes, _places(builder, space, row), strict=True):
        builder.store(part, place, align=8)


@_operation(_generate_store)
def store(space: Floats, row: int, lanes: Lanes) -> None:
    space[row, :LANES], space[row, LANES:] = lanes.real, lanes.imag


def _generate_filled(builder: Any, value: Any) -> Any:
    return [_spread(builder, part) for part in value]


@_operation(_generate_filled)
def filled(value: complex) -> Lanes:
    return np.full(LANES, value, complex)


def _generate_times(builder: Any, one: Any, other: Any) -> Any:
    ac, ad, bc, bd = (builder.fmul(x, y, flags=_FUSED) for x in one for y in other)
    return [builder.fsub(ac, bd, flags=_FUSED), builder.fadd(ad, bc, flags=_FUSED)]


@_operation(_generate_times)
def times(one: Lanes, other: Lanes) -> Lanes:
    return one * other


def _generate_plus(builder: Any, total: Any, weight: Any, lanes: Any) -> Any:
    terms = (builder.fmul(_spread(builder, weight), part, flags=_FUSED) for part in lanes)
    return [builder.fadd(x, y, flags=_FUSED) for x, y in zip(total, terms, strict=True)]


@_operation(_generate_plus)
def plus(total: Lanes, weight: float, lanes: Lanes) -> Lanes:
    return total + weight * lanes
