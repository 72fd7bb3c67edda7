"""A query's failures as ours, whenever they happen."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from tracekit.analysis.database import plain_errors


@contextmanager
def query_errors() -> Iterator[None]:
    """Use it inside the block that holds an output, which takes any OSError for a failure to write."""
    with plain_errors():
        try:
            yield
        except OSError as error:
            # Once a result streams, DuckDB's errors arrive through Arrow, with no error number.
            if error.errno is not None:
                raise
            raise duckdb.Error(str(error)) from error
