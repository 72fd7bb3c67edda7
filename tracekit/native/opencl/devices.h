/* The devices that the program's queues are on. */
#ifndef TRACEKIT_OPENCL_DEVICES_H
#define TRACEKIT_OPENCL_DEVICES_H

#include "opencl/attach.h"

struct device {
    cl_device_id handle;
    tk_id id;    /* of its clock too */
    unsigned number; /* from 0, in the order of first use */
    int version; /* its platform's: 120 for OpenCL 1.2. A later version's entry points must not be called. */
    bool is_intel_gpu, can_switch_profiling;
    _Atomic int64_t next_reading_ns; /* see clocks.c */
};

/* Spares each launch on other drivers a look-up. */
extern atomic_bool any_can_switch_profiling;

/* The whole device that a handle is or is part of. */
cl_device_id whole_device(const dispatch *next, cl_device_id handle);

/* What we know of that device, which is described in the spool the first time. Never freed. */
struct device *device_of(const dispatch *next, cl_device_id handle);

#endif
