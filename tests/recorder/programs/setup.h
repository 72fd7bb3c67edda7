/* What the C programs share. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call)                                                       \
    do {                                                                  \
        int code = (call);                                                \
        if (code) exit(fprintf(stderr, "%s: %d\n", #call, code) ? 1 : 2); \
    } while (0)

struct target {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    cl_program program;
};

static const char *source =
    "kernel void empty() {} kernel void stuck() {} kernel void _ZTSN3app5ScaleIfEE() {}"
    "kernel void shares(global int *out, local int *shared) {"
    "    shared[get_local_id(0)] = 7; barrier(CLK_LOCAL_MEM_FENCE); *out = shared[0]; }";

static struct target target_of(cl_platform_id platform, cl_device_id device) {
    struct target target = {platform, device, clCreateContext(NULL, 1, &device, NULL, NULL, NULL), NULL};
    target.program = clCreateProgramWithSource(target.context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(target.program, 0, NULL, "", NULL, NULL));
    return target;
}

static struct target first_target(void) {
    cl_platform_id platform;
    cl_device_id device;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    return target_of(platform, device);
}
