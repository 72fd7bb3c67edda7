#define _GNU_SOURCE
#include "opencl/commands.h"

#include "opencl/profiling.h"

struct tk_event *command_open(struct command *command, const dispatch *next, struct tk_name *call,
                              cl_command_queue queue, struct work work) {
    *command = (struct command){.next = next, .slot = call_open(call), .blocking = work.blocking};
    if (!command->slot.record && tk_resting()) rest_profiling(next, queue);
    if (!command->slot.record || !(command->queue = queue_of(next, queue))) return NULL;
    resume_profiling(next, queue, command->queue);
    struct tk_event *record = &command->slot.record->event;
    tk_count_launch();
    record->name = record->call;
    record->queue = command->queue->id;
    record->kind = work.kind;
    record->direction = work.direction;
    record->bytes = work.bytes;
    record->flags = work.blocking ? TK_BLOCKING : 0;
    return record;
}

cl_event *command_start(struct command *command, cl_event *event) {
    command->event = event || !command->queue ? event : &command->own_event;
    call_start(command->slot);
    return command->event;
}

static void follow(struct command *command, cl_int result) {
    const dispatch *next = command->next;
    struct queue *queue = command->queue;
    call_returned(command->slot, result, TK_PENDING);
    if (result || !command->event || !*command->event) {
        if (command->own_event) next->clReleaseEvent(command->own_event);
        tk_close(command->slot);
        return;
    }
    if (!command->own_event) next->clRetainEvent(*command->event);
    backlog_add(&queue->backlog,
                (struct pending){next, *command->event, command->slot, queue->device, queue->in_order, NULL});
}

cl_int command_end(struct command *command, cl_int result) {
    if (command->queue) follow(command, result);
    else call_end(command->slot, result);
    if (command->blocking) collect_all(false);
    return result;
}
