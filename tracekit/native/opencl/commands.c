#define _GNU_SOURCE
#include "opencl/commands.h"

struct tk_event *command_open(struct command *command, const dispatch *next, struct tk_name *call,
                              cl_command_queue queue, enum tk_kind kind) {
    command->next = next;
    command->queue = queue_of(next, queue);
    command->slot = command->queue ? tk_reserve() : (struct tk_slot){0};
    if (!command->slot.record) {
        command->unrecorded = (struct tk_event){0};
        return &command->unrecorded;
    }
    struct tk_event *record = &command->slot.record->event;
    record->tid = tk_thread_id();
    record->call = record->name = tk_name_id(call);
    record->queue = command->queue->id;
    record->kind = kind;
    return record;
}

/* Published before the call, so that a crash inside the driver shows which command it was. */
cl_event *command_start(struct command *command, cl_event *event) {
    if (!command->slot.record) return event;
    command->own_event = NULL;
    command->event = event ? event : &command->own_event;
    command->slot.record->event.call_start_ns = tk_now();
    tk_publish(command->slot, TK_EVENT, TK_CALLING);
    return command->event;
}

cl_int command_end(struct command *command, cl_int result) {
    if (!command->slot.record) return result;
    const dispatch *next = command->next;
    struct queue *queue = command->queue;
    struct tk_event *record = &command->slot.record->event;
    bool blocking = record->flags & TK_BLOCKING;
    record->call_end_ns = tk_now();
    record->error = result;
    tk_publish(command->slot, TK_EVENT, result ? TK_REFUSED : TK_PENDING);
    if (result || !*command->event) {
        if (command->own_event) next->clReleaseEvent(command->own_event);
        tk_close(command->slot);
        return result;
    }
    if (!command->own_event) next->clRetainEvent(*command->event);
    backlog_add(&queue->backlog,
                (struct pending){next, *command->event, command->slot, queue->device, queue->in_order, NULL});
    if (blocking) collect_all(false);
    return result;
}
