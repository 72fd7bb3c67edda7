"""The fit's loops in C and its linear algebra, each against a plain reference."""

from collections import Counter

import numpy as np
import pytest
from scipy import sparse, stats

import tracekit
from tests.recordings import kernel, make
from tracekit.analysis.counters.fit import bounds, matrices, mixture, threads
from tracekit.analysis.counters.fit.design import Design
from tracekit.analysis.counters.fit.noise import Noise, trust
from tracekit.analysis.counters.fit.residuals import LANES, Residuals
from tracekit.analysis.counters.fit.series import Windows
from tracekit.analysis.counters.fit.work import Work, load_work

PAUSE = 6
# The last term is a copy.
IS_KERNEL = np.array([True, True, True, False])


class FourTerms:
    of_group, kernel = np.arange(4, dtype=np.uint16), IS_KERNEL

    def __len__(self):
        return len(IS_KERNEL)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(mixture, "_SHORTEST_PAUSE_NS", PAUSE)
    monkeypatch.setattr(threads, "_BLOCK_WINDOWS", 7)


def random_run(seed):
    """Launches that may overlap, and windows that may touch, overlap or leave gaps."""
    random = np.random.default_rng(seed)
    count, windows = random.integers(1, 60), random.integers(1, 30)
    start = np.sort(random.integers(20, 300, count))
    end = start + random.integers(1, random.choice([3, 20, 150]), count)
    if seed % 3 == 0:
        start, first = np.unique(start, return_index=True)
        end = np.minimum(end[first], np.r_[start[1:], 500])
    term = random.integers(len(IS_KERNEL), size=len(start), dtype=np.int32)
    opens = random.integers(1, 25, windows).cumsum()
    closes = np.maximum.accumulate(opens + random.integers(1, 25, windows)) + np.arange(windows)
    work = Work(start, end, np.maximum.accumulate(end), term, None, None, None)
    return work, Windows(opens, closes), mixture.mix(work, FourTerms(), Windows(opens, closes))


@pytest.mark.parametrize("seeds", np.arange(200).reshape(4, -1))
def test_the_sweep_equals_counting_each_nanosecond(seeds):
    for seed in seeds:
        work, windows, found = random_run(seed)
        time = np.arange(1000)[:, None]
        runs = (work.start <= time) & (time < work.end)
        of_term = np.eye(len(IS_KERNEL))[work.group]
        competes = runs & IS_KERNEL[work.group]
        turns = np.where(competes, 1 / competes.sum(1, keepdims=True).clip(1), runs)
        idle = ~runs.any(1)
        gap = np.cumsum(~idle)
        paused = idle & (np.bincount(gap, idle)[gap] >= PAUSE)
        spans = list(map(slice, windows.start, windows.end))

        def means(values, spans=spans):
            return np.array([values[span].mean(0) for span in spans])

        within = np.array([runs[span].sum(0) for span in spans])
        cut = np.minimum(within, work.end - work.start - within) / windows.length[:, None]
        for actual, expected in (
            (found.weights(True).toarray(), means(runs) @ of_term),
            (found.weights(False).toarray(), means(turns) @ of_term),
            (found.running.with_values(found.cut).toarray(), cut @ of_term),
            (found.pieces, (within > 0).sum(0) @ of_term),
            (found.presence, means(runs).sum(0) @ of_term),
            (found.sampled_ns, within.sum(0) @ of_term),
            (found.idle, means(idle)),
            (found.paused, means(paused)),
            (found.inside, ((within > 0).sum(1) == 1) & (means(idle) == 0)),
        ):
            np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-5, err_msg=f"seed {seed}")


