/* A map brings memory to the host unless it discards it, and an unmap takes it back if it could be written. */
#define _GNU_SOURCE
#include "opencl/commands.h"
#include "opencl/sizes.h"
#include "spool/handles.h"

/* The bytes of each writable mapping, by its address. Such mappings may not overlap. */
static struct tk_handles writable;

static void forget_mappings(void) { writable = (struct tk_handles){0}; }
AFTER_FORK(forget_mappings)

static struct work map(cl_ulong flags, uint64_t bytes, bool blocking) {
    if (flags & CL_MAP_WRITE_INVALIDATE_REGION) return (struct work){.kind = TK_OTHER, .blocking = blocking};
    return copy(TK_D2H, bytes, blocking);
}

static cl_int mapped(cl_int result, void *address, cl_ulong flags, uint64_t bytes) {
    if (result) return result;
    tk_handles_take(&writable, address); /* one that was freed and never unmapped */
    if (flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION))
        tk_handles_add(&writable, address, (void *)(uintptr_t)bytes);
    return result;
}

HOOK(void *, clEnqueueMapBuffer,
     (cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_ulong flags, size_t offset, size_t size, EVENTS,
      cl_int *error),
     (queue, buffer, blocking, flags, offset, size, PASS_EVENTS, error)) {
    struct command command;
    cl_int own_error = CL_SUCCESS;
    if (!error) error = &own_error;
    event = command_begin(&command, next, call, queue, map(flags, size, blocking), event);
    void *address = next->clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, PASS_EVENTS, error);
    mapped(command_end(&command, *error), address, flags, size);
    return address;
}

HOOK(void *, clEnqueueMapImage,
     (cl_command_queue queue, cl_mem image, cl_bool blocking, cl_ulong flags, const size_t *origin,
      const size_t *region, size_t *row, size_t *slice, EVENTS, cl_int *error),
     (queue, image, blocking, flags, origin, region, row, slice, PASS_EVENTS, error)) {
    struct command command;
    cl_int own_error = CL_SUCCESS;
    if (!error) error = &own_error;
    uint64_t size = image_bytes(next, image, region);
    event = command_begin(&command, next, call, queue, map(flags, size, blocking), event);
    void *address =
        next->clEnqueueMapImage(queue, image, blocking, flags, origin, region, row, slice, PASS_EVENTS, error);
    mapped(command_end(&command, *error), address, flags, size);
    return address;
}

HOOK(cl_int, clEnqueueSVMMap,
     (cl_command_queue queue, cl_bool blocking, cl_ulong flags, void *address, size_t size, EVENTS),
     (queue, blocking, flags, address, size, PASS_EVENTS)) {
    struct command command;
    event = command_begin(&command, next, call, queue, map(flags, size, blocking), event);
    cl_int result = next->clEnqueueSVMMap(queue, blocking, flags, address, size, PASS_EVENTS);
    return mapped(command_end(&command, result), address, flags, size);
}

/* Taken before the call, after which another thread may map the same address. */
static struct work unmap(void *address) {
    uint64_t bytes = (uintptr_t)tk_handles_take(&writable, address);
    return bytes ? copy(TK_H2D, bytes, false) : other();
}

static cl_int unmapped(cl_int result, void *address, struct work work) {
    if (result && work.bytes) tk_handles_add(&writable, address, (void *)(uintptr_t)work.bytes);
    return result;
}

HOOK(cl_int, clEnqueueUnmapMemObject, (cl_command_queue queue, cl_mem object, void *address, EVENTS),
     (queue, object, address, PASS_EVENTS)) {
    struct command command;
    struct work work = unmap(address);
    event = command_begin(&command, next, call, queue, work, event);
    cl_int result = next->clEnqueueUnmapMemObject(queue, object, address, PASS_EVENTS);
    return unmapped(command_end(&command, result), address, work);
}

HOOK(cl_int, clEnqueueSVMUnmap, (cl_command_queue queue, void *address, EVENTS), (queue, address, PASS_EVENTS)) {
    struct command command;
    struct work work = unmap(address);
    event = command_begin(&command, next, call, queue, work, event);
    return unmapped(command_end(&command, next->clEnqueueSVMUnmap(queue, address, PASS_EVENTS)), address, work);
}
