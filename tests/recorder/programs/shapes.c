/* Programs of awkward shapes, and awkward ends. The argument names one. */
#include "setup.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static struct target t;
static cl_command_queue common;

static cl_command_queue new_queue(cl_ulong flags) { return clCreateCommandQueue(t.context, t.device, flags, NULL); }

static void launch(cl_command_queue queue, const char *name, int count, cl_event after, cl_event *last) {
    cl_kernel kernel = clCreateKernel(t.program, name, NULL);
    size_t one = 1;
    while (count--)
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, !!after, after ? &after : NULL,
                                     count ? NULL : last));
    clReleaseKernel(kernel);
}

static void *worker(void *unused) {
    for (int round = 0; round < 10; round++) {
        cl_command_queue own = new_queue(round % 2 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
        launch(own, "empty", 100, NULL, NULL);
        launch(common, "empty", 100, NULL, NULL);
        CHECK(clFinish(own));
        clReleaseCommandQueue(own);
    }
    CHECK(clFinish(common));
    return unused;
}

static void threads(void) {
    pthread_t workers[4];
    common = new_queue(0);
    for (int i = 0; i < 4; i++) pthread_create(&workers[i], NULL, worker, NULL);
    for (int i = 0; i < 4; i++) pthread_join(workers[i], NULL);
}

/* 100 launches overtake 50 that wait for ever, and the program learns of them by polling. */
static void overtake(void) {
    cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    launch(queue, "stuck", 50, clCreateUserEvent(t.context, NULL), NULL);
    for (int i = 0; i < 100; i++) {
        cl_event event;
        launch(queue, "empty", 1, NULL, &event);
        clFlush(queue);
        for (cl_int status = CL_QUEUED; status != CL_COMPLETE; usleep(50))
            CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    }
}

static void work(int count) {
    cl_command_queue queue = new_queue(0);
    launch(queue, "empty", count, NULL, NULL);
    CHECK(clFinish(queue));
}

/* The first child is forked with the layer attached, and the second with work pending, which it must leave alone. */
static void forks(void) {
    cl_uint platforms;
    CHECK(clGetPlatformIDs(0, NULL, &platforms));
    pid_t child = fork();
    if (child) waitpid(child, NULL, 0);
    t = first_target();
    work(child ? 10 : 20);
    if (!child) _exit(0);
    cl_event gate = clCreateUserEvent(t.context, NULL);
    cl_command_queue queue = new_queue(0);
    launch(queue, "empty", 5, gate, NULL);
    if (!fork()) exit(0);
    wait(NULL);
    clSetUserEventStatus(gate, CL_COMPLETE);
    CHECK(clFinish(queue));
}

static void every_device(void) {
    cl_platform_id platforms[4];
    cl_device_id devices[4];
    cl_uint platform_count, device_count;
    CHECK(clGetPlatformIDs(4, platforms, &platform_count));
    for (cl_uint p = 0; p < platform_count; p++) {
        CHECK(clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 4, devices, &device_count));
        for (cl_uint d = 0; d < device_count; d++) {
            t = target_of(platforms[p], devices[d]);
            for (int i = 0; i < 10; i++, usleep(10000)) work(10);
        }
    }
}

int main(int argc, char **argv) {
    const char *shape = argv[argc - 1];
    if (!strcmp(shape, "forks")) {
        forks();
        return 0;
    }
    t = first_target();
    if (!strcmp(shape, "threads")) threads();
    if (!strcmp(shape, "devices")) every_device();
    if (!strcmp(shape, "_exit") || !strcmp(shape, "crash")) overtake();
    if (!strcmp(shape, "_exit")) _exit(3);
    if (!strcmp(shape, "crash")) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
}
