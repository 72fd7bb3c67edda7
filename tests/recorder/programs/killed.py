"""Never asks for profiling, launches from threads, makes a bad launch and one that never runs, and is killed."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
program = cl.Program(context, "kernel void done() {} kernel void stuck() {}").build()


def fails_with(function):
    try:
        function()
    except cl.Error as error:
        return error.code


def work(kernel):
    queue = cl.CommandQueue(context)
    events = [cl.enqueue_nd_range_kernel(queue, kernel, (100,), None) for _ in range(1000)]
    queue.finish()
    assert queue.properties == 0
    assert fails_with(lambda: events[0].profile.start) == cl.status_code.PROFILING_INFO_NOT_AVAILABLE


with ThreadPoolExecutor(3) as threads:
    list(threads.map(work, [cl.Kernel(program, "done") for _ in range(3)]))
queue, stuck, never = cl.CommandQueue(context), program.stuck, cl.UserEvent(context)
assert fails_with(lambda: stuck(queue, (1 << 20,), (1 << 20,)))
stuck(queue, (1,), (1,), wait_for=[never])
os.kill(os.getpid(), signal.SIGKILL)
