/* The clock that we give CUPTI. It runs with the host's but starts at Unix time, which is what a profiler that takes
 * over from us expects. CUPTI reads it as a call begins, so its lowest bit carries whether recording was wanted. */
#ifndef TRACEKIT_CUDA_CLOCK_H
#define TRACEKIT_CUDA_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

/* Returns a CUPTI result. */
int start_clock(void);

/* False once another profiler has given CUPTI its own. */
bool clock_is_ours(void);

int64_t host_time(uint64_t timestamp);

/* Only for a host call's times: CUPTI computes those of device work. */
static inline bool was_wanted(uint64_t timestamp) { return !(timestamp & 1); }

#endif
