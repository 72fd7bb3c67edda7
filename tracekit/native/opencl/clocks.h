/* Clock pairs. Each command gives the reader one for free, since its call brackets its queued time.
 * A device's timer, where there is one, adds tighter pairs, and pairs for long after the last call. */
#ifndef TRACEKIT_OPENCL_CLOCKS_H
#define TRACEKIT_OPENCL_CLOCKS_H

#include "opencl/devices.h"

/* Write a pair for the device if one is due. `timed` is a command that it has finished. */
void read_clock(const dispatch *next, struct device *device, const struct tk_event *timed);

#endif
