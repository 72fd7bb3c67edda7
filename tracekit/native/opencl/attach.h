/* How a function of ours takes the place of an OpenCL function. */
#ifndef TRACEKIT_OPENCL_ATTACH_H
#define TRACEKIT_OPENCL_ATTACH_H

#include "opencl/abi.h"
#include "spool/spool.h"

/* A process may hold several loaders, such as the system's and a wheel's. Each has its own chain of layers. */
enum { MAX_LOADERS = 4 };
extern struct loader {
    dispatch hooks, next;
} loaders[MAX_LOADERS];

#define SPREAD(...) __VA_ARGS__
#define ENTRY(n, result, name, parameters, arguments) \
    static result name##_##n parameters { return hook_##name(&loaders[n].next, &name##_call, SPREAD arguments); }
#define HOOK_HEAD(result, name, parameters) \
    static result hook_##name(const dispatch *next, struct tk_name *call __attribute__((unused)), SPREAD parameters)

/* Define and install a hook. Its body sees `next`, the table beneath us in the calling loader, and `call`, the
 * function's name. OpenCL passes no context, so each loader gets an entry point of its own. */
#define HOOK(result, name, parameters, arguments)                 \
    HOOK_HEAD(result, name, parameters);                          \
    static struct tk_name name##_call = {.text = #name};          \
    ENTRY(0, result, name, parameters, arguments)                 \
    ENTRY(1, result, name, parameters, arguments)                 \
    ENTRY(2, result, name, parameters, arguments)                 \
    ENTRY(3, result, name, parameters, arguments)                 \
    __attribute__((constructor)) static void name##_install(void) { \
        loaders[0].hooks.name = name##_0;                         \
        loaders[1].hooks.name = name##_1;                         \
        loaders[2].hooks.name = name##_2;                         \
        loaders[3].hooks.name = name##_3;                         \
    }                                                             \
    HOOK_HEAD(result, name, parameters)

/* The arguments that pass on abi.h's lists of parameters. */
#define PASS_QUERY what, size, value, size_out
#define PASS_EVENTS waits, wait_list, event
#define PASS_TARGETS count, devices, options
#define PASS_RECTANGLE origin, other_origin, region, row, slice, other_row, other_slice

/* Answer a query with `length` bytes, by OpenCL's rules. */
cl_int answer(const void *bytes, size_t length, size_t size, void *value, size_t *size_out);

/* Set `text` to the string that a query gives, or NULL. The caller frees it. */
#define QUERY_TEXT(text, function, object, what)                                               \
    do {                                                                                       \
        size_t length = 0;                                                                     \
        text = function(object, what, 0, NULL, &length) ? NULL : calloc(length + 1, 1);        \
        if (text && function(object, what, length, text, NULL)) *text = 0;                     \
    } while (0)

#endif
