"""Gathers figures from a table that has a row for each launch and counter."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


class LongFigures:
    def __init__(self) -> None:
        self._launches: list[pa.Table] = []
        self._values: list[pa.Table] = []
        self._count = 0

    def add(self, keys: pa.Array, launches: pa.Table, counters: pa.Array, values: pa.Array) -> None:
        """All have an element for each row. Rows with one key describe one launch, and may come in any batch."""
        first, which = _distinct(keys)
        self._launches.append(launches.append_column("key", keys).take(first))
        rows = pa.table({"launch": which + self._count, "counter": counters, "value": values})
        self._values.append(rows.drop_null())
        self._count += len(first)

    def __bool__(self) -> bool:
        return self._count > 0

    def table(self, repeats: str) -> tuple[pa.Table, dict[str, NDArray[np.float64]]]:
        """A row for each launch, and each counter's values. `repeats` is the aggregate for a counter given twice."""
        launches = pa.concat_tables(self._launches)
        first, which = _distinct(launches["key"].combine_chunks())
        rows = pa.concat_tables(self._values).unify_dictionaries()
        rows = rows.set_column(0, "launch", pa.array(which[rows["launch"].to_numpy()]))
        rows = rows.group_by(["counter", "launch"], use_threads=False).aggregate([("value", repeats)])
        counters = pc.dictionary_encode(rows["counter"].cast(pa.string()).combine_chunks())
        values = np.full((len(counters.dictionary), len(first)), np.nan)
        values[counters.indices.to_numpy(), rows["launch"].to_numpy()] = rows[f"value_{repeats}"].to_numpy()
        columns = dict(zip(counters.dictionary.to_pylist(), values, strict=True))
        return launches.take(first).drop_columns("key"), columns


def _distinct(keys: pa.Array) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """The first row with each key, and every row's place among those."""
    which = pc.dictionary_encode(keys).indices.to_numpy().astype(np.int64)
    return np.unique(which, return_index=True)[1], which
