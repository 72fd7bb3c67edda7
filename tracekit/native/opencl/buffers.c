/* Copies to, from and between buffers. */
#define _GNU_SOURCE
#include "opencl/commands.h"

/* The body of a hook for `function`, which is called with the queue, the given arguments and the events. */
#define COPY(way, length, blocking, function, ...)                                   \
    struct command command;                                                          \
    struct tk_event *record = command_open(&command, next, call, queue, TK_COPY);    \
    record->direction = way;                                                         \
    record->bytes = length;                                                          \
    record->flags = blocking ? TK_BLOCKING : 0;                                      \
    event = command_start(&command, event);                                          \
    return command_end(&command, next->function(queue, __VA_ARGS__, PASS_EVENTS))

static uint64_t volume(const size_t *region) { return region ? (uint64_t)region[0] * region[1] * region[2] : 0; }

HOOK(cl_int, clEnqueueReadBuffer,
     (cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size, void *host, EVENTS),
     (queue, buffer, blocking, offset, size, host, PASS_EVENTS)) {
    COPY(TK_D2H, size, blocking, clEnqueueReadBuffer, buffer, blocking, offset, size, host);
}

HOOK(cl_int, clEnqueueWriteBuffer,
     (cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size, const void *host, EVENTS),
     (queue, buffer, blocking, offset, size, host, PASS_EVENTS)) {
    COPY(TK_H2D, size, blocking, clEnqueueWriteBuffer, buffer, blocking, offset, size, host);
}

HOOK(cl_int, clEnqueueCopyBuffer,
     (cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t size, EVENTS),
     (queue, from, to, from_offset, to_offset, size, PASS_EVENTS)) {
    COPY(TK_D2D, size, false, clEnqueueCopyBuffer, from, to, from_offset, to_offset, size);
}

HOOK(cl_int, clEnqueueReadBufferRect,
     (cl_command_queue queue, cl_mem buffer, cl_bool blocking, RECTANGLE, void *host, EVENTS),
     (queue, buffer, blocking, PASS_RECTANGLE, host, PASS_EVENTS)) {
    COPY(TK_D2H, volume(region), blocking, clEnqueueReadBufferRect, buffer, blocking, PASS_RECTANGLE, host);
}

HOOK(cl_int, clEnqueueWriteBufferRect,
     (cl_command_queue queue, cl_mem buffer, cl_bool blocking, RECTANGLE, const void *host, EVENTS),
     (queue, buffer, blocking, PASS_RECTANGLE, host, PASS_EVENTS)) {
    COPY(TK_H2D, volume(region), blocking, clEnqueueWriteBufferRect, buffer, blocking, PASS_RECTANGLE, host);
}

HOOK(cl_int, clEnqueueCopyBufferRect, (cl_command_queue queue, cl_mem from, cl_mem to, RECTANGLE, EVENTS),
     (queue, from, to, PASS_RECTANGLE, PASS_EVENTS)) {
    COPY(TK_D2D, volume(region), false, clEnqueueCopyBufferRect, from, to, PASS_RECTANGLE);
}
