/* Extension functions bypass the dispatch table: the program asks for their addresses, and is given ours. */
#ifndef TRACEKIT_OPENCL_EXTENSIONS_H
#define TRACEKIT_OPENCL_EXTENSIONS_H

#include "opencl/attach.h"

/* Each platform has a function of its own, and so needs an entry point of its own. */
enum { MAX_PLATFORMS = 4 };
struct extension {
    struct tk_name call;
    void *entries[MAX_PLATFORMS];
    _Atomic(void *) drivers[MAX_PLATFORMS];
    _Atomic(const dispatch *) tables[MAX_PLATFORMS];
    struct extension *link;
};

void extension_install(struct extension *extension);

#define EXTENSION_ENTRY(n, result, name, parameters, arguments)                        \
    static result name##_##n parameters {                                              \
        struct extension *self = &name##_extension;                                    \
        void *driver = self->drivers[n];                                               \
        return hook_##name(self->tables[n], &self->call, driver, SPREAD arguments);    \
    }
#define EXTENSION_HEAD(result, name, parameters)                                       \
    static result hook_##name(const dispatch *next __attribute__((unused)),            \
                              struct tk_name *call __attribute__((unused)),            \
                              result(*driver) parameters, SPREAD parameters)

/* As HOOK. The body also sees `driver`, the function that it stands in for. */
#define EXTENSION(result, name, parameters, arguments)                                 \
    EXTENSION_HEAD(result, name, parameters);                                          \
    static struct extension name##_extension;                                          \
    EXTENSION_ENTRY(0, result, name, parameters, arguments)                            \
    EXTENSION_ENTRY(1, result, name, parameters, arguments)                            \
    EXTENSION_ENTRY(2, result, name, parameters, arguments)                            \
    EXTENSION_ENTRY(3, result, name, parameters, arguments)                            \
    static struct extension name##_extension = {                                       \
        .call = {.text = #name}, .entries = {name##_0, name##_1, name##_2, name##_3}}; \
    __attribute__((constructor)) static void name##_install(void) {                    \
        extension_install(&name##_extension);                                          \
    }                                                                                  \
    EXTENSION_HEAD(result, name, parameters)

#endif
