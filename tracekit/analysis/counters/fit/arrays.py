"""NumPy types, and conversions from and to Arrow. Arrow's own import pandas, which takes a third of a second."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger]
Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]

# Batches of this size stay in the processor's cache, and reuse the memory of earlier ones.
BATCH_ROWS = 32_768


def as_numpy(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """For numbers with no NULL among them."""
    if isinstance(column, pa.Array):
        return np.from_dlpack(column)
    return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks])


def as_arrow(values: NDArray[Any]) -> pa.Array:
    """For numbers, of which NaN becomes NULL, and for texts."""
    if values.dtype.kind == "O":
        texts = [text.encode() for text in values]
        kind, buffers = pa.string(), [np.cumsum([0, *map(len, texts)], dtype=np.int32), b"".join(texts)]
    else:
        kind, buffers = pa.from_numpy_dtype(values.dtype), [np.ascontiguousarray(values)]
    known = np.packbits(values == values, bitorder="little")
    return pa.Array.from_buffers(kind, len(values), list(map(pa.py_buffer, [known, *buffers])))


def as_table(**columns: NDArray[Any] | str | float) -> pa.Table:
    """One value stands for all rows."""
    arrays = [np.array(column, object if isinstance(column, str) else None, ndmin=1) for column in columns.values()]
    return pa.Table.from_arrays(list(map(as_arrow, np.broadcast_arrays(*arrays))), list(columns))
