/* On NVIDIA's driver, profiling nearly doubles the cost of a launch that asks for an event. That driver can turn it
 * off in a queue, by a call from OpenCL 1.0, so it is off between windows unless the program wants it. */
#ifndef TRACEKIT_OPENCL_PROFILING_H
#define TRACEKIT_OPENCL_PROFILING_H

#include "opencl/queues.h"

void rest_queue_profiling(const dispatch *next, cl_command_queue handle);

/* Before a command that is not recorded, while the collectors rest. */
static inline void rest_profiling(const dispatch *next, cl_command_queue handle) {
    if (atomic_load_explicit(&any_can_switch_profiling, memory_order_relaxed)) rest_queue_profiling(next, handle);
}

/* Before a command that is recorded. */
void resume_profiling(const dispatch *next, cl_command_queue handle, struct queue *queue);

#endif
