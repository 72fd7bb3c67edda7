/* Device memory that the program gets from its driver, and gives back. */
#ifndef TRACEKIT_SPOOL_ALLOCATIONS_H
#define TRACEKIT_SPOOL_ALLOCATIONS_H

#include "spool/spool.h"

/* An allocation, or with no bytes a free. One that is made while recording is off is held back, and is forgotten if it
 * is freed by the time that recording is on. So totals are right, and a paused spool does not grow. */
void tk_note_allocation(struct tk_allocation change, bool wanted);

/* The same for a call that the calling thread is making. Tell of a free before the driver's call, after which another
 * thread may be given the same address. */
void tk_allocated(tk_id device, uint32_t stack, const void *address, size_t size);
void tk_freed(const void *address);

/* Call this for work that is recorded. */
void tk_write_held_allocations(void);

#endif
