#define _GNU_SOURCE
#include "opencl/queues.h"

#include <stdlib.h>
#include <string.h>

#include "opencl/extensions.h"
#include "spool/handles.h"

static struct tk_handles queues;

static void forget_queues(void) { queues = (struct tk_handles){0}; }
AFTER_FORK(forget_queues)

static bool describe(const dispatch *next, cl_command_queue handle, struct queue *queue) {
    cl_device_id device = NULL;
    cl_ulong flags = 0;
    if (next->clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof device, &device, NULL) ||
        next->clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL) ||
        !(queue->device = device_of(next, device)))
        return false;
    queue->id = tk_new_id();
    queue->target = device;
    queue->is_profiling_off = false;
    queue->in_order = !(flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    tk_id device_id = queue->device->id;
    tk_append(TK_QUEUE, 0, &(union tk_record){.queue = {.id = queue->id, .device = device_id, .clock = device_id}});
    return true;
}

struct queue *known_queue(cl_command_queue handle) { return tk_handles_get_kept(&queues, handle); }

struct queue *queue_of(const dispatch *next, cl_command_queue handle) {
    struct queue *queue = known_queue(handle);
    if (queue || !handle) return queue;
    struct queue *fresh = calloc(1, sizeof *fresh);
    if (fresh && describe(next, handle, fresh)) queue = tk_handles_add(&queues, handle, fresh);
    if (queue != fresh) free(fresh);
    return queue;
}

static cl_command_queue created(const dispatch *next, cl_command_queue handle, const struct request *request) {
    if (!handle) return NULL;
    struct queue *queue = known_queue(handle);
    if (queue) describe(next, handle, queue);
    else queue = queue_of(next, handle);
    if (queue) queue->request = *request;
    return handle;
}

static bool needs_profiling(cl_ulong flags) { return !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)); }

/* Keep the program's list in `request`, and put it in `forced` with profiling on. False to leave it alone. */
static bool force_profiling(const cl_ulong *properties, struct request *request, cl_ulong *forced) {
    size_t end = 0, flags = 0;
    for (; properties && properties[end]; end += 2)
        if (properties[end] == CL_QUEUE_PROPERTIES) flags = end + 1;
    if (end >= MAX_PROPERTIES || (flags && !needs_profiling(properties[flags]))) return false;
    if (properties) {
        request->length = (end + 1) * sizeof *properties;
        memcpy(request->properties, properties, request->length);
        memcpy(forced, properties, request->length);
    }
    if (!flags) {
        forced[end] = CL_QUEUE_PROPERTIES;
        flags = end + 1;
    }
    forced[flags] |= CL_QUEUE_PROFILING_ENABLE;
    return true;
}

/* If a queue with profiling is refused, the program's own request decides what it sees. */
HOOK(cl_command_queue, clCreateCommandQueue, (cl_context context, cl_device_id device, cl_ulong flags, cl_int *error),
     (context, device, flags, error)) {
    cl_command_queue handle = NULL;
    if (needs_profiling(flags))
        handle = next->clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, error);
    struct request request = {.hidden = handle};
    return created(next, handle ? handle : next->clCreateCommandQueue(context, device, flags, error), &request);
}

typedef cl_command_queue (*creator)(cl_context, cl_device_id, const cl_ulong *, cl_int *);

static cl_command_queue create_with(const dispatch *next, creator create, cl_context context, cl_device_id device,
                                    const cl_ulong *properties, cl_int *error) {
    struct request request = {0};
    cl_ulong forced[MAX_PROPERTIES + 2] = {0};
    cl_command_queue handle = NULL;
    if (force_profiling(properties, &request, forced)) handle = create(context, device, forced, error);
    request.hidden = handle;
    return created(next, handle ? handle : create(context, device, properties, error), &request);
}

HOOK(cl_command_queue, clCreateCommandQueueWithProperties,
     (cl_context context, cl_device_id device, const cl_ulong *properties, cl_int *error),
     (context, device, properties, error)) {
    return create_with(next, next->clCreateCommandQueueWithProperties, context, device, properties, error);
}

EXTENSION(cl_command_queue, clCreateCommandQueueWithPropertiesKHR,
          (cl_context context, cl_device_id device, const cl_ulong *properties, cl_int *error),
          (context, device, properties, error)) {
    return create_with(next, driver, context, device, properties, error);
}

static const struct request *hidden(cl_command_queue handle) {
    const struct queue *queue = known_queue(handle);
    return queue && queue->request.hidden ? &queue->request : NULL;
}

HOOK(cl_int, clGetCommandQueueInfo, (cl_command_queue queue, QUERY), (queue, PASS_QUERY)) {
    const struct request *request = hidden(queue);
    size_t length;
    if (request && what == CL_QUEUE_PROPERTIES_ARRAY && !next->clGetCommandQueueInfo(queue, what, 0, NULL, &length))
        return answer(request->properties, request->length, size, value, size_out);
    cl_int result = next->clGetCommandQueueInfo(queue, PASS_QUERY);
    if (request && what == CL_QUEUE_PROPERTIES && value && !result) {
        cl_ulong flags;
        memcpy(&flags, value, sizeof flags);
        flags &= ~(cl_ulong)CL_QUEUE_PROFILING_ENABLE;
        memcpy(value, &flags, sizeof flags);
    }
    return result;
}

HOOK(cl_int, clGetEventProfilingInfo, (cl_event event, QUERY), (event, PASS_QUERY)) {
    cl_command_queue queue = NULL;
    if (event) next->clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL);
    return hidden(queue) ? CL_PROFILING_INFO_NOT_AVAILABLE : next->clGetEventProfilingInfo(event, PASS_QUERY);
}
