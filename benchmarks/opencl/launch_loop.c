/* Launches empty kernels in batches, and waits for each batch: launch_loop SECONDS BATCH PAUSE_US QUEUES
 * Each queue gets one kernel, and the last gets the rest. Ten times a second it prints the host's clock, the launches
 * so far and its processor time, in ns. */
#include "setup.h"

int main(int argc, char **argv) {
    if (argc != 5) return 1;
    cl_kernel kernel = clCreateKernel(build(EMPTY_KERNEL), "empty", NULL);
    cl_command_queue queue = NULL;
    for (int i = 0; i < atoi(argv[4]); i++) launch_and_wait(queue = new_queue(), kernel, 1);

    int batch = atoi(argv[2]), pause_us = atoi(argv[3]);
    long end = now_ns(CLOCK_MONOTONIC) + atof(argv[1]) * 1e9;
    for (long launches = 0, printed = 0, time; (time = now_ns(CLOCK_MONOTONIC)) < end; launches += batch) {
        if (time - printed > 100000000) {
            printf("%ld %ld %ld\n", printed = time, launches, now_ns(CLOCK_PROCESS_CPUTIME_ID));
            fflush(stdout);
        }
        launch_and_wait(queue, kernel, batch);
        if (pause_us) usleep(pause_us);
    }
}
