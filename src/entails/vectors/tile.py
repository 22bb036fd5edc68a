"""The innermost loop of the all-pairs kernel, in LLVM's vector instructions.

Numba's own vectoriser does not keep a tile of running products in registers, and so runs at a fraction of this speed.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

ROWS = 4
LANES = 32 if binding.get_host_cpu_features().get("avx512f") else 16
CHUNK = 64

# A product only shrinks, so it starts each chunk at 2^120, and has 246 halvings to lose before it underflows.
_HEADROOM = 120
_BIAS, _MANTISSA_BITS = 127, 23
_SMALLEST = 2.0**-126

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)


def _all(kind: Any, value: float) -> Any:
    return ir.Constant(kind, [value] * LANES)


@intrinsic  # type: ignore[untyped-decorator]
def multiply_tile(_: Any, rows: Any, columns: Any, chunks: Any, mantissas: Any, exponents: Any) -> Any:
    """prod(not_a + a * not_b) for ROWS by LANES pairs, as a mantissa in [1, 2) and a power of two.

    ``rows`` is laid out [component, row, (a, not_a)], and ``columns`` [component, lane]. The exponent is NaN where a
    product underflowed.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row_data, column_data, mantissa_data, exponent_data = (
            context.make_array(signature.args[at])(context, builder, arguments[at]).data for at in (0, 1, 3, 4)
        )
        whole = arguments[2].type
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_FLOATS, [_FLOATS] * 3), f"llvm.fmuladd.v{LANES}f32"
        )

        def lanes_at(data: Any, position: Any) -> Any:
            return builder.gep(builder.bitcast(data, _FLOATS.as_pointer()), [position])

        def spread(component: Any, offset: int) -> Any:
            position = builder.add(builder.mul(component, whole(2 * ROWS)), whole(offset))
            first = builder.insert_element(
                _FLOATS(ir.Undefined), builder.load(builder.gep(row_data, [position])), _INT(0)
            )
            return builder.shuffle_vector(first, first, _all(_INTS, 0))

        def with_exponent(product: Any, exponent: int) -> Any:
            mantissa = builder.and_(builder.bitcast(product, _INTS), _all(_INTS, (1 << _MANTISSA_BITS) - 1))
            return builder.bitcast(builder.or_(mantissa, _all(_INTS, (exponent + _BIAS) << _MANTISSA_BITS)), _FLOATS)

        products = [cgutils.alloca_once_value(builder, _all(_FLOATS, 2.0**_HEADROOM)) for _ in range(ROWS)]
        totals = [lanes_at(exponent_data, whole(row)) for row in range(ROWS)]
        for total in totals:
            builder.store(_all(_FLOATS, 0.0), total, align=4)
        with cgutils.for_range(builder, arguments[2]) as chunk:
            with cgutils.for_range(builder, whole(CHUNK)) as step:
                component = builder.add(builder.mul(chunk.index, whole(CHUNK)), step.index)
                not_b = builder.load(lanes_at(column_data, component), align=4)
                for row, product in enumerate(products):
                    factor = builder.call(
                        multiply_add, [spread(component, 2 * row), not_b, spread(component, 2 * row + 1)]
                    )
                    builder.store(builder.fmul(builder.load(product), factor), product)
            for product, total in zip(products, totals, strict=True):
                value = builder.load(product)
                biased = builder.lshr(builder.bitcast(value, _INTS), _all(_INTS, _MANTISSA_BITS))
                lost = builder.sitofp(builder.sub(biased, _all(_INTS, _BIAS + _HEADROOM)), _FLOATS)
                sound = builder.fcmp_ordered(">=", value, _all(_FLOATS, _SMALLEST))
                lost = builder.select(sound, lost, _all(_FLOATS, float("nan")))
                builder.store(builder.fadd(builder.load(total, align=4), lost), total, align=4)
                builder.store(with_exponent(value, _HEADROOM), product)
        for row, product in enumerate(products):
            builder.store(with_exponent(builder.load(product), 0), lanes_at(mantissa_data, whole(row)), align=4)
        return context.get_dummy_value()

    return types.void(rows, columns, types.intp, mantissas, exponents), generate
