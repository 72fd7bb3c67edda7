/* Records the device memory that the program allocates. */
#include "level_zero/devices.h"

static status allocated(status result, handle owner, size_t size, void **address) {
    if (result || !size) return result;
    lock();
    struct device *device = owner ? device_of(owner) : NULL;
    unlock();
    tk_allocated(device ? device->id : 0, tk_stack_here(), *address, size);
    return result;
}

status hook_MemAllocDevice(handle context, const void *wishes, size_t size, size_t alignment, handle device,
                           void **address) {
    return allocated(next.MemAllocDevice(context, wishes, size, alignment, device, address), device, size, address);
}

status hook_MemAllocShared(handle context, const void *wishes, const void *host_wishes, size_t size, size_t alignment,
                           handle device, void **address) {
    status result = next.MemAllocShared(context, wishes, host_wishes, size, alignment, device, address);
    return allocated(result, device, size, address);
}

status hook_MemFree(handle context, void *address) {
    tk_freed(address);
    return next.MemFree(context, address);
}

status hook_MemFreeExt(handle context, const void *policy, void *address) {
    tk_freed(address);
    return next.MemFreeExt(context, policy, address);
}
