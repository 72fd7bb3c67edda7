/* Opens and closes windows as the recorder does, and launches once in each state. */
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#include "setup.h"

#include <assert.h>
#include <fcntl.h>
#include <sys/mman.h>

static struct control {
    long from_ns, until_ns;
    char paused, resting;
} *control;
static const struct control OPEN = {1, INT64_MAX, 0, 0}, CLOSED = {1, 2, 0, 1};
static cl_kernel empty;
static _Atomic int has_ended;

static void note_end(cl_event event, cl_int status, void *unused) { has_ended = 1; }

/* Whether the program sees its times. */
static int launch(cl_command_queue queue, struct control state) {
    cl_event event;
    *control = state;
    CHECK(clEnqueueNDRangeKernel(queue, empty, 1, NULL, &(size_t){1}, NULL, 0, NULL, &event));
    CHECK(clFinish(queue));
    return !clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(cl_ulong), &(cl_ulong){0}, NULL);
}

int main(void) {
    char path[4096];
    snprintf(path, sizeof path, "%s/control", getenv("TRACEKIT_SPOOL"));
    control = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
    struct target target = first_target();
    empty = clCreateKernel(target.program, "empty", NULL);
    cl_command_queue plain = clCreateCommandQueue(target.context, target.device, 0, NULL);
    assert(!launch(plain, OPEN) && !launch(plain, CLOSED) && !launch(plain, OPEN) && !launch(plain, CLOSED));
    assert(launch(clCreateCommandQueue(target.context, target.device, CL_QUEUE_PROFILING_ENABLE, NULL), CLOSED));

    /* A window's launch ends only after the window, and after another launch. */
    cl_event gate = clCreateUserEvent(target.context, NULL), late;
    *control = OPEN;
    CHECK(clEnqueueNDRangeKernel(plain, empty, 1, NULL, &(size_t){1}, NULL, 1, &gate, &late));
    *control = CLOSED;
    CHECK(clEnqueueNDRangeKernel(plain, empty, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFlush(plain));
    /* Unlike a wait, this does not make the layer read the times. */
    CHECK(clSetEventCallback(late, CL_COMPLETE, note_end, NULL));
    while (!has_ended) {}
    assert(!launch(plain, CLOSED));

    assert(!launch(plain, OPEN));
    cl_command_queue_properties before;
    CHECK(clSetCommandQueueProperty(plain, CL_QUEUE_PROFILING_ENABLE, CL_TRUE, &before));
    assert(!before && launch(plain, CLOSED));
    CHECK(clSetCommandQueueProperty(plain, CL_QUEUE_PROFILING_ENABLE, CL_FALSE, &before));
    assert(before && !launch(plain, OPEN));
}
