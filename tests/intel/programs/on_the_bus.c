/* An OpenCL layer that puts a CPU runtime's device at the PCI address 0000:03:00.0. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <string.h>

static cl_icd_dispatch ours;
static const cl_icd_dispatch *next;

static cl_int answer(const void *value, size_t length, size_t room, void *out, size_t *size) {
    if (out && room < length) return CL_INVALID_VALUE;
    if (out) memcpy(out, value, length);
    if (size) *size = length;
    return CL_SUCCESS;
}

static cl_int device_info(cl_device_id device, cl_device_info what, size_t room, void *out, size_t *size) {
    static const char extensions[] = "cl_khr_pci_bus_info";
    static const cl_device_pci_bus_info_khr address = {.pci_bus = 3};
    if (what == CL_DEVICE_EXTENSIONS) return answer(extensions, sizeof extensions, room, out, size);
    if (what == CL_DEVICE_PCI_BUS_INFO_KHR) return answer(&address, sizeof address, room, out, size);
    return next->clGetDeviceInfo(device, what, room, out, size);
}

cl_int clGetLayerInfo(cl_layer_info what, size_t room, void *out, size_t *size) {
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    return what == CL_LAYER_API_VERSION ? answer(&version, sizeof version, room, out, size) : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *our_count, const cl_icd_dispatch **table) {
    next = target;
    ours.clGetDeviceInfo = device_info;
    *our_count = sizeof ours / sizeof ours.clGetDeviceInfo;
    *table = &ours;
    return CL_SUCCESS;
}
