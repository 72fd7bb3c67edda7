"""Groups cells into terms, the unknowns of the fit, and says how alike two terms are expected to be."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tracekit.analysis.counters.fit.arrays import Flags, Floats, Ints
from tracekit.analysis.counters.fit.work import Work

# The solver's time grows with the cube of this.
MOST_TERMS = 2500
_STEPS_PER_OCTAVE = 8

# Before the samples are seen, a term's value is a sum of these parts, as standard deviations over the counter's range.
# In all they spread about as widely as a value drawn evenly from that range.
_DEVICE, _DURATION, _NAME, _DURATION_IN_NAME, _OWN = 0.3, 0.1, 0.22, 0.15, 0.08
# How far one shape in a pooled term may be from the pool's value.
POOL_SPREAD = _DURATION_IN_NAME


@dataclass(frozen=True)
class Terms:
    of_cell: Ints
    of_group: NDArray[np.uint16]
    # For each term. A term that pools several names has the name -1.
    name: Ints
    kernel: Flags
    pooled: Flags
    total_ns: Floats
    mean_ns: Floats

    def __len__(self) -> int:
        return len(self.name)

    def covariance(self) -> Floats:
        octave = np.log2(self.mean_ns)
        near = np.exp(-abs(octave[:, None] - octave) / 2)
        same_name = self.name[:, None] == self.name
        same_kind = self.kernel[:, None] == self.kernel
        result: Floats = same_kind * (_DEVICE**2 + _DURATION**2 * near)
        result += same_name * (_NAME**2 + _DURATION_IN_NAME**2 * near)
        result[np.diag_indices_from(result)] += _OWN**2
        return result


def make_terms(work: Work, most: int | None = None) -> Terms:
    """A term per name, shape and cluster of durations. Past `most`, those with the least time are pooled."""
    cells, time = work.cells.keys, work.cells.total_ns
    name = np.unique(cells["name_key"], return_inverse=True)[1]
    cluster = _clusters(work)
    # From fine to coarse: by name and octave of duration, by name, and by whether it is a kernel.
    pools = [name * 64 + cells["step"] // _STEPS_PER_OCTAVE, name, cells["kernel"].astype(np.int64)]
    term = _pooled(cluster, pools, time, most or MOST_TERMS)
    count = int(term.max()) + 1
    total = np.bincount(term, time).astype(float)
    example = np.empty(count, np.int64)
    example[term] = np.arange(len(term))

    def mixed(values: Ints) -> Flags:
        return np.bincount(term, values != values[example][term]) > 0

    mean = total / np.bincount(term, work.cells.calls)
    of_group, own_name = term.astype(np.uint16)[work.cell_of_group], np.where(mixed(name), -1, name[example])
    return Terms(term, of_group, own_name, cells["kernel"][example], mixed(cluster), total, mean)


def _clusters(work: Work) -> Ints:
    """A cluster ends where a step of duration has no launch, and is at most an octave wide."""
    cells, step = work.cells.keys, work.cells.keys["step"]
    apart = (cells["name_key"][1:] != cells["name_key"][:-1]) | (cells["shape_key"][1:] != cells["shape_key"][:-1])
    begins = np.r_[True, apart | (np.diff(step) > 1)]
    first_step = step[begins][begins.cumsum() - 1]
    clusters: Ints = ((step - first_step) % _STEPS_PER_OCTAVE == 0).cumsum() - 1
    return clusters


def _pooled(groups: Ints, pools: list[Ints], time: Floats, most: int) -> Ints:
    """Keep the groups with the most time. The others fall into the first pools, which are treated likewise."""
    groups = np.unique(groups, return_inverse=True)[1]
    if groups.max() < most or not pools:
        return groups
    kept = max(most // 2, most - len(set(pools[0].tolist())))
    place = np.argsort(np.argsort(-np.bincount(groups, time), kind="stable"))[groups]
    rest = place >= kept
    place[rest] = kept + _pooled(pools[0][rest], [pool[rest] for pool in pools[1:]], time[rest], most - kept)
    return place
