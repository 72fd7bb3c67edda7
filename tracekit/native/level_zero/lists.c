/* Command lists and queues. An immediate list runs a command at once; a regular one keeps it as a step. */
#define _GNU_SOURCE
#include "level_zero/lists.h"

#include <stdlib.h>

static const int64_t PATIENCE_NS = 2000000000;

struct step {
    struct tk_event work;
    handle event;        /* the program's, unless a timer times the work */
    struct event *timer; /* with an `event`, it receives that one's times as the list resets it */
    struct step *next;
};

struct list {
    handle handle, context;
    struct queue *immediate;
    bool computes, submitted;
    bool capturing, mutable; /* its commands are not what will run, or may not be */
    struct step *first, *last;
};

static struct tk_handles lists, queues;

static struct list *list_of(handle list) { return tk_handles_get(&lists, list); }

handle context_of(handle handle) {
    struct list *list = list_of(handle);
    return list ? list->context : NULL;
}

static void add_list(handle context, handle device_handle, uint32_t group, bool immediate, handle handle) {
    lock();
    struct device *device = device_of(device_handle);
    struct list *list = device ? malloc(sizeof *list) : NULL;
    if (list) {
        *list = (struct list){.handle = handle, .context = context, .immediate = immediate ? queue_new(device) : NULL,
                              .computes = group < 64 && device->compute_groups >> group & 1};
        tk_handles_take(&lists, handle);
        tk_handles_add(&lists, handle, list);
    }
    unlock();
}

status hook_CommandListCreate(handle context, handle device, const struct command_list_desc *desc, handle *list) {
    status result = next.CommandListCreate(context, device, desc, list);
    if (!result) add_list(context, device, desc->commandQueueGroupOrdinal, false, *list);
    return result;
}

status hook_CommandListCreateImmediate(handle context, handle device, const struct command_queue_desc *desc,
                                       handle *list) {
    status result = next.CommandListCreateImmediate(context, device, desc, list);
    if (!result) add_list(context, device, desc->ordinal, true, *list);
    return result;
}

static void clear_steps(struct list *list) {
    if (!list) return;
    lock();
    collect(false);
    for (struct step *step; (step = list->first); free(step)) {
        list->first = step->next;
        if (!step->timer) continue;
        settle(step->timer);
        timer_return(step->timer);
    }
    list->submitted = list->mutable = false;
    unlock();
}

status hook_CommandListReset(handle list) {
    clear_steps(list_of(list));
    return next.CommandListReset(list);
}

status hook_CommandListDestroy(handle handle) {
    struct list *list = tk_handles_take(&lists, handle);
    clear_steps(list);
    free(list);
    return next.CommandListDestroy(handle);
}

static void add_step(struct list *list, struct step step) {
    struct step *added = malloc(sizeof *added);
    if (!added) return;
    *added = step;
    *(list->first ? &list->last->next : &list->first) = added;
    list->last = added;
}

/* The run is added before the driver's call, since another thread may wait for its event and reset it at once. */
void command_begin(struct command *command, struct tk_name *call, handle handle, struct tk_event work, void *signal) {
    struct list *list = list_of(handle);
    struct submission submission = {list ? list->immediate : NULL, call_begin(call)};
    *command = (struct command){.submission = submission, .work = work, .theirs = signal, .signal = signal};
    if (!list || list->capturing || list->mutable) return;
    command->list = list;
    if (!work.name) command->work.name = tk_name_id(call);
    lock();
    struct event *event = timed_event(signal);
    /* A regular list may run later, when recording is on. */
    bool wanted = work.kind != TK_NO_WORK && (submission.call.record || !list->immediate);
    if (wanted && !event && (event = command->timer = timer_take(list->context))) command->signal = event->handle;
    if (list->immediate) run_add(submission, &command->work, event, command->timer);
    unlock();
}

