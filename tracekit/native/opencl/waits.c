/* Calls after which commands have likely ended. Collecting here means that a crash loses no finished work. */
#define _GNU_SOURCE
#include "opencl/queues.h"

HOOK(cl_int, clFinish, (cl_command_queue queue), (queue)) {
    cl_int result = next->clFinish(queue);
    collect_all(false); /* other queues too, since this one may have waited for them */
    return result;
}

HOOK(cl_int, clWaitForEvents, (cl_uint count, const cl_event *events), (count, events)) {
    cl_int result = next->clWaitForEvents(count, events);
    collect_all(false);
    return result;
}

/* Some runtimes finish a queue as they release it. */
HOOK(cl_int, clReleaseCommandQueue, (cl_command_queue queue), (queue)) {
    cl_int result = next->clReleaseCommandQueue(queue);
    collect_all(false);
    return result;
}

/* Our references to events would keep the context, and its memory, alive. */
HOOK(cl_int, clReleaseContext, (cl_context context), (context)) {
    collect_all(false);
    return next->clReleaseContext(context);
}
