/* Turns the recording off and on, as the recorder does at each window, while threads add to one number in one queue.
 * Every command must run alone and in order, even one that passes by the layer, as from a loader that has no layers. */
#include "setup.h"

#include <CL/cl_icd.h>
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

enum { THREADS = 3, LAUNCHES = 1500, RESTING = 17 };

static cl_command_queue shared;
static cl_kernel add;
static _Atomic char *control;
static _Atomic int launched;

static void launch(__typeof__(clEnqueueNDRangeKernel) *enqueue) {
    CHECK(enqueue(shared, add, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
}

static void *launch_many(void *unused) {
    for (int i = 0; i < LAUNCHES; i++) {
        launch(clEnqueueNDRangeKernel);
        if (++launched % 50 == 0) control[RESTING] ^= 1;
    }
    return unused;
}

int main(void) {
    char path[4096];
    snprintf(path, sizeof path, "%s/control", getenv("TRACEKIT_SPOOL"));
    control = mmap(NULL, 24, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
    struct target target = first_target();
    cl_context context = target.context;
    source = "kernel void add(volatile global int *n) {"
             "    int seen = n[0]; for (int i = 0; i < 3000; i++) n[1]++; n[0] = seen + 1; }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    add = clCreateKernel(program, "add", NULL);
    int numbers[2] = {0};
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL);
    CHECK(clSetKernelArg(add, 0, sizeof buffer, &buffer));
    shared = clCreateCommandQueueWithProperties(context, target.device, NULL, NULL);

    control[RESTING] = 1;
    cl_event gate = clCreateUserEvent(context, NULL);
    CHECK(clEnqueueFillBuffer(shared, buffer, &(int){7}, sizeof(int), 0, sizeof numbers, 1, &gate, NULL));
    launch((*(cl_icd_dispatch **)shared)->clEnqueueNDRangeKernel);
    control[RESTING] = 0;
    launch(clEnqueueNDRangeKernel);
    CHECK(clFlush(shared));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    clReleaseEvent(gate);

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, launch_many, NULL);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    CHECK(clEnqueueReadBuffer(shared, buffer, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL));
    assert(numbers[0] == 7 + 2 + THREADS * LAUNCHES);
    CHECK(clReleaseCommandQueue(shared));
}
