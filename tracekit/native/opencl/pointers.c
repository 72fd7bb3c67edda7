/* Memory that is named by its address: SVM, and Intel's USM, which SYCL and OpenMP offload use. */
#define _GNU_SOURCE
#include "opencl/allocations.h"
#include "opencl/commands.h"
#include "opencl/memory.h"

static void freed(const void *address) {
    allocation_remove(address);
    tk_freed(address);
}

HOOK(void *, clSVMAlloc, (cl_context context, cl_ulong flags, size_t size, cl_uint alignment),
     (context, flags, size, alignment)) {
    void *address = next->clSVMAlloc(context, flags, size, alignment);
    note_allocation(next, context, NULL, address, size);
    return allocation_add(address, size, NULL);
}

HOOK(void, clSVMFree, (cl_context context, void *address), (context, address)) {
    freed(address);
    next->clSVMFree(context, address);
}

/* With a callback, the freeing is the program's to do. */
static struct work freeing(cl_uint count, void **addresses, free_callback callback) {
    for (cl_uint i = 0; addresses && !callback && i < count; i++) freed(addresses[i]);
    return other();
}

COMMAND(clEnqueueSVMFree, (cl_uint count, void **addresses, free_callback callback, void *data),
        (count, addresses, callback, data), freeing(count, addresses, callback))

COMMAND(clEnqueueSVMMemcpy, (cl_bool blocking, void *to, const void *from, size_t size), (blocking, to, from, size),
        copy(direction_of(from, to), size, blocking))

COMMAND(clEnqueueSVMMemFill, (void *address, const void *pattern, size_t pattern_size, size_t size),
        (address, pattern, pattern_size, size), fill(size))

/* With no size, a whole allocation is meant. */
static uint64_t total_bytes(cl_uint count, const void **addresses, const size_t *sizes) {
    uint64_t total = 0;
    for (cl_uint i = 0; addresses && i < count; i++) {
        size_t size = sizes && sizes[i] ? sizes[i] : allocation_size(addresses[i]);
        if (!size) return 0;
        total += size;
    }
    return total;
}

COMMAND(clEnqueueSVMMigrateMem, (cl_uint count, const void **addresses, const size_t *sizes, cl_ulong flags),
        (count, addresses, sizes, flags), migration(flags, total_bytes(count, addresses, sizes)))

EXTENSION(void *, clDeviceMemAllocINTEL,
          (cl_context context, cl_device_id device, const cl_ulong *properties, size_t size, cl_uint alignment,
           cl_int *error),
          (context, device, properties, size, alignment, error)) {
    void *address = driver(context, device, properties, size, alignment, error);
    note_allocation(next, context, device, address, size);
    return address ? allocation_add(address, size, whole_device(next, device)) : NULL;
}

EXTENSION(void *, clSharedMemAllocINTEL,
          (cl_context context, cl_device_id device, const cl_ulong *properties, size_t size, cl_uint alignment,
           cl_int *error),
          (context, device, properties, size, alignment, error)) {
    void *address = driver(context, device, properties, size, alignment, error);
    note_allocation(next, context, device, address, size);
    return allocation_add(address, size, NULL);
}

EXTENSION(cl_int, clMemFreeINTEL, (cl_context context, void *address), (context, address)) {
    freed(address);
    return driver(context, address);
}

/* This one waits for the commands that use the memory. */
EXTENSION(cl_int, clMemBlockingFreeINTEL, (cl_context context, void *address), (context, address)) {
    freed(address);
    struct tk_slot slot = call_begin(call);
    cl_int result = call_end(slot, driver(context, address));
    collect_all(false);
    return result;
}

EXTENSION_COMMAND(clEnqueueMemcpyINTEL, (cl_bool blocking, void *to, const void *from, size_t size),
                  (blocking, to, from, size), copy(direction_of(from, to), size, blocking))

EXTENSION_COMMAND(clEnqueueMemFillINTEL, (void *address, const void *pattern, size_t pattern_size, size_t size),
                  (address, pattern, pattern_size, size), fill(size))

EXTENSION_COMMAND(clEnqueueMemsetINTEL, (void *address, cl_int value, size_t size), (address, value, size), fill(size))

EXTENSION_COMMAND(clEnqueueMigrateMemINTEL, (const void *address, size_t size, cl_ulong flags), (address, size, flags),
                  migration(flags, size))

EXTENSION_COMMAND(clEnqueueMemAdviseINTEL, (const void *address, size_t size, cl_uint advice), (address, size, advice),
                  other())
