/* Kernel launches. */
#define _GNU_SOURCE
#include <stdlib.h>

#include "opencl/code.h"
#include "opencl/commands.h"
#include "opencl/profiling.h"
#include "spool/handles.h"

/* On later devices, a kernel's memory use is asked for at each launch. */
enum { REMEMBERED_DEVICES = 8 };

/* The driver's answers so far, 0 where there is none. Never freed: the next kernel to get the handle takes it over. */
struct kernel {
    _Atomic tk_id name;
    _Atomic uint64_t memory[REMEMBERED_DEVICES]; /* a record's `bytes`, inverted so that none at all is not 0 */
};

static struct tk_handles kernels;

static void forget_kernels(void) { kernels = (struct tk_handles){0}; }
AFTER_FORK(forget_kernels)

static struct kernel *kernel_of(cl_kernel handle) {
    struct kernel *kernel = tk_handles_get_kept(&kernels, handle);
    if (kernel || !handle) return kernel;
    struct kernel *fresh = calloc(1, sizeof *fresh);
    kernel = fresh ? tk_handles_add(&kernels, handle, fresh) : NULL;
    if (kernel != fresh) free(fresh);
    return kernel;
}

static void forget_memory(struct kernel *kernel) {
    for (int i = 0; i < REMEMBERED_DEVICES; i++) atomic_store_explicit(&kernel->memory[i], 0, memory_order_relaxed);
}

/* Any release may be the last, after which another kernel can get the handle. */
HOOK(cl_int, clReleaseKernel, (cl_kernel handle), (handle)) {
    struct kernel *kernel = tk_handles_get_kept(&kernels, handle);
    if (kernel) {
        kernel->name = 0;
        forget_memory(kernel);
    }
    return next->clReleaseKernel(handle);
}

/* An argument with no value sets aside local memory. */
HOOK(cl_int, clSetKernelArg, (cl_kernel handle, cl_uint index, size_t size, const void *value),
     (handle, index, size, value)) {
    struct kernel *kernel = value ? NULL : tk_handles_get_kept(&kernels, handle);
    if (kernel) forget_memory(kernel);
    return next->clSetKernelArg(handle, index, size, value);
}

static tk_id name_of(const dispatch *next, cl_kernel handle, struct kernel *kernel) {
    tk_id id = kernel->name;
    if (id) return id;
    char *name;
    QUERY_TEXT(name, next->clGetKernelInfo, handle, CL_KERNEL_FUNCTION_NAME);
    kernel->name = id = tk_intern(name);
    free(name);
    return id;
}

static uint64_t ask_memory(const dispatch *next, cl_kernel handle, cl_device_id device) {
    cl_ulong local, private;
    if (next->clGetKernelWorkGroupInfo(handle, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local, &local, NULL) ||
        next->clGetKernelWorkGroupInfo(handle, device, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof private, &private, NULL) ||
        local >= UINT32_MAX || private >= UINT32_MAX)
        return 0;
    return ~(private << 32 | local);
}

static uint64_t memory_of(const dispatch *next, cl_kernel handle, struct kernel *kernel, const struct queue *queue) {
    unsigned device = queue->device->number;
    if (device >= REMEMBERED_DEVICES) return ask_memory(next, handle, queue->target);
    uint64_t memory = kernel->memory[device];
    if (!memory) kernel->memory[device] = memory = ask_memory(next, handle, queue->target);
    return memory;
}

static void describe(const struct command *command, struct tk_event *record, cl_kernel handle) {
    struct kernel *kernel = kernel_of(handle);
    bool may_be_new = kernel && !kernel->name;
    record->name = kernel ? name_of(command->next, handle, kernel) : 0;
    if (may_be_new && record->name) describe_code(command->next, handle, record->name, command->queue);
    uint64_t memory = record->name ? memory_of(command->next, handle, kernel, command->queue) : 0;
    if (!memory) return;
    record->bytes = ~memory;
    record->flags |= TK_HAS_MEMORY;
}

static void set_shape(struct tk_event *record, cl_uint dimensions, const size_t *global, const size_t *local) {
    if (!global || dimensions < 1 || dimensions > 3) return;
    for (cl_uint i = 0; i < 3; i++) {
        record->global[i] = i < dimensions ? global[i] : 1;
        if (local) record->block[i] = i < dimensions ? local[i] : 1;
    }
}

static const struct work launch = {.kind = TK_KERNEL};

HOOK(cl_int, clEnqueueNDRangeKernel,
     (cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global,
      const size_t *local, EVENTS),
     (queue, kernel, dimensions, offset, global, local, PASS_EVENTS)) {
    /* The shortest way, for the call that a launch-bound program makes most. */
    if (tk_resting()) {
        rest_profiling(next, queue);
        return next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, PASS_EVENTS);
    }
    struct command command;
    struct tk_event *record = command_open(&command, next, call, queue, launch);
    if (record) {
        describe(&command, record, kernel);
        set_shape(record, dimensions, global, local);
    }
    event = command_start(&command, event);
    return command_end(&command,
                       next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, PASS_EVENTS));
}

HOOK(cl_int, clEnqueueTask, (cl_command_queue queue, cl_kernel kernel, EVENTS), (queue, kernel, PASS_EVENTS)) {
    static const size_t one = 1;
    struct command command;
    struct tk_event *record = command_open(&command, next, call, queue, launch);
    if (record) {
        describe(&command, record, kernel);
        set_shape(record, 1, &one, &one);
    }
    event = command_start(&command, event);
    return command_end(&command, next->clEnqueueTask(queue, kernel, PASS_EVENTS));
}

COMMAND(clEnqueueNativeKernel,
        (native_kernel function, void *arguments, size_t size, cl_uint count, const cl_mem *objects,
         const void **places),
        (function, arguments, size, count, objects, places), launch)
