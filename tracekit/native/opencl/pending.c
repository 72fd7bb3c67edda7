#define _GNU_SOURCE
#include "opencl/pending.h"

#include <pthread.h>

#include "opencl/clocks.h"

enum { COLLECT_EVERY = 64, PATIENCE_NS = 50000000, MOST_IDLE_BACKLOGS = 8 };
/* How many unfinished commands a collection looks past on an out-of-order queue, as bits so that requests combine. */
enum depth { ROUTINE = 0x1F, AFTER_WAIT = 0x1FF, THOROUGH = INT32_MAX };
_Static_assert(sizeof(struct pending) <= TK_SCRATCH_BYTES, "a pending command lives beside its record");

/* The backlogs that may hold commands. The lock is for changing the list, and not for walking it: one that is taken
 * out keeps its link, and one that comes back goes to the front, so a walk can repeat some but skips none. */
static _Atomic(struct backlog *) backlogs;
static pthread_mutex_t listing = PTHREAD_MUTEX_INITIALIZER;

static void forget_backlogs(void) {
    backlogs = NULL;
    listing = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
AFTER_FORK(forget_backlogs)

static void collect(struct backlog *backlog, enum depth depth);

static bool is_idle(struct backlog *backlog) { return !backlog->added && !backlog->waiting; }

static void enlist(struct backlog *backlog) {
    pthread_mutex_lock(&listing);
    if (!backlog->listed) {
        backlog->link = backlogs;
        backlogs = backlog;
        backlog->listed = true;
    }
    pthread_mutex_unlock(&listing);
}

/* We unmark before we look, and a thread adds its command before it looks, so one of us sees the other. */
static void unlist_idle(void) {
    pthread_mutex_lock(&listing);
    _Atomic(struct backlog *) *link = &backlogs;
    for (struct backlog *backlog; (backlog = *link);) {
        backlog->listed = false;
        if (is_idle(backlog)) {
            *link = backlog->link;
        } else {
            backlog->listed = true;
            link = &backlog->link;
        }
    }
    pthread_mutex_unlock(&listing);
}

void backlog_add(struct backlog *backlog, struct pending command) {
    struct pending *added = tk_scratch(command.slot);
    *added = command;
    added->link = backlog->added;
    while (!atomic_compare_exchange_weak(&backlog->added, &added->link, added)) {}
    if (!backlog->listed) enlist(backlog);
    /* A count lost to a race only delays a collection. */
    unsigned additions = atomic_load_explicit(&backlog->additions, memory_order_relaxed) + 1;
    atomic_store_explicit(&backlog->additions, additions, memory_order_relaxed);
    if (additions % COLLECT_EVERY == 0 && !backlog->requests) collect(backlog, ROUTINE);
}

static int64_t time_of(const struct pending *command, cl_uint what) {
    cl_ulong time = 0;
    return command->next->clGetEventProfilingInfo(command->event, what, sizeof time, &time, NULL) ? 0 : time;
}

static bool record_if_ended(const struct pending *command) {
    struct tk_event *record = &command->slot.record->event;
    cl_int status = CL_COMPLETE + 1;
    cl_int error =
        command->next->clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    if (error) return true; /* asking again will not help, and it stays unfinished */
    if (status > CL_COMPLETE) return false;
    record->error = status;
    if (status == CL_COMPLETE) {
        record->queued_ns = time_of(command, CL_PROFILING_COMMAND_QUEUED);
        record->submitted_ns = time_of(command, CL_PROFILING_COMMAND_SUBMIT);
        record->start_ns = time_of(command, CL_PROFILING_COMMAND_START);
        record->end_ns = time_of(command, CL_PROFILING_COMMAND_END);
        if (record->queued_ns) read_clock(command->next, command->device, record);
    }
    tk_publish(command->slot, TK_EVENT, status == CL_COMPLETE ? TK_DONE : TK_FAILED);
    return true;
}

static void append(struct backlog *backlog, struct pending *first, struct pending *last) {
    last->link = NULL;
    *(backlog->first ? &backlog->last->link : &backlog->first) = first;
    backlog->last = last;
}

static void take_added(struct backlog *backlog) {
    struct pending *newest = atomic_exchange(&backlog->added, NULL), *oldest = NULL;
    for (struct pending *command = newest, *older; command; command = older) {
        older = command->link;
        command->link = oldest;
        oldest = command;
    }
    if (newest) append(backlog, oldest, newest);
}

/* Out of order, an unfinished command goes to the back, so stuck ones neither hide the rest nor cost much. */
static void scan(struct backlog *backlog, enum depth depth) {
    struct pending *first_miss = NULL;
    for (unsigned misses = 0; backlog->first && backlog->first != first_miss;) {
        struct pending *command = backlog->first;
        bool ended = record_if_ended(command);
        if (!ended && depth != THOROUGH && (command->in_order || ++misses > depth)) break;
        backlog->first = command->link;
        if (ended) {
            command->next->clReleaseEvent(command->event);
            tk_close(command->slot);
        } else {
            append(backlog, command, command);
            if (!first_miss) first_miss = command;
        }
    }
}

/* Collecting releases events, which can run the program's callbacks, which can call us. */
static _Thread_local unsigned collecting;

static void collect(struct backlog *backlog, enum depth depth) {
    backlog->depth |= depth;
    if (backlog->requests++) return;
    unsigned served;
    collecting++;
    do {
        served = backlog->requests;
        backlog->waiting = true;
        take_added(backlog);
        scan(backlog, atomic_exchange(&backlog->depth, 0));
        backlog->waiting = backlog->first;
    } while (atomic_fetch_sub(&backlog->requests, served) != served);
    collecting--;
}

bool backlog_drain(struct backlog *backlog) {
    if (!is_idle(backlog)) collect(backlog, ROUTINE);
    return is_idle(backlog);
}

/* The program may die as soon as its wait returns, so another thread's collection gets time to end. */
static void await_collector(struct backlog *backlog) {
    if (!backlog->requests || collecting) return;
    int64_t deadline = tk_now() + PATIENCE_NS;
    while (backlog->requests && tk_now() < deadline) tk_yield();
}

void collect_all(bool thorough) {
    unsigned idle = 0;
    for (struct backlog *backlog = backlogs; backlog; backlog = backlog->link) {
        if (is_idle(backlog)) {
            idle++;
            continue;
        }
        collect(backlog, thorough ? THOROUGH : AFTER_WAIT);
        await_collector(backlog);
    }
    if (idle > MOST_IDLE_BACKLOGS) unlist_idle();
}

void collect_at_exit(void) {
    static atomic_flag done = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&done)) collect_all(true);
}
