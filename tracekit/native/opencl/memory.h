/* Records the device memory that the program allocates. */
#ifndef TRACEKIT_OPENCL_MEMORY_H
#define TRACEKIT_OPENCL_MEMORY_H

#include "opencl/attach.h"

/* With no `device`, it is the context's, if that has only one. Nothing is recorded for a NULL address. */
void note_allocation(const dispatch *next, cl_context context, cl_device_id device, const void *address, size_t size);

#endif
