/* A simulated libcuda.so.1 with two GPUs, written against NVIDIA's header. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Set by the simulated CUPTI. */
void (*tracer)(const char *action, int device);
static _Atomic int started;

void simulate(const char *action, int device) {
    if (tracer) tracer(action, device);
}

static int physical(int ordinal) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible ? visible[2 * ordinal] - '0' : ordinal;
}

CUresult cuInit(unsigned flags) {
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    if (library) ((int (*)(void))dlsym(library, "InitializeInjection"))();
    started = 1;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    simulate("version", 0);
    *version = getenv("SIMULATED_DRIVER") ? atoi(getenv("SIMULATED_DRIVER")) : 13000;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    *count = visible ? (strlen(visible) + 1) / 2 : 2;
    return started ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) { return *device = ordinal, CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) { return *bytes = 1ull << 33, CUDA_SUCCESS; }
CUresult cuDeviceGetName(char *name, int size, CUdevice device) { return strcpy(name, "Simulated"), CUDA_SUCCESS; }

CUresult cuDeviceGetPCIBusId(char *address, int size, CUdevice device) {
    snprintf(address, size, "0000:A%d:00.0", physical(device));
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
    memset(uuid, 0x11 * (1 + physical(device)), sizeof *uuid);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    *value = attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT ? 132 : -1;
    return CUDA_SUCCESS;
}