status command_end(struct command *command, status result) {
    struct list *list = command->list;
    /* The program's event has no timestamps, so a timer took its place. */
    if (!result && command->timer && command->theirs)
        result = next.CommandListAppendBarrier(list->handle, command->theirs, 0, NULL);
    lock();
    if (result) runs_cancel(command->submission);
    if (list && !list->immediate) {
        struct step step = {command->work, command->timer ? NULL : command->theirs, command->timer, NULL};
        if (!result) add_step(list, step);
        else if (command->timer) timer_return(command->timer);
    }
    unlock();
    return call_end(command->submission.call, result);
}

/* A timer if the event may hold times that are not read yet, and the list can save them. */
static struct event *timer_for_reset(struct list *list, struct event *event) {
    if (!list || !event || list->capturing || list->mutable || (list->immediate && finish(event))) return NULL;
    struct event *timer = list->computes ? timer_take(list->context) : NULL;
    if (list->immediate && timer) run_move(event, timer, true);
    else if (list->immediate) settle(event);
    else add_step(list, (struct step){.event = event->handle, .timer = timer});
    return timer;
}

/* A reset on the device erases times before the host can read them, so the device copies them first.
 * Nothing waits for an event here, as the host may reset it meanwhile. */
status hook_CommandListAppendEventReset(handle list, handle event) {
    lock();
    struct event *timer = timer_for_reset(list_of(list), timed_event(event));
    unlock();
    bool saved = timer &&
                 !next.CommandListAppendQueryKernelTimestamps(list, 1, &event, timer->saved, NULL, NULL, 0, NULL) &&
                 !next.CommandListAppendBarrier(list, NULL, 0, NULL);
    status result = next.CommandListAppendEventReset(list, event);
    if (saved) next.CommandListAppendBarrier(list, timer->handle, 0, NULL);
    return result;
}

/* A list's timers hold one run's times, so its last run must end before the next is submitted. */
static void await_last_run(struct list *list) {
    int64_t deadline = tk_now() + PATIENCE_NS;
    for (struct step *step = list->first; step; step = step->next) {
        struct event *timer = step->timer;
        if (!timer || timer->contested) continue;
        int64_t left = deadline - tk_now();
        bool ended = !next.EventQueryStatus(timer->handle);
        if (!ended && tk_wanted())
            tk_diagnose(TK_INFO, "level_zero_list_awaited",
                        "a command list was submitted while its last run was in flight, and waited for that run", 1);
        ended = ended || !next.EventHostSynchronize(timer->handle, left > 0 ? left : 0);
        lock();
        settle(timer);
        timer->contested |= !ended;
        timer_reset(timer);
        unlock();
    }
    list->submitted = false;
}

static void submit_steps(struct submission submission, struct list *list) {
    for (struct step *step = list->first; step; step = step->next) {
        struct event *event = timed_event(step->event);
        if (!step->timer || !step->event) run_add(submission, &step->work, step->timer ? step->timer : event, false);
        else if (event) run_move(event, step->timer, false);
    }
}

static void explain_unseen(void) {
    if (tk_wanted())
        tk_diagnose(TK_WARNING, "level_zero_not_recorded",
                    "graphs, or cloned or mutable command lists, were run; the work in them is not recorded", 1);
}

static struct submission submit_begin(struct tk_name *call, struct queue *queue, uint32_t count, handle *handles) {
    struct submission submission = {queue, call_begin(call)};
    for (uint32_t i = 0; handles && i < count; i++) {
        struct list *list = list_of(handles[i]);
        if (!queue || !list || list->mutable) explain_unseen();
        if (!queue || !list) continue;
        if (list->submitted) await_last_run(list);
        lock();
        submit_steps(submission, list);
        unlock();
    }
    return submission;
}

static status submit_end(struct submission submission, uint32_t count, handle *handles, status result) {
    lock();
    if (result) runs_cancel(submission);
    for (uint32_t i = 0; !result && i < count; i++) {
        struct list *list = list_of(handles[i]);
        if (list) list->submitted = true;
    }
    unlock();
    return call_end(submission.call, result);
}

