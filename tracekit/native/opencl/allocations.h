/* The SVM and USM allocations that are not the host's, since a copy names only addresses. */
#ifndef TRACEKIT_OPENCL_ALLOCATIONS_H
#define TRACEKIT_OPENCL_ALLOCATIONS_H

#include "opencl/attach.h"

/* `owner` is the one device that holds the memory, or NULL. Returns `address`, which may be NULL. */
void *allocation_add(void *address, size_t size, const void *owner);

/* Forget the allocation that starts at `address`. Call it before the driver can reuse the address. */
void allocation_remove(const void *address);

/* The size of the allocation that holds `address`, or 0. */
size_t allocation_size(const void *address);

enum tk_direction direction_of(const void *from, const void *to);

#endif
