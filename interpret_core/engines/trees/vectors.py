"""Vector instructions for the tree kernels, where the compiler does not find them by itself.

They are written in LLVM's portable vector types. Each array argument is followed by an offset in
elements from its start, and nothing is checked. numba does not notice changes to this file, so
delete the kernels' `__pycache__` after making one.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# Rows as bits: a block is 32 lanes of 16 bits, and row r of a block is bit r // 32 of lane r % 32.
LANES, LANE_BITS = 32, 16
BLOCK = LANES * LANE_BITS
# More would overflow the bytes in which `count_lanes` counts.
MOST_BLOCKS = 31
TREES_PER_LINE = 8
MOST_COPIES = 16

_I8, _I16, _I32, _I64, _F64 = (*map(ir.IntType, (8, 16, 32, 64)), ir.DoubleType())


class _Code:
    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.builder = builder
        self.arguments = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else context.cast(
                builder, value, kind, types.float64 if kind in types.real_domain else types.int64
            )
            for kind, value in zip(signature.args, values, strict=True)
        ]

    def load(self, array: Any, at: Any, lanes: int, element: Any = None) -> Any:
        vector = ir.VectorType(element or array.type.pointee, lanes)
        return self.builder.load(self._pointer(array, at, vector), align=1)

    def store(self, array: Any, at: Any, vector: Any) -> None:
        self.builder.store(vector, self._pointer(array, at, vector.type), align=1)

    def _pointer(self, array: Any, at: Any, vector: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(array, [at]), vector.as_pointer())

    def spread(self, scalar: Any, lanes: int) -> Any:
        first = self.builder.insert_element(
            ir.VectorType(scalar.type, lanes)(None), scalar, _I32(0)
        )
        return self.builder.shuffle_vector(first, first, ir.VectorType(_I32, lanes)(None))

    def at_most(self, bins: Any, at: Any, lanes: int, flip: Any, limit: Any) -> Any:
        element, builder = bins.type.pointee, self.builder
        flip, limit = (self.spread(builder.trunc(value, element), lanes) for value in (flip, limit))
        return builder.icmp_signed("<=", builder.xor(self.load(bins, at, lanes), flip), limit)


def _instruction(result: Any = types.void) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            (kinds,) = signature.args
            code = _Code(context, builder, result(*kinds), cgutils.unpack_tuple(builder, values[0]))
            value = emit(code, *code.arguments)
            return context.get_dummy_value() if value is None else value

        def declare(typing: Any, *arguments: Any) -> Any:
            return result(types.StarArgTuple.from_types(arguments)), generate

        defined: Callable[..., Any] = intrinsic(declare)
        return defined

    return define


@_instruction(types.int64)
def lowest_one(code: _Code, word: Any) -> Any:
    """The position of the lowest set bit of a word that has one."""
    return code.builder.cttz(word, cgutils.true_bit)


@_instruction(types.int64)
def count_ones(code: _Code, word: Any) -> Any:
    return code.builder.ctpop(word)


@_instruction()
def and_lines(code: _Code, out: Any, i: Any, first: Any, j: Any, second: Any, k: Any) -> None:
    lines = code.load(first, j, TREES_PER_LINE), code.load(second, k, TREES_PER_LINE)
    code.store(out, i, code.builder.and_(*lines))


@_instruction(types.int64)
def copies_at_most(code: _Code, bins: Any, at: Any, flip: Any, limit: Any) -> Any:
    """One bit for each copy whose bin, after `^ flip`, is at most `limit`."""
    bits = code.builder.bitcast(code.at_most(bins, at, MOST_COPIES, flip, limit), _I16)
    return code.builder.zext(bits, _I64)


@_instruction()
def add_to_copies(code: _Code, sums: Any, at: Any, copies: Any, value: Any) -> None:
    builder, each_bit = (
        code.builder,
        ir.VectorType(_I64, MOST_COPIES)([1 << i for i in range(MOST_COPIES)]),
    )
    chosen = builder.icmp_unsigned(
        "==", builder.and_(code.spread(copies, MOST_COPIES), each_bit), each_bit
    )
    values = code.spread(value, MOST_COPIES)
    added = builder.select(chosen, values, values.type(None))
    code.store(sums, at, builder.fadd(code.load(sums, at, MOST_COPIES), added))


@_instruction()
def block_at_most(code: _Code, out: Any, i: Any, bins: Any, at: Any, flip: Any, limit: Any) -> None:
    """The same for a block of rows, as bits."""
    builder, words = code.builder, ir.VectorType(_I16, LANES)(None)
    for bit in reversed(range(LANE_BITS)):
        passes = code.at_most(bins, builder.add(at, _I64(bit * LANES)), LANES, flip, limit)
        words = builder.sub(builder.add(words, words), builder.sext(passes, words.type))
    code.store(out, i, words)


@_instruction()
def part_block(code: _Code, rows: Any, right: Any, left: Any, to_left: Any, at: Any) -> None:
    """Move the rows in `to_left` from the block at `right` to that at `left`."""
    both = code.load(rows, right, LANES)
    moved = code.builder.and_(both, code.load(to_left, at, LANES))
    code.store(rows, left, moved)
    code.store(rows, right, code.builder.xor(both, moved))


@_instruction()
def copy_block(code: _Code, rows: Any, source: Any, target: Any) -> None:
    code.store(rows, target, code.load(rows, source, LANES))


@_instruction()
def count_lanes(code: _Code, out: Any, i: Any, rows: Any, at: Any, n_blocks: Any) -> None:
    """How many rows each lane has, over consecutive blocks."""
    builder, as_bytes, as_words = (
        code.builder,
        ir.VectorType(_I8, 2 * LANES),
        ir.VectorType(_I16, LANES),
    )
    name = f"llvm.ctpop.v{2 * LANES}i8"
    in_bytes = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(as_bytes, [as_bytes]), name
    )
    counts = cgutils.alloca_once_value(builder, as_bytes(None))
    with cgutils.for_range(builder, n_blocks) as block:
        words = code.load(
            rows, builder.add(at, builder.mul(block.index, _I64(LANES))), 2 * LANES, _I8
        )
        builder.store(builder.add(builder.load(counts), builder.call(in_bytes, [words])), counts)
    pairs = builder.bitcast(builder.load(counts), as_words)
    total = builder.add(builder.lshr(pairs, as_words(8)), builder.and_(pairs, as_words(255)))
    code.store(out, i, builder.sitofp(total, ir.VectorType(_F64, LANES)))


@_instruction()
def add_lanes(code: _Code, sums: Any, i: Any, amounts: Any, at: Any, factor: Any) -> None:
    scaled = code.builder.fmul(code.load(amounts, at, LANES), code.spread(factor, LANES))
    code.store(sums, i, code.builder.fadd(code.load(sums, i, LANES), scaled))
