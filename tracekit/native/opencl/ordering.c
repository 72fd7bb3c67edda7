/* Commands that only order others, or hand memory to and from another API. */
#define _GNU_SOURCE
#include "opencl/commands.h"

HOOK(cl_int, clEnqueueMarkerWithWaitList, (cl_command_queue queue, EVENTS), (queue, PASS_EVENTS))
COMMAND_BODY(next->clEnqueueMarkerWithWaitList, other(), queue, PASS_EVENTS)

HOOK(cl_int, clEnqueueBarrierWithWaitList, (cl_command_queue queue, EVENTS), (queue, PASS_EVENTS))
COMMAND_BODY(next->clEnqueueBarrierWithWaitList, other(), queue, PASS_EVENTS)

/* Here a missing event is an error, which one of ours would hide. */
HOOK(cl_int, clEnqueueMarker, (cl_command_queue queue, cl_event *event), (queue, event)) {
    struct command command;
    event = command_begin(&command, next, call, event ? queue : NULL, other(), event);
    return command_end(&command, next->clEnqueueMarker(queue, event));
}

/* These two give no event, so only their calls are timed. */
HOOK(cl_int, clEnqueueBarrier, (cl_command_queue queue), (queue)) {
    struct tk_slot slot = call_begin(call);
    return call_end(slot, next->clEnqueueBarrier(queue));
}

HOOK(cl_int, clEnqueueWaitForEvents, (cl_command_queue queue, cl_uint count, const cl_event *events),
     (queue, count, events)) {
    struct tk_slot slot = call_begin(call);
    return call_end(slot, next->clEnqueueWaitForEvents(queue, count, events));
}

COMMAND(clEnqueueAcquireGLObjects, (cl_uint count, const cl_mem *objects), (count, objects), other())
COMMAND(clEnqueueReleaseGLObjects, (cl_uint count, const cl_mem *objects), (count, objects), other())
COMMAND(clEnqueueAcquireEGLObjectsKHR, (cl_uint count, const cl_mem *objects), (count, objects), other())
COMMAND(clEnqueueReleaseEGLObjectsKHR, (cl_uint count, const cl_mem *objects), (count, objects), other())

#define HANDOVER(name) EXTENSION_COMMAND(name, (cl_uint count, const cl_mem *objects), (count, objects), other())
HANDOVER(clEnqueueAcquireExternalMemObjectsKHR)
HANDOVER(clEnqueueReleaseExternalMemObjectsKHR)
HANDOVER(clEnqueueAcquireVA_APIMediaSurfacesINTEL)
HANDOVER(clEnqueueReleaseVA_APIMediaSurfacesINTEL)

EXTENSION_COMMAND(clEnqueueWaitSemaphoresKHR,
                  (cl_uint count, const cl_semaphore_khr *semaphores, const cl_ulong *payloads),
                  (count, semaphores, payloads), other())

EXTENSION_COMMAND(clEnqueueSignalSemaphoresKHR,
                  (cl_uint count, const cl_semaphore_khr *semaphores, const cl_ulong *payloads),
                  (count, semaphores, payloads), other())
