/* What the OpenCL programs share. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define EMPTY_KERNEL "kernel void empty() {}"

static cl_device_id device;
static cl_context context;

/* Builds a program for the first device, and sets `device` and `context`. */
static inline cl_program build(const char *source) {
    cl_platform_id platform;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) exit(1);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 0, NULL, "", NULL, NULL)) exit(1);
    return program;
}

static inline cl_command_queue new_queue(void) { return clCreateCommandQueueWithProperties(context, device, NULL, NULL); }

static inline void launch_and_wait(cl_command_queue queue, cl_kernel kernel, long count) {
    size_t one = 1;
    for (long i = 0; i < count; i++)
        if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL)) exit(1);
    clFinish(queue);
}

static inline long now_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}
