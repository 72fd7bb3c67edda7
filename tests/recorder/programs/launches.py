"""500 launches and three copies. It prints each launch's duration as OpenCL gives it."""

import json

import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
add_one = cl.Program(context, "kernel void add_one(global int *x) { atomic_inc(x); }").build().add_one
host = np.zeros(256, np.int32)
first, second = (cl.Buffer(context, cl.mem_flags.READ_WRITE, host.nbytes) for _ in range(2))
cl.enqueue_copy(queue, first, host)
events = [add_one(queue, (64, 6), (16, 2), first) for _ in range(500)]
cl.enqueue_copy(queue, second, first, byte_count=512)
cl.enqueue_copy(queue, host[:4], second)
assert host[0] == 500 * 64 * 6
print(json.dumps([event.profile.end - event.profile.start for event in events]))
