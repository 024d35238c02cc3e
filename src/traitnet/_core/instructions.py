"""Steps for kernels that Numba has no words for, each with a plain twin for NUMBA_DISABLE_JIT=1."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, TypeVar

from numpy.typing import NDArray

from traitnet._core.compiled import _Kernel, _lock, _numba

# Six vectors of AVX2, or three of AVX-512: as many sums as hide the wait for each addition, and all
# stay in registers.
VECTOR_BYTES = 32
ROW_BYTES = 6 * VECTOR_BYTES

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Instruction(_Kernel):
    """Its function is the twin. `generate` writes LLVM's code for it."""

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    @cached_property
    def _numba_type_(self) -> Any:
        numba = _numba()
        from numba.core.registry import cpu_target
        from numba.extending import intrinsic

        result, generate = getattr(numba.types, self.options["result"]), self.options["generate"]

        def typed(context: Any, *kinds: Any) -> Any:
            return result(numba.types.StarArgTuple.from_types(kinds)), generate

        with _lock:
            defined = intrinsic(typed)
            cpu_target.typing_context.refresh()
            return cpu_target.typing_context.resolve_value_type(defined)


def instruction(result: str, generate: Callable[..., Any]) -> Callable[[_Function], _Function]:
    return partial(_Instruction, result=result, generate=generate)  # type: ignore[return-value]


def _generate_lowest_bit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    from numba.core import cgutils

    return builder.cttz(builder.extract_value(values[0], 0), cgutils.false_bit)


@instruction("uint64", _generate_lowest_bit)
def lowest_bit(word: Any) -> int:
    """The place of the lowest 1 in a word of 64 bits, or 64 if it has none."""
    return (int(word) & -int(word)).bit_length() - 1 if word else 64


def _generate_ones_in(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.ctpop(builder.extract_value(values[0], 0))


@instruction("int64", _generate_ones_in)
def ones_in(word: Any) -> int:
    """How many of a word's 64 bits are 1."""
    return int(word).bit_count()


def _generate_add_rows(
    parts: int, width: int, context: Any, builder: Any, signature: Any, values: Any
) -> Any:
    from llvmlite import ir
    from numba.core import cgutils

    kinds, arguments = signature.args[0].types, cgutils.unpack_tuple(builder, values[0])
    table, rows, sums = (
        context.make_array(kind)(context, builder, x)
        for kind, x in zip(kinds, arguments, strict=True)
    )
    cell = context.get_value_type(kinds[0].dtype)
    size = context.get_abi_sizeof(cell)
    pointer = ir.VectorType(cell, width // size).as_pointer()
    stride = builder.extract_value(table.strides, 0)
    add = builder.add if isinstance(cell, ir.IntType) else builder.fadd

    def vectors(start: Any) -> list[Any]:
        first = builder.bitcast(start, pointer)
        return [builder.gep(first, [cgutils.intp_t(part)]) for part in range(parts)]

    totals = [
        cgutils.alloca_once_value(builder, builder.load(x, align=size)) for x in vectors(sums.data)
    ]
    with cgutils.for_range(builder, rows.nitems) as loop:
        row = builder.zext(builder.load(builder.gep(rows.data, [loop.index])), loop.index.type)
        start = cgutils.pointer_add(builder, table.data, builder.mul(row, stride))
        for total, source in zip(totals, vectors(start), strict=True):
            builder.store(add(builder.load(total), builder.load(source, align=size)), total)
    for total, target in zip(totals, vectors(sums.data), strict=True):
        builder.store(builder.load(total), target, align=size)
    return context.get_dummy_value()


@instruction("void", partial(_generate_add_rows, 3, ROW_BYTES // 3))
def add_rows(table: NDArray[Any], rows: NDArray[Any], sums: NDArray[Any]) -> None:
    """Add these rows of a table to `sums`. All three are contiguous, and a row has ROW_BYTES.

    `rows` is unsigned, and whole numbers wrap round.
    """
    sums += table[rows].sum(axis=0, dtype=sums.dtype)


@instruction("void", partial(_generate_add_rows, 1, VECTOR_BYTES))
def add_short_rows(table: NDArray[Any], rows: NDArray[Any], sums: NDArray[Any]) -> None:
    """As `add_rows`, for rows of VECTOR_BYTES, which may be some columns of a wider table."""
    add_rows(table, rows, sums)
