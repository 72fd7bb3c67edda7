/* The CUDA driver and a CUPTI, bound as the program starts CUDA. */
#ifndef TRACEKIT_CUDA_LIBRARIES_H
#define TRACEKIT_CUDA_LIBRARIES_H

#include "cuda/abi.h"

#define POINTER(name, parameters) int(*name) parameters;
extern struct cupti { CUPTI_FUNCTIONS(POINTER) CUPTI_LATER_FUNCTIONS(POINTER) } cupti;
extern struct driver { DRIVER_FUNCTIONS(POINTER) } driver;
#undef POINTER

/* False, with a diagnostic, if no CUPTI can be used or another profiler has it. */
bool bind_libraries(void);

/* The name of a CUPTI error. */
const char *result_name(int result);

/* Say that launches are missing, and why. */
__attribute__((format(printf, 2, 3))) void not_recorded(const char *code, const char *format, ...);

#endif
