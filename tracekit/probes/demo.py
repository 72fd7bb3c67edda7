"""The demo's program: ordinary pyopencl, with four kernels that are slow for four different reasons."""

import sys
import warnings

import numpy as np
import pyopencl as cl

from tracekit.errors import MachineError

_ROUNDS = 20
_BLOCK = 64
_SOURCE = """
// Bound by arithmetic: independent chains of multiply-adds, and one store.
kernel void fma_loop(global float *out, int steps) {
    float4 x = (float4)(1, 2, 3, 4) * get_global_id(0);
    for (int i = 0; i < steps; i++) x = mad(x, 0.999f, 0.5f);
    out[get_global_id(0)] = x.x + x.y + x.z + x.w;
}

// Bound by memory bandwidth: two loads and a store for each multiply-add.
kernel void triad(global float *out, global const float *a, global const float *b) {
    size_t i = get_global_id(0);
    out[i] = a[i] + 3 * b[i];
}

// Bound by memory latency: each load needs the one before.
kernel void pointer_chase(global float *out, global const uint *next, int steps) {
    uint at = get_global_id(0);
    for (int i = 0; i < steps; i++) at = next[at];
    out[get_global_id(0)] = at;
}

// One work-group, which leaves the rest of the device idle.
kernel void small_grid(global float *out, int steps) {
    float x = get_global_id(0);
    for (int i = 0; i < steps; i++) x = mad(x, 0.999f, 0.5f);
    out[get_global_id(0)] = x;
}
"""


def _best_device() -> cl.Device | None:
    try:
        devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    except cl.LogicError:
        return None
    return max(devices, key=lambda device: (_is_gpu(device), device.max_compute_units), default=None)


def _is_gpu(device: cl.Device) -> bool:
    return bool(device.type & cl.device_type.GPU)


def run(device: cl.Device) -> None:
    # A GPU gets more work, so that its kernels too last about a millisecond or more.
    scale = 8 if _is_gpu(device) else 1
    count = min(scale << 22, device.max_mem_alloc_size // 4 // _BLOCK * _BLOCK)
    wide = min(count, device.max_compute_units * _BLOCK * 16 * scale)
    context = cl.Context([device])
    queue = cl.CommandQueue(context)
    kernels = {kernel.function_name: kernel for kernel in cl.Program(context, _SOURCE).build().all_kernels()}
    out, a, b, chain = (cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * count) for _ in range(4))
    host = np.ones(count, np.float32)
    cl.enqueue_copy(queue, a, host)
    cl.enqueue_copy(queue, b, host)
    cl.enqueue_copy(queue, chain, np.random.default_rng(0).permutation(count).astype(np.uint32))
    for _ in range(_ROUNDS):
        kernels["fma_loop"](queue, (wide,), (_BLOCK,), out, np.int32(1000 * scale))
        kernels["triad"](queue, (count,), (_BLOCK,), out, a, b)
        kernels["pointer_chase"](queue, (wide // scale,), (_BLOCK,), out, chain, np.int32(100 * scale))
        kernels["small_grid"](queue, (_BLOCK,), (_BLOCK,), out, np.int32(20_000 * scale))
    cl.enqueue_copy(queue, host, out)


if __name__ == "__main__":
    if (best := _best_device()) is None:
        sys.exit(MachineError.exit_status)
    # Some compilers log every success, and pyopencl warns of any log.
    warnings.simplefilter("ignore", cl.CompilerWarning)
    run(best)
