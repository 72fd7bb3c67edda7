/* Kernels, copies and fills. */
#ifndef TRACEKIT_CUDA_WORK_H
#define TRACEKIT_CUDA_WORK_H

#include "cuda/abi.h"

/* Have CUPTI report them. Returns its result. */
int enable_work(void);

/* Write a record if it is device work. At exit, work with no times is unfinished. For one thread at a time. */
void write_work(const union activity *activity, bool exiting);

#endif
