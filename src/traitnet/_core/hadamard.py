"""The Walsh-Hadamard transform of a few rows, as one step of a kernel that stays in registers."""

from typing import Any

import numpy as np

from traitnet._core.arrays import Singles
from traitnet._core.instructions import instruction

LANES = 16  # a vector of AVX-512, which LLVM cuts up for other processors
MOST_ROWS = 16


def _butterflies(rows: list[Any], add: Any, subtract: Any) -> list[Any]:
    if len(rows) == 1:
        return rows
    middle = len(rows) // 2
    halves = (_butterflies(half, add, subtract) for half in (rows[:middle], rows[middle:]))
    pairs = list(zip(*halves, strict=True))
    return [step(*pair) for step in (add, subtract) for pair in pairs]


def _generate_hadamard(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    from llvmlite import ir
    from numba.core import cgutils

    kinds, arguments = signature.args[0].types, cgutils.unpack_tuple(builder, values[0])
    source, target = (
        context.make_array(kind)(context, builder, x)
        for kind, x in zip(kinds, arguments, strict=True)
    )
    rows, width = cgutils.unpack_tuple(builder, source.shape)
    pointer, whole = ir.VectorType(ir.FloatType(), LANES).as_pointer(), cgutils.intp_t

    def vectors(array: Any, count: int, column: Any) -> list[Any]:
        start, stride = builder.gep(array.data, [column]), builder.extract_value(array.strides, 0)
        offsets = (builder.mul(stride, whole(row)) for row in range(count))
        return [cgutils.pointer_add(builder, start, offset, pointer) for offset in offsets]

    for count in (1 << power for power in range(MOST_ROWS.bit_length())):
        with (
            builder.if_then(builder.icmp_signed("==", rows, whole(count))),
            cgutils.for_range_slice(builder, whole(0), width, whole(LANES)) as (column, _),
        ):
            loaded = [builder.load(x, align=4) for x in vectors(source, count, column)]
            found = _butterflies(loaded, builder.fadd, builder.fsub)
            for row, x in zip(found, vectors(target, count, column), strict=True):
                builder.store(row, x, align=4)
    return context.get_dummy_value()


@instruction("void", _generate_hadamard)
def hadamard(source: Singles, target: Singles) -> None:
    """Write the transform of each column into `target`, which may be the source.

    The number of rows is a power of two, up to MOST_ROWS. Each is contiguous, and a multiple of
    LANES long.
    """
    target[: len(source)] = _butterflies(list(source), np.add, np.subtract)
