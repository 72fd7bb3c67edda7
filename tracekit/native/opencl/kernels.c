/* Kernel launches. */
#define _GNU_SOURCE
#include <stdlib.h>

#include "opencl/commands.h"
#include "spool/handles.h"

static struct tk_handles names;

static void forget_kernels(void) { names = (struct tk_handles){0}; }
AFTER_FORK(forget_kernels)

static tk_id name_of(const dispatch *next, cl_kernel kernel) {
    tk_id id = (uintptr_t)tk_handles_get(&names, kernel);
    if (id || !kernel) return id;
    char *name;
    QUERY_TEXT(name, next->clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
    id = tk_intern(name);
    free(name);
    if (id) tk_handles_add(&names, kernel, (void *)(uintptr_t)id);
    return id;
}

/* Any release may be the last, after which another kernel can get the handle. */
HOOK(cl_int, clReleaseKernel, (cl_kernel kernel), (kernel)) {
    tk_handles_take(&names, kernel);
    return next->clReleaseKernel(kernel);
}

static void describe(struct tk_event *record, tk_id name, cl_uint dimensions, const size_t *global,
                     const size_t *local) {
    record->name = name;
    if (!global || dimensions < 1 || dimensions > 3) return;
    for (cl_uint i = 0; i < 3; i++) {
        record->global[i] = i < dimensions ? global[i] : 1;
        if (local) record->block[i] = i < dimensions ? local[i] : 1;
    }
}

HOOK(cl_int, clEnqueueNDRangeKernel,
     (cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global,
      const size_t *local, EVENTS),
     (queue, kernel, dimensions, offset, global, local, PASS_EVENTS)) {
    struct command command;
    describe(command_open(&command, next, call, queue, TK_KERNEL), name_of(next, kernel), dimensions, global, local);
    event = command_start(&command, event);
    return command_end(&command,
                       next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, PASS_EVENTS));
}

HOOK(cl_int, clEnqueueTask, (cl_command_queue queue, cl_kernel kernel, EVENTS), (queue, kernel, PASS_EVENTS)) {
    static const size_t one = 1;
    struct command command;
    describe(command_open(&command, next, call, queue, TK_KERNEL), name_of(next, kernel), 1, &one, &one);
    event = command_start(&command, event);
    return command_end(&command, next->clEnqueueTask(queue, kernel, PASS_EVENTS));
}
