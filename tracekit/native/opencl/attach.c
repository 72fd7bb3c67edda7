/* The entry points by which an OpenCL loader attaches the layer. */
#define _GNU_SOURCE
#include "opencl/attach.h"

#include <string.h>

#include "opencl/pending.h"

struct loader loaders[MAX_LOADERS];

cl_int answer(const void *bytes, size_t length, size_t size, void *value, size_t *size_out) {
    if (value && size < length) return CL_INVALID_VALUE;
    if (value && length) memcpy(value, bytes, length);
    if (size_out) *size_out = length;
    return CL_SUCCESS;
}

static cl_int attach(const void *caller, cl_uint count, const dispatch *next, cl_uint *count_out,
                     const dispatch **hooks_out) {
    static atomic_uint attached;
    if (!next || !count_out || !hooks_out) return CL_INVALID_VALUE;
    if (!tk_open("opencl")) return CL_OUT_OF_RESOURCES; /* the loader goes on without us */
    unsigned number = attached++;
    if (number >= MAX_LOADERS) {
        tk_diagnose(TK_WARNING, "too_many_loaders",
                    "a process has over four OpenCL loaders; calls through the later ones are not recorded", 1);
        return CL_OUT_OF_RESOURCES;
    }
    struct loader *loader = &loaders[number];
    *count_out = count < DISPATCH_ENTRIES ? count : DISPATCH_ENTRIES;
    memcpy(&loader->next, next, *count_out * sizeof(void *));
    for (size_t i = 0; i < DISPATCH_ENTRIES; i++)
        if (!loader->next.entries[i]) loader->hooks.entries[i] = NULL;
    *hooks_out = &loader->hooks;
    tk_keep_loaded(caller);
    return CL_SUCCESS;
}

TK_EXPORT cl_int clGetLayerInfo(QUERY) {
    static const cl_uint version = CL_LAYER_API_VERSION_100;
    static const char name[] = "tracekit";
    if (what == CL_LAYER_API_VERSION) return answer(&version, sizeof version, size, value, size_out);
    if (what == CL_LAYER_NAME) return answer(name, sizeof name, size, value, size_out);
    return CL_INVALID_VALUE;
}

TK_EXPORT cl_int clInitLayer(cl_uint count, const dispatch *next, cl_uint *count_out, const dispatch **hooks_out) {
    return attach(__builtin_return_address(0), count, next, count_out, hooks_out);
}

/* Newer loaders silently pass over a layer that lacks these two. */
TK_EXPORT cl_int clInitLayerWithProperties(cl_uint count, const dispatch *next, cl_uint *count_out,
                                           const dispatch **hooks_out, const cl_ulong *properties) {
    (void)properties;
    return attach(__builtin_return_address(0), count, next, count_out, hooks_out);
}

TK_EXPORT cl_int clDeinitLayer(void) {
    collect_at_exit();
    return CL_SUCCESS;
}
