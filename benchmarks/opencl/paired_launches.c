/* Times short batches of empty kernels, launched in four ways by turns: paired_launches FILE ROUNDS BATCH EVENTS
 * It launches until FILE exists. Then it prints a line for each round, with the ns that each way took.
 * If EVENTS is 1, each launch asks for an event, as PyOpenCL's do.
 * Calls through the driver's own table pass by the loader and its layers, so they run as if nothing were recording. */
#include "setup.h"

#include <CL/cl_icd.h>

enum { UNRECORDED, UNRECORDED_AGAIN, WITH_PROFILING, RECORDED, WAYS };
/* Where a queue lies in memory moves its time by about 1%, so each way has many. */
enum { QUEUES = 16 };

static int asks_for_events;

static void launch_through(const cl_icd_dispatch *table, cl_command_queue queue, cl_kernel kernel, long count) {
    size_t one = 1;
    cl_event event, *wanted = asks_for_events ? &event : NULL;
    for (long i = 0; i < count; i++) {
        if (table->clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, wanted)) exit(1);
        if (wanted) table->clReleaseEvent(event);
    }
    table->clFinish(queue);
}

int main(int argc, char **argv) {
    if (argc != 5) return 1;
    asks_for_events = atoi(argv[4]);
    cl_kernel kernel = clCreateKernel(build(EMPTY_KERNEL), "empty", NULL);
    const cl_icd_dispatch *driver = *(cl_icd_dispatch **)context;
    const cl_icd_dispatch loader = {
        .clEnqueueNDRangeKernel = clEnqueueNDRangeKernel, .clReleaseEvent = clReleaseEvent, .clFinish = clFinish};
    cl_command_queue queues[QUEUES][WAYS];
    for (int i = 0; i < QUEUES; i++) {
        for (int way = 0; way < RECORDED; way++) {
            cl_command_queue_properties flags = way == WITH_PROFILING ? CL_QUEUE_PROFILING_ENABLE : 0;
            launch_through(driver, queues[i][way] = driver->clCreateCommandQueue(context, device, flags, NULL), kernel, 1);
        }
        queues[i][RECORDED] = new_queue();
    }
    for (int i = 0; i < QUEUES || access(argv[1], F_OK); i++, usleep(1000))
        launch_and_wait(queues[i % QUEUES][RECORDED], kernel, 1);

    /* On a CPU device, all the work is this process's, and its own clock leaves out the machine's other load. */
    cl_device_type type;
    clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    clockid_t clock = type & CL_DEVICE_TYPE_CPU ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC;
    for (int round = 0, batch = atoi(argv[3]); round < atoi(argv[2]); round++) {
        long took[WAYS] = {0};
        for (int turn = 0, way; turn < WAYS; turn++) {
            while (took[way = rand() % WAYS]) {}
            cl_command_queue queue = queues[round % QUEUES][way];
            long start = now_ns(clock);
            launch_through(way == RECORDED ? &loader : driver, queue, kernel, batch);
            took[way] = now_ns(clock) - start;
        }
        printf("%ld %ld %ld %ld\n", took[0], took[1], took[2], took[3]);
    }
}
