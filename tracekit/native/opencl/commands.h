/* What every enqueue hook does around the driver's function:
 *
 *     struct command command;
 *     event = command_begin(&command, next, call, queue, copy(TK_H2D, size, blocking), event);
 *     return command_end(&command, next->clEnqueueSomething(queue, ..., PASS_EVENTS));
 */
#ifndef TRACEKIT_OPENCL_COMMANDS_H
#define TRACEKIT_OPENCL_COMMANDS_H

#include "opencl/calls.h"
#include "opencl/extensions.h"
#include "opencl/queues.h"

/* What a command does. */
struct work {
    enum tk_kind kind;
    enum tk_direction direction;
    uint64_t bytes;
    bool blocking;
};

static inline struct work copy(enum tk_direction direction, uint64_t bytes, bool blocking) {
    return (struct work){TK_COPY, direction, bytes, blocking};
}
static inline struct work fill(uint64_t bytes) { return (struct work){.kind = TK_FILL, .bytes = bytes}; }
static inline struct work other(void) { return (struct work){.kind = TK_OTHER}; }

/* No copy, since the memory may be there already. */
static inline struct work migration(cl_ulong flags, uint64_t bytes) {
    if (flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) return other();
    return (struct work){TK_OTHER, flags & CL_MIGRATE_MEM_OBJECT_HOST ? TK_D2H : TK_H2D, bytes, false};
}

struct command {
    const dispatch *next;
    struct queue *queue; /* NULL if the call names none that is real */
    struct tk_slot slot;
    cl_event *event, own_event;
    bool blocking;
};

/* The record to describe the command further in, or NULL if its work is not recorded. */
struct tk_event *command_open(struct command *command, const dispatch *next, struct tk_name *call,
                              cl_command_queue queue, struct work work);

/* Given the program's `event` argument, returns the one for the driver. */
cl_event *command_start(struct command *command, cl_event *event);

/* Both of those. */
static inline cl_event *command_begin(struct command *command, const dispatch *next, struct tk_name *call,
                                      cl_command_queue queue, struct work work, cl_event *event) {
    command_open(command, next, call, queue, work);
    return command_start(command, event);
}

/* Returns the driver's `result`. */
cl_int command_end(struct command *command, cl_int result);

#define COMMAND_BODY(function, work, ...)                                       \
    {                                                                           \
        struct command command;                                                 \
        event = command_begin(&command, next, call, queue, work, event);        \
        return command_end(&command, function(__VA_ARGS__));                    \
    }

/* The whole hook of a function that takes a queue, then `parameters`, then the events. */
#define COMMAND(name, parameters, arguments, work)                              \
    HOOK(cl_int, name, (cl_command_queue queue, SPREAD parameters, EVENTS),     \
         (queue, SPREAD arguments, PASS_EVENTS))                                \
    COMMAND_BODY(next->name, work, queue, SPREAD arguments, PASS_EVENTS)

#define EXTENSION_COMMAND(name, parameters, arguments, work)                     \
    EXTENSION(cl_int, name, (cl_command_queue queue, SPREAD parameters, EVENTS), \
              (queue, SPREAD arguments, PASS_EVENTS))                            \
    COMMAND_BODY(driver, work, queue, SPREAD arguments, PASS_EVENTS)

#endif
