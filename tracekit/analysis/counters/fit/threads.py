"""Spreads the fit's steps over threads. NumPy, DuckDB and our own C release the GIL."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds several arrays as long as the samples.
_THREADS = 2
_BLOCK_WINDOWS = 50_000


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    if len(items) < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(function, items))


def both(first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
    with ThreadPoolExecutor(1) as pool:
        later = pool.submit(second)
        return first(), later.result()


def blocks(windows: int) -> list[slice]:
    """Stretches that are each worth a turn of a thread."""
    return [slice(*ends) for ends in pairwise([*range(0, windows, _BLOCK_WINDOWS), windows])]
