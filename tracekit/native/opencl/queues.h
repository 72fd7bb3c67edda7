/* Command queues. Profiling is forced on, and hidden from a program that did not ask for it. */
#ifndef TRACEKIT_OPENCL_QUEUES_H
#define TRACEKIT_OPENCL_QUEUES_H

#include "opencl/devices.h"
#include "opencl/pending.h"

/* A property list longer than this is passed on as it is. */
enum { MAX_PROPERTIES = 32 };

/* A queue's events outlive it, so this is never freed; the next queue to get its handle takes it over. */
struct queue {
    tk_id id;
    struct device *device;
    cl_device_id target; /* the device or sub-device that the program named */
    bool in_order;
    atomic_bool is_profiling_off; /* see profiling.h */
    struct request {
        bool hidden; /* the program did not ask for profiling */
        size_t length;
        cl_ulong properties[MAX_PROPERTIES];
    } request;
    struct backlog backlog;
};

/* What we know of a handle. A queue that was made behind our back is adopted. NULL if it is not a queue. */
struct queue *queue_of(const dispatch *next, cl_command_queue handle);

/* The same with no adoption. */
struct queue *known_queue(cl_command_queue handle);

#endif
