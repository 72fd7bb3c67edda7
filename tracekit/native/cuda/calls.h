/* The host calls that are recorded: those that make work, wait for it, or can hold it up. */
#ifndef TRACEKIT_CUDA_CALLS_H
#define TRACEKIT_CUDA_CALLS_H

#include "cuda/abi.h"

/* Have CUPTI report them. Returns its result. */
int enable_calls(void);

/* Write a call, if it is one of ours and began while recording was wanted. For one thread at a time. */
void write_call(const struct activity_call *call);

/* CUPTI's time for the start of a recent call, or 0. */
uint64_t call_start(uint32_t correlation);

#endif
