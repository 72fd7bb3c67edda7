/* Launches as many empty kernels as its argument says, and waits after each thousand.
 * It prints the ns per launch, and its peak memory in kB after a tenth of them and at the end. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BATCH = 1000 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

/* getrusage would start from the parent's peak. */
static long peak_kb(void) {
    char line[256];
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &peak);
    fclose(status);
    return peak;
}

static void launch(cl_command_queue queue, cl_kernel kernel, long count) {
    size_t one = 1;
    for (long i = 1; i <= count; i++) {
        if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL)) exit(1);
        if (i % BATCH == 0 || i == count) clFinish(queue);
    }
}

int main(int argc, char **argv) {
    const char *source = "kernel void empty() {}";
    cl_platform_id platform;
    cl_device_id device;
    if (argc != 2 || clGetPlatformIDs(1, &platform, NULL)) return 1;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "empty", NULL);

    long count = atol(argv[1]), warm_up = count / 10;
    launch(queue, kernel, warm_up);
    long early_kb = peak_kb();
    double start = now();
    launch(queue, kernel, count - warm_up);
    printf("%.1f %ld %ld\n", (now() - start) / (count - warm_up), early_kb, peak_kb());
}
