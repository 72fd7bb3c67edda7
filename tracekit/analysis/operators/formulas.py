"""The formulas for an operator's FLOP and bytes. Their parameters are places in its list of arguments.

Bytes count each operand and each result once, so they are the least that must move.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from tracekit.analysis.operators.arguments import Arguments, Tensor, UnknownCostError

# `float` products run on the matrix pipes only as TF32, which the kernel's name tells.
_MATRIX_PEAKS = {
    "c10::Half": "fp16_matrix",
    "c10::BFloat16": "bf16_matrix",
    "c10::Float8": "fp8_matrix",
    "signed char": "int8_matrix",
    "double": "fp64_matrix",
    "float": "fp32",
}


@dataclass(frozen=True)
class Cost:
    flop: int
    bytes: int
    # The name of the peak rate that limits the operations.
    peak: str
    is_product: bool = False
    # Into how many equal kernels the work falls.
    passes: int = 1


def _product_cost(flop: int, of: Tensor, moved: Iterable[Tensor | None], passes: int = 1) -> Cost:
    return Cost(flop, sum(tensor.bytes for tensor in moved if tensor), _MATRIX_PEAKS[of.type], True, passes)


def _plain_cost(flop: int, of: Tensor, moved: Iterable[Tensor]) -> Cost:
    """Outside the matrix pipes, PyTorch computes the narrow types as `float`."""
    return Cost(flop * of.is_float, sum(tensor.bytes for tensor in moved), "fp64" if of.type == "double" else "fp32")


def product(call: Arguments, left: int = 0, bias: int | None = None, result: str | None = None) -> Cost:
    """A product of matrices, of batches of them, or with a vector."""
    a, b, added = call[left], call[left + 1], call.tensor(bias)
    out = a.like([*a.shape[:-1], *b.shape[1:][-1:]], result)
    return _product_cost(out.elements * (2 * a.shape[-1] + bool(added)), a, (a, b, added, out))


def convolution(
    call: Arguments, stride: int, padding: int, dilation: int, bias: int | None = None, transposed: int | bool = False
) -> Cost:
    """`transposed` is a flag, or the place of one. The output's padding follows it, or else the padding."""
    x, weight, added = call[0], call[1], call.tensor(bias)
    if call.value(stride) is None:
        # Before version 2.1, PyTorch recorded no strides. The gradient that came back has the result's shape.
        out = x.like(call.related_shapes(1)[0])
        is_transposed = out.shape[1] != weight.shape[0] or math.prod(out.shape[2:]) > math.prod(x.shape[2:])
    else:
        is_transposed = transposed if isinstance(transposed, bool) else call.value(transposed)
        extra = (padding if isinstance(transposed, bool) else transposed) + 1
        settings = [call.value(place) for place in (stride, padding, dilation, *[extra] * is_transposed)]
        axes = zip(x.shape[2:], weight.shape[2:], *(each * len(x.shape) for each in settings), strict=False)
        if is_transposed:
            channels = weight.shape[1] * call.value(max(extra, dilation) + 1)
            sizes = [(size - 1) * s - 2 * p + d * (k - 1) + more + 1 for size, k, s, p, d, more in axes]
        else:
            channels, sizes = weight.shape[0], [(size + 2 * p - d * (k - 1) - 1) // s + 1 for size, k, s, p, d in axes]
        out = x.like([x.shape[0], channels, *sizes])
    flop = _filter_flop(x if is_transposed else out, weight) + out.elements * bool(added)
    return _product_cost(flop, x, (x, weight, added, out))


def convolution_backward(call: Arguments) -> Cost:
    """The gradients of the input and of the weight each cost as much as the forward pass."""
    gradient, x, weight = call[0], call[1], call[2]
    of_input, of_weight, of_bias = call.value(10)
    passes = of_input + of_weight
    flop = passes * _filter_flop(x if call.value(7) else gradient, weight) + of_bias * gradient.elements
    return _product_cost(flop, x, (gradient, x, weight) * passes, max(passes, 1))


def convolution_gradient(call: Arguments, of_weight: bool) -> Cost:
    """Before version 1.11, each gradient had an operator. The shape of its result is in the call around it."""
    x, gradient, weight = (call[1].like(shape) for shape in call.related_shapes(3))
    if (gradient.shape, x.shape if of_weight else weight.shape) != (call[1].shape, call[2].shape):
        raise UnknownCostError
    return _product_cost(_filter_flop(gradient, weight), x, (gradient, x, weight))


def _filter_flop(walked: Tensor, weight: Tensor) -> int:
    """Each element of the `walked` tensor meets the weights of one channel, which allows for groups."""
    return 2 * walked.elements * math.prod(weight.shape[1:])


def attention(call: Arguments, backward: bool = False, sequence_axis: int = 2, window: int | None = None) -> Cost:
    """Two products forward. Five backward, as fused kernels compute the scores again. A causal mask halves them."""
    q, k, v = (call[backward + place] for place in range(3))
    queries, keys = q.shape[sequence_axis], k.shape[sequence_axis]
    # In every variant and version, the first fraction is the dropout, and the next number says whether it is causal.
    scalars = [text for text in call.values if text and not text.startswith("[")]
    dropout = next((place for place, text in enumerate(scalars) if "." in text), len(scalars))
    causal = scalars[dropout + 1] not in ("False", "0")
    windowed = window is not None and any(call.value(window + side) not in (None, -1) for side in range(2))
    # Packed sequences come with a vector of their offsets, which are not recorded.
    packed = any(tensor.type == "int" and len(tensor.shape) == 1 for tensor in call.tensors())
    if len(q.shape) != 4 or windowed or packed or (causal and queries != keys):
        raise UnknownCostError
    widths = 3 * q.shape[3] + 2 * v.shape[3] if backward else q.shape[3] + v.shape[3]
    flop = 2 * math.prod(q.shape[:3]) * keys * widths // (1 + causal)
    return _product_cost(flop, q, (q, k, v, q.like([*q.shape[:3], v.shape[3]])) * (1 + backward))


def elementwise(call: Arguments, operands: int, flop: int = 1, result: str | None = None) -> Cost:
    """So many `flop` for each element of the result, to whose shape the operands are broadcast."""
    tensors = call.tensors(operands)
    # A tensor with no dimensions is a number, which does not widen the result.
    widest = max(tensors, key=lambda tensor: (tensor.is_float, bool(tensor.shape), tensor.element_bytes))
    out = widest.like(_broadcast(tensor.shape for tensor in tensors), result)
    return _plain_cost(flop * out.elements, widest, (*tensors, out))


def dropout(call: Arguments) -> Cost:
    """It also writes the mask, for the backward pass."""
    x = call[0]
    return _plain_cost(x.elements, x, (x, x.like(), x.like(type="bool")))


def _broadcast(shapes: Iterable[Sequence[int]]) -> list[int]:
    axes = zip_longest(*map(reversed, shapes), fillvalue=1)
    return [max(sizes) if min(sizes) else 0 for sizes in axes][::-1]


def overwrite(call: Arguments, sources: int = 0, flop: int = 0) -> Cost:
    """Writes the first argument without reading it."""
    return _plain_cost(flop * call[0].elements, call[0], call.tensors(1 + sources))


def reduction(call: Arguments, axes: int = 1, flop: int = 1) -> Cost:
    """With no `axes`, or none that were recorded, the result counts as one element."""
    x = call[0]
    # `keepdim` follows the axes. In the forms without either, this place has a type or a flag.
    named = call.value(axes) if len(call.values) > axes + 1 else None
    gone = {axis % max(len(x.shape), 1) for axis in ([named] if isinstance(named, int) else named or ())}
    out = x.like([size for axis, size in enumerate(x.shape) if gone and axis not in gone])
    return _plain_cost(flop * x.elements, x, (x, out))


def normalization(call: Arguments, flop: int, operands: int = 1) -> Cost:
    """Reads some `operands` of one shape, and writes another. The weights and statistics are too small to count."""
    x = call[0]
    return _plain_cost(flop * x.elements, x, (*call.tensors(operands), x.like()))


def pooling(call: Arguments, dilation: int | None = None) -> Cost:
    """One operation for each element of each window. Pooling with a `dilation` also writes where each maximum was."""
    x, window = call[0], call.value(1) * 2
    settings = (
        window,
        call.value(2) * 2 or window,
        call.value(3) * 2,
        call.value(dilation) * 2 if dilation else [1, 1],
    )
    rounded = math.ceil if call.value((dilation or 3) + 1) else math.floor
    axes = zip(x.shape[-2:], *settings, strict=False)
    out = x.like([*x.shape[:-2], *(rounded((size + 2 * p - d * (k - 1) - 1) / s) + 1 for size, k, s, p, d in axes)])
    return _plain_cost(out.elements * window[0] * window[1], x, (x, out, *[out.like(type="long")] * bool(dilation)))


def pooling_backward(call: Arguments) -> Cost:
    """The forward input gives only the result's shape, and so stands for it."""
    return _plain_cost(call[0].elements, call[0], call.tensors())


def gather(call: Arguments, index: int, axis: int | None = None) -> Cost:
    """Copies a slice of the first argument for each index, or with no `axis` an element."""
    x, indices = call[0], call[index]
    each = 1 if axis is None else x.elements // x.shape[call.value(axis)]
    out = x.like([indices.elements, each])
    return _plain_cost(0, x, (indices, out, out))
