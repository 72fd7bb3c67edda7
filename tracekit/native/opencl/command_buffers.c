/* A command buffer runs as one command: OpenCL gives no times for what is inside. */
#define _GNU_SOURCE
#include "opencl/commands.h"
#include "spool/handles.h"

/* The queue that each was made for, on which it runs unless the program names another. */
static struct tk_handles homes;

static void forget_homes(void) { homes = (struct tk_handles){0}; }
AFTER_FORK(forget_homes)

EXTENSION(cl_command_buffer_khr, clCreateCommandBufferKHR,
          (cl_uint count, const cl_command_queue *queues, const cl_ulong *properties, cl_int *error),
          (count, queues, properties, error)) {
    cl_command_buffer_khr buffer = driver(count, queues, properties, error);
    if (!buffer || !count) return buffer;
    tk_handles_take(&homes, buffer); /* an earlier one's, with the same handle */
    tk_handles_add(&homes, buffer, queues[0]);
    tk_diagnose(TK_WARNING, "command_buffer",
                "what runs inside a command buffer is not listed, and some drivers time only the buffer's end", 1);
    return buffer;
}

EXTENSION(cl_int, clEnqueueCommandBufferKHR,
          (cl_uint count, cl_command_queue *queues, cl_command_buffer_khr buffer, EVENTS),
          (count, queues, buffer, PASS_EVENTS)) {
    struct command command;
    cl_command_queue queue = count && queues ? queues[0] : tk_handles_get(&homes, buffer);
    event = command_begin(&command, next, call, queue, other(), event);
    return command_end(&command, driver(count, queues, buffer, PASS_EVENTS));
}
