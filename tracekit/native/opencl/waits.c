/* Calls after which commands have likely ended. Collecting here means that a crash loses no finished work. */
#define _GNU_SOURCE
#include <string.h>

#include "opencl/calls.h"
#include "opencl/queues.h"

/* Every queue is collected, since one may have waited for others. */
static cl_int waited(cl_int result) {
    collect_all(false);
    return result;
}

HOOK(cl_int, clFinish, (cl_command_queue queue), (queue)) {
    struct tk_slot slot = call_begin(call);
    return waited(call_end(slot, next->clFinish(queue)));
}

HOOK(cl_int, clWaitForEvents, (cl_uint count, const cl_event *events), (count, events)) {
    struct tk_slot slot = call_begin(call);
    return waited(call_end(slot, next->clWaitForEvents(count, events)));
}

/* It waits for nothing, but some drivers do all their submitting here. */
HOOK(cl_int, clFlush, (cl_command_queue queue), (queue)) {
    struct tk_slot slot = call_begin(call);
    return call_end(slot, next->clFlush(queue));
}

/* Some programs wait by polling. */
HOOK(cl_int, clGetEventInfo, (cl_event event, QUERY), (event, PASS_QUERY)) {
    cl_int result = next->clGetEventInfo(event, PASS_QUERY), status;
    if (result || !value || what != CL_EVENT_COMMAND_EXECUTION_STATUS) return result;
    memcpy(&status, value, sizeof status);
    return status == CL_COMPLETE ? waited(result) : result;
}

/* Some runtimes finish a queue as they release it. */
HOOK(cl_int, clReleaseCommandQueue, (cl_command_queue queue), (queue)) {
    return waited(next->clReleaseCommandQueue(queue));
}

/* Our references to events would keep the context, and its memory, alive. */
HOOK(cl_int, clReleaseContext, (cl_context context), (context)) {
    collect_all(false);
    return next->clReleaseContext(context);
}
