/* Commands whose device times are still to be read. They are polled, because a callback costs microseconds.
 * No lock is held across a call to the driver, whose callbacks may call us again from any thread. */
#ifndef TRACEKIT_OPENCL_PENDING_H
#define TRACEKIT_OPENCL_PENDING_H

#include "opencl/devices.h"

struct pending {
    const dispatch *next;
    cl_event event; /* we hold a reference */
    struct tk_slot slot;
    struct device *device;
    bool in_order;
    struct pending *link;
};

/* One queue's pending commands. Any thread adds to it, and one at a time collects. */
struct backlog {
    _Atomic(struct pending *) added; /* newest first */
    atomic_uint additions;
    atomic_uint requests; /* to collect; the thread that raises it from 0 serves them all */
    atomic_uint depth;    /* the deepest that was requested */
    atomic_bool waiting, listed;
    struct pending *first, *last; /* the collector's own, oldest first */
    _Atomic(struct backlog *) link;
};

/* Take over the command's event and slot. */
void backlog_add(struct backlog *backlog, struct pending command);

/* Record the commands that have ended. Whether that leaves none. */
bool backlog_drain(struct backlog *backlog);

/* Record the commands that have ended, with no wait for a device. Unless `thorough`, stop where the rest have
 * likely not. */
void collect_all(bool thorough);

/* The last collection. Only the first call does anything, as the runtime may be gone by a later one. */
void collect_at_exit(void);

#endif
