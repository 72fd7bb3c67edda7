/* A layer that lies under ours, and answers as NVIDIA's driver does: it can turn a queue's profiling off and on.
 * It prints + for each launch that is made with profiling, and - for each without. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdio.h>
#include <string.h>

static const cl_icd_dispatch *next;
static cl_icd_dispatch ours;
static cl_command_queue switched_off;

static cl_int platform_info(cl_platform_id platform, cl_uint what, size_t size, void *value, size_t *size_out) {
    if (what != CL_PLATFORM_NAME) return next->clGetPlatformInfo(platform, what, size, value, size_out);
    if (value) strcpy(value, PLATFORM);
    if (size_out) *size_out = sizeof PLATFORM;
    return CL_SUCCESS;
}

static cl_int set_property(cl_command_queue queue, cl_ulong flags, cl_bool on, cl_ulong *old_flags) {
    if (old_flags) *old_flags = queue == switched_off ? 0 : flags;
    switched_off = on ? NULL : queue;
    return CL_SUCCESS;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint waits, const cl_event *list, cl_event *event) {
    putchar(queue == switched_off ? '-' : '+');
    return next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits, list, event);
}

/* By the specification, a queue without profiling gives no times, whenever the command was made. */
static cl_int times(cl_event event, cl_uint what, size_t size, void *value, size_t *size_out) {
    cl_command_queue queue;
    next->clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL);
    if (queue == switched_off) return CL_PROFILING_INFO_NOT_AVAILABLE;
    return next->clGetEventProfilingInfo(event, what, size, value, size_out);
}

cl_int clGetLayerInfo(cl_layer_info what, size_t size, void *value, size_t *size_out) {
    if (what != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
    if (value) *(cl_uint *)value = CL_LAYER_API_VERSION_100;
    if (size_out) *size_out = sizeof(cl_uint);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *below, cl_uint *count_out, const cl_icd_dispatch **table) {
    ours = *(next = below);
    ours.clGetPlatformInfo = platform_info;
    ours.clSetCommandQueueProperty = set_property;
    ours.clEnqueueNDRangeKernel = launch;
    ours.clGetEventProfilingInfo = times;
    *count_out = count;
    *table = &ours;
    return CL_SUCCESS;
}
