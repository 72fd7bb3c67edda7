/* What every enqueue hook does around the driver's function:
 *
 *     struct command command;
 *     struct tk_event *record = command_open(&command, next, call, queue, TK_COPY);
 *     record->bytes = size;
 *     event = command_start(&command, event);
 *     return command_end(&command, next->clEnqueueSomething(queue, ..., PASS_EVENTS));
 */
#ifndef TRACEKIT_OPENCL_COMMANDS_H
#define TRACEKIT_OPENCL_COMMANDS_H

#include "opencl/queues.h"

struct command {
    const dispatch *next;
    struct queue *queue;
    struct tk_slot slot;
    cl_event *event, own_event;
    struct tk_event unrecorded;
};

/* The record to describe the command in. If it cannot be recorded, this is a scratch one, so hooks need not check. */
struct tk_event *command_open(struct command *command, const dispatch *next, struct tk_name *call,
                              cl_command_queue queue, enum tk_kind kind);

/* Given the program's `event` argument, returns the one for the driver. */
cl_event *command_start(struct command *command, cl_event *event);

/* Returns the driver's `result`. */
cl_int command_end(struct command *command, cl_int result);

#endif
