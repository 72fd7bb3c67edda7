#define _GNU_SOURCE
#include "opencl/devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "opencl/pending.h"
#include "spool/handles.h"

static struct tk_handles devices;
static atomic_uint numbered;
atomic_bool any_can_switch_profiling;

static void forget_devices(void) { devices = (struct tk_handles){0}; }
AFTER_FORK(forget_devices)

static tk_id intern_and_free(char *text) {
    tk_id id = tk_intern(text);
    free(text);
    return id;
}

static tk_id device_text(const dispatch *next, cl_device_id handle, cl_uint what) {
    char *text;
    QUERY_TEXT(text, next->clGetDeviceInfo, handle, what);
    return intern_and_free(text);
}

static int platform_version(const dispatch *next, cl_platform_id platform) {
    char *text;
    int major = 1, minor = 0;
    QUERY_TEXT(text, next->clGetPlatformInfo, platform, CL_PLATFORM_VERSION);
    if (text) sscanf(text, "OpenCL %2d.%1d", &major, &minor);
    free(text);
    return 100 * major + 10 * minor;
}

static int32_t index_in(const dispatch *next, cl_platform_id platform, cl_device_id handle) {
    cl_uint count = 0;
    int32_t index = -1;
    next->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count);
    cl_device_id *all = count ? calloc(count, sizeof *all) : NULL;
    if (all && !next->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, all, NULL))
        for (cl_uint i = 0; i < count; i++)
            if (all[i] == handle) index = i;
    free(all);
    return index;
}

/* These pair the device with its counters, and with itself in other processes. */
static void identify(const dispatch *next, cl_device_id handle, struct tk_device *record) {
    char *extensions, address[40];
    cl_uint pci[4];
    QUERY_TEXT(extensions, next->clGetDeviceInfo, handle, CL_DEVICE_EXTENSIONS);
    if (!extensions) return;
    if (strstr(extensions, "cl_khr_device_uuid"))
        next->clGetDeviceInfo(handle, CL_DEVICE_UUID_KHR, sizeof record->uuid, record->uuid, NULL);
    if (strstr(extensions, "cl_khr_pci_bus_info") &&
        !next->clGetDeviceInfo(handle, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof pci, pci, NULL)) {
        snprintf(address, sizeof address, "%04x:%02x:%02x.%x", pci[0], pci[1], pci[2], pci[3]);
        record->pci_address = tk_intern(address);
    }
    free(extensions);
}

static void describe(const dispatch *next, const struct device *device, cl_platform_id platform) {
    cl_device_id handle = device->handle;
    cl_ulong type = 0;
    char *platform_name;
    next->clGetDeviceInfo(handle, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    QUERY_TEXT(platform_name, next->clGetPlatformInfo, platform, CL_PLATFORM_NAME);
    union tk_record record = {.device = {
        .id = device->id,
        .name = device_text(next, handle, CL_DEVICE_NAME),
        .vendor = device_text(next, handle, CL_DEVICE_VENDOR),
        .driver = device_text(next, handle, CL_DRIVER_VERSION),
        .platform = intern_and_free(platform_name),
        .index = index_in(next, platform, handle),
        .type = type & CL_DEVICE_TYPE_GPU           ? TK_GPU
                : type & CL_DEVICE_TYPE_CPU         ? TK_CPU
                : type & CL_DEVICE_TYPE_ACCELERATOR ? TK_ACCELERATOR
                                                    : TK_UNKNOWN_DEVICE,
    }};
    next->clGetDeviceInfo(handle, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(cl_uint), &record.device.compute_units, NULL);
    next->clGetDeviceInfo(handle, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof(cl_ulong), &record.device.memory_bytes, NULL);
    identify(next, handle, &record.device);
    tk_append(TK_DEVICE, 0, &record);
}

/* A sub-device's handle may be released and reused; a whole device's never is. */
cl_device_id whole_device(const dispatch *next, cl_device_id handle) {
    cl_device_id parent = NULL;
    next->clGetDeviceInfo(handle, CL_DEVICE_PARENT_DEVICE, sizeof parent, &parent, NULL);
    return parent && parent != handle ? whole_device(next, parent) : handle;
}

static bool is_intel_gpu(const dispatch *next, cl_device_id handle) {
    cl_ulong type = 0;
    cl_uint vendor = 0;
    next->clGetDeviceInfo(handle, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    next->clGetDeviceInfo(handle, CL_DEVICE_VENDOR_ID, sizeof vendor, &vendor, NULL);
    return type & CL_DEVICE_TYPE_GPU && vendor == 0x8086;
}

/* Other drivers refuse the call, or leave its entry empty. Some of those run on NVIDIA's GPUs too. */
static bool can_switch_profiling(const dispatch *next, cl_platform_id platform) {
    char *name;
    QUERY_TEXT(name, next->clGetPlatformInfo, platform, CL_PLATFORM_NAME);
    bool can = name && !strcmp(name, "NVIDIA CUDA") && next->clSetCommandQueueProperty;
    free(name);
    if (can) any_can_switch_profiling = true;
    return can;
}

struct device *device_of(const dispatch *next, cl_device_id handle) {
    /* Such a GPU's sub-devices are its tiles, which have counters of their own, and handles that last. */
    bool intel = is_intel_gpu(next, handle);
    if (!intel) handle = whole_device(next, handle);
    struct device *device = tk_handles_get(&devices, handle);
    cl_platform_id platform = NULL;
    if (device || next->clGetDeviceInfo(handle, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL)) return device;

    struct device *fresh = malloc(sizeof *fresh);
    if (!fresh) return NULL;
    *fresh = (struct device){.handle = handle, .id = tk_new_id(), .number = numbered++,
                             .version = platform_version(next, platform), .is_intel_gpu = intel,
                             .can_switch_profiling = can_switch_profiling(next, platform)};
    device = tk_handles_add(&devices, handle, fresh);
    if (device == fresh) {
        describe(next, device, platform);
        /* Handlers run last to first, and this device's runtime has set up its own by now. */
        tk_at_exit(collect_at_exit);
    } else {
        free(fresh);
    }
    return device;
}
