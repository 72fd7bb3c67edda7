"""Small steps on NumPy's and Arrow's arrays, which readers, writers and the analysis all take."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def as_column(values: Any, count: int) -> pa.Array | pa.ChunkedArray:
    """An array or a list as it is, or one value repeated `count` times."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    return pa.array(values) if isinstance(values, np.ndarray | list | tuple) else pa.repeat(values, count)


def with_columns(rows: pa.Table | pa.RecordBatch, /, **columns: Any) -> pa.Table:
    """Each replaces the column of its name, or is added. One value stands for all rows."""
    given = {name: as_column(values, len(rows)) for name, values in columns.items()}
    return pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | given)


def groups(keys: NDArray[Any]) -> list[NDArray[np.int64]]:
    """For each distinct key, from the lowest, the places that hold it, in their order."""
    if not len(keys):
        return []
    # NumPy sorts 16-bit keys by radix, which is several times as fast.
    is_narrow = keys.dtype.kind == "i" and int(keys.max()) >> 16 == int(keys.min()) >> 16
    narrow = keys.astype(np.uint16) if is_narrow else keys
    order = np.argsort(narrow, kind="stable")
    ordered = narrow[order]
    return np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1)


def sorting_order(*keys: NDArray[Any]) -> NDArray[np.int64] | None:
    """The stable order by the first key, then the second and so on. None if the rows are in that order already."""
    is_tied = np.ones(len(keys[0][1:]), bool)
    for key in keys:
        if (is_tied & (key[1:] < key[:-1])).any():
            return np.lexsort([key for key in reversed(keys) if (key[1:] != key[:-1]).any()])
        is_tied &= key[1:] == key[:-1]
        if not is_tied.any():
            break
    return None


def places_by_key(keys: NDArray[Any]) -> list[tuple[int, NDArray[np.int64] | slice]]:
    """Each key with its `groups`. Where all are equal that is a slice, so taking the rows copies nothing."""
    if len(keys) and keys.min() == keys.max():
        return [(int(keys[0]), slice(None))]
    return [(int(keys[places[0]]), places) for places in groups(keys)]


def search_nearby(rising: NDArray[np.int64], values: NDArray[np.int64]) -> NDArray[np.int64]:
    """As `rising.searchsorted(values)`, but quicker where the values lie close together."""
    low, high = rising.searchsorted([values.min(), values.max()]) if len(values) else (0, 0)
    return np.asarray(low + rising[low:high].searchsorted(values))


def numbered(keys: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[Any]]:
    """Each key's number, in the order in which they first occur, and each number's key."""
    encoded = pa.array(keys).dictionary_encode()
    return np.asarray(encoded.indices), np.asarray(encoded.dictionary)
