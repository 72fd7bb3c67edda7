/* Launches as many empty kernels as its argument says, and waits after each thousand.
 * It prints the ns per launch, and its peak memory in kB after a tenth of them and at the end. */
#include "setup.h"

enum { BATCH = 1000 };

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
    for (; count > 0; count -= BATCH) launch_and_wait(queue, kernel, count < BATCH ? count : BATCH);
}

int main(int argc, char **argv) {
    if (argc != 2) return 1;
    cl_kernel kernel = clCreateKernel(build(EMPTY_KERNEL), "empty", NULL);
    cl_command_queue queue = new_queue();
    long count = atol(argv[1]), warm_up = count / 10;
    launch(queue, kernel, warm_up);
    long early_kb = peak_kb(), start = now_ns(CLOCK_MONOTONIC);
    launch(queue, kernel, count - warm_up);
    printf("%.1f %ld %ld\n", (double)(now_ns(CLOCK_MONOTONIC) - start) / (count - warm_up), early_kb, peak_kb());
}
