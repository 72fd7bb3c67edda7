/* A map from a driver's handles to what a collector knows of them, for any thread. A zeroed one is empty.
 * Assigning (struct tk_handles){0} in a forked child abandons the parent's entries and its lock. */
#ifndef TRACEKIT_HANDLES_H
#define TRACEKIT_HANDLES_H

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

enum { TK_RECENT_HANDLES = 256 };

struct tk_handles {
    pthread_mutex_t lock;
    struct tk_handle **buckets;
    size_t size, count;
    _Atomic(struct tk_handle *) recent[TK_RECENT_HANDLES];
};

/* The handle's value, or NULL. */
void *tk_handles_get(struct tk_handles *map, const void *handle);

/* The same, mostly with no lock. Only for a map from which nothing is ever taken. */
void *tk_handles_get_kept(struct tk_handles *map, const void *handle);

/* Add a value unless the handle has one. Returns the one that it now has, or NULL if memory ran out. */
void *tk_handles_add(struct tk_handles *map, const void *handle, void *value);

/* Remove a handle, and return the value that it had. */
void *tk_handles_take(struct tk_handles *map, const void *handle);

#endif