status hook_CommandQueueCreate(handle context, handle device, const struct command_queue_desc *desc, handle *queue) {
    status result = next.CommandQueueCreate(context, device, desc, queue);
    lock();
    if (!result) tk_handles_add(&queues, *queue, queue_new(device_of(device)));
    unlock();
    return result;
}

status hook_CommandQueueDestroy(handle queue) {
    tk_handles_take(&queues, queue);
    return next.CommandQueueDestroy(queue);
}

status hook_CommandQueueExecuteCommandLists(handle queue, uint32_t count, handle *handles, handle fence) {
    CALL_NAME(CommandQueueExecuteCommandLists);
    struct submission submission = submit_begin(&call, tk_handles_get(&queues, queue), count, handles);
    return submit_end(submission, count, handles, next.CommandQueueExecuteCommandLists(queue, count, handles, fence));
}

static struct queue *queue_of(handle immediate) {
    struct list *list = list_of(immediate);
    return list ? list->immediate : NULL;
}

status hook_CommandListImmediateAppendCommandListsExp(handle list, uint32_t count, handle *handles, EVENTS) {
    CALL_NAME(CommandListImmediateAppendCommandListsExp);
    struct submission submission = submit_begin(&call, queue_of(list), count, handles);
    status result = next.CommandListImmediateAppendCommandListsExp(list, count, handles, signal, wait_count, waits);
    return submit_end(submission, count, handles, result);
}

status hook_CommandListImmediateAppendCommandListsWithParameters(handle list, uint32_t count, handle *handles,
                                                                 void *more, EVENTS) {
    CALL_NAME(CommandListImmediateAppendCommandListsWithParameters);
    struct submission submission = submit_begin(&call, queue_of(list), count, handles);
    status result = next.CommandListImmediateAppendCommandListsWithParameters(list, count, handles, more, signal,
                                                                              wait_count, waits);
    return submit_end(submission, count, handles, result);
}

/* The clone signals the same timers, which then say nothing of either list. */
status hook_CommandListCreateCloneExp(handle original, handle *clone) {
    struct list *list = list_of(original);
    lock();
    for (struct step *step = list ? list->first : NULL; step; step = step->next)
        if (step->timer) step->timer->contested = true;
    unlock();
    return next.CommandListCreateCloneExp(original, clone);
}

static status mark_mutable(handle handle, status result) {
    struct list *list = list_of(handle);
    if (list && !result) list->mutable = true;
    return result;
}

status hook_CommandListGetNextCommandIdExp(handle list, void *desc, uint64_t *id) {
    return mark_mutable(list, next.CommandListGetNextCommandIdExp(list, desc, id));
}

status hook_CommandListGetNextCommandIdWithKernelsExp(handle list, void *desc, uint32_t count, handle *kernels,
                                                      uint64_t *id) {
    return mark_mutable(list, next.CommandListGetNextCommandIdWithKernelsExp(list, desc, count, kernels, id));
}

static status mark_capturing(handle handle, bool capturing, status result) {
    struct list *list = list_of(handle);
    if (list && !result) list->capturing = capturing;
    return result;
}

status hook_CommandListBeginGraphCaptureExt(handle list, void *more) {
    return mark_capturing(list, true, next.CommandListBeginGraphCaptureExt(list, more));
}

status hook_CommandListBeginCaptureIntoGraphExt(handle list, handle graph, void *more) {
    return mark_capturing(list, true, next.CommandListBeginCaptureIntoGraphExt(list, graph, more));
}

status hook_CommandListEndGraphCaptureExt(handle list, void *more, void *graph) {
    return mark_capturing(list, false, next.CommandListEndGraphCaptureExt(list, more, graph));
}

static struct tk_event whole_graph(void) {
    explain_unseen();
    return (struct tk_event){.kind = TK_NO_WORK};
}
COMMAND(CommandListAppendGraphExt, (handle graph, void *more), (graph, more), whole_graph())
