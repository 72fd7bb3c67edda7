/* Runs two OpenCL kernels in turn, and tells the simulated GPU at 0000:03:00.0 as each one starts. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void tell(const char *name) {
    struct timespec now;
    FILE *work = fopen(getenv("SIM_WORK"), "a");
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    fprintf(work, "0000:03:00.0 %ld -1 %s\n", now.tv_sec * 1000000000 + now.tv_nsec, name);
    fclose(work);
}

int main(void) {
    const char *names[] = {"loads_a10_s80", "sums_a85_s10"};
    const char *source = "#define SPIN { for (int i = 0; i < 20000000; i++) x[0] = x[0] * 3 + 1; }\n"
                         "kernel void loads_a10_s80(global volatile int *x) SPIN\n"
                         "kernel void sums_a85_s10(global volatile int *x) SPIN\n";
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 0, NULL, NULL, NULL, NULL)) return 1;
    cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(int), NULL, NULL);
    for (int i = 0; i < 8; i++) {
        cl_kernel kernel = clCreateKernel(program, names[i % 2], NULL);
        size_t one = 1;
        clSetKernelArg(kernel, 0, sizeof memory, &memory);
        tell(names[i % 2]);
        if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL) || clFinish(queue)) return 1;
    }
    tell("idle");
}