@pytest.mark.parametrize("seed", range(12))
def test_the_passes_over_all_windows_equal_the_selections_matrices(seed):
    _, windows, found = random_run(seed)
    design = Design(found, windows.length.astype(float), additive=seed % 2)
    selection, random, count = design.selection, np.random.default_rng(seed), seed % LANES + 1
    matrix = selection.matrix.toarray()
    noises = [Noise(random.uniform(0.5, 2, 4), random.uniform(0.001, 0.02, 4)) for _ in range(count)]
    samples = np.where(random.random((count, len(windows))) < 0.2, np.nan, random.uniform(0, 2, (count, len(windows))))
    values = random.random((count, matrix.shape[1]))
    residuals = Residuals(design, noises, list(samples))
    weights, slopes = residuals.weigh(values)
    products, (kept, disturbance) = residuals.normal_product(weights, values), residuals.divide(values)
    for lane, noise in enumerate(noises):
        variance, left = noise.variance(selection), np.nan_to_num(samples[lane] - matrix @ values[lane])
        trusted = trust(left**2 / variance) * np.isfinite(samples[lane])
        own = noise.own_part(selection, ~found.inside * trusted.clip(max=1) * left / variance)
        for actual, expected in (
            (slopes[lane], (trusted / variance * left) @ matrix),
            (products[lane], selection.matrix.gram(trusted / variance) @ values[lane]),
            (kept[lane], own + (left * found.inside) @ found.running.toarray()),
            (disturbance[lane], (left * ~found.inside * (left > 4 * np.sqrt(variance))) @ windows.length),
        ):
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("width", [1, 5, 200])
def test_sparse_matrices_equal_scipys(width):
    random = np.random.default_rng(width)
    starts = np.r_[0, random.integers(0, 9, 40).cumsum()]
    columns = random.integers(width, size=starts[-1], dtype=np.uint16)
    values = random.integers(-2, 3, starts[-1]).astype(np.float32)
    ours = matrices.Sparse(starts, columns, values, width)
    dense, squares = (sparse.csr_array((each, columns, starts), (40, width)).toarray() for each in (values, values**2))
    across, down, rows = random.random(width), random.random(40), random.integers(40, size=25)
    for actual, expected in (
        (ours @ across, dense @ across),
        (down @ ours, down @ dense),
        (ours.gram(down), dense.T * down @ dense),
        (ours.merged(rows).toarray(), dense[rows]),
        (ours.merged(rows, squared=True).toarray(), squares[rows]),
        (matrices.side_by_side([ours, ours.with_values(values**2)]).toarray(), np.c_[dense, squares]),
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-12)


@pytest.mark.parametrize("size", [1, 32, 33, 150])
def test_the_inverse_keeps_its_digits_where_some_values_are_far_better_known(size):
    random = np.random.default_rng(size)
    seen = random.random((size // 2, size))
    precision = 1e8 * seen.T @ seen + np.eye(size)
    np.testing.assert_allclose(matrices.inverse(precision), np.linalg.inv(precision), atol=1e-5)
    with pytest.raises(np.linalg.LinAlgError):
        matrices.inverse(-precision)


def test_conjugate_gradients_solve_each_row():
    random = np.random.default_rng(0)
    systems = np.array([(root := random.random((9, 6))).T @ root for _ in range(3)])
    targets = random.random((3, 6)) * [[1], [0], [1]]
    rough = [np.eye(6), np.eye(6), np.linalg.inv(systems[2])]
    found = matrices.conjugate_gradients(lambda rows: (systems @ rows[..., None])[..., 0], targets, rough, 1e-9, 20)
    np.testing.assert_allclose(found, np.linalg.solve(systems, targets[..., None])[..., 0], atol=1e-6)


def test_truncated_moments_equal_scipys():
    random = np.random.default_rng(0)
    deviation = 10 ** random.uniform(-4, 0.5, 40)
    mean = random.integers(2, size=40) + deviation * random.uniform(-5.9, 5.9, 40)
    expected = stats.truncnorm.stats(-mean / deviation, (1 - mean) / deviation, mean, deviation)
    np.testing.assert_allclose(bounds._truncated(mean, deviation, np.ones(40)), expected, rtol=1e-6)


def test_launches_fall_into_the_cells_that_sql_gives_them(tmp_path, monkeypatch):
    monkeypatch.setattr("tracekit.analysis.counters.fit.work.BATCH_ROWS", 100)
    random = np.random.default_rng(0)
    edges = np.ceil(2 ** (np.arange(1, 8 * 40) / 8)).astype(int)
    durations = random.permutation(np.r_[edges, edges - 1, edges]).tolist()
    launches = [kernel(f"k{ns % 3}", int(random.integers(10**6)), ns, grid_x=ns % 2) for ns in durations]
    with tracekit.open(make(tmp_path / "run.tk", launches)) as trace:
        work = load_work(trace._database, 0)
        cell = "internal.launch_cell(kind, name, grid_x, grid_y, grid_z, block_x, block_y, block_z, step)"
        expected = trace._database.rows(
            f"SELECT start_ns, start_ns + duration_ns, unnest({cell}), true"
            " FROM (SELECT *, internal.duration_bucket(duration_ns) AS step FROM stored.events)"
        )
    cell_of_launch = work.cell_of_group[work.group]
    keys = work.cells.keys[cell_of_launch].tolist()
    assert Counter((*times, *key) for *times, key in zip(work.start, work.end, keys, strict=True)) == Counter(expected)
    assert (np.diff(work.start) >= 0).all() and (work.reach == np.maximum.accumulate(work.end)).all()
    assert work.cells.total_ns.tolist() == np.bincount(cell_of_launch, work.end - work.start).tolist()
    assert work.cells.calls.tolist() == np.bincount(cell_of_launch).tolist()
