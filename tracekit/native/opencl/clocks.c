#define _GNU_SOURCE
#include "opencl/clocks.h"

enum { PERIOD_NS = 50000000, SLACK_NS = 100000, MAX_DRIFT = 1000 /* one part in */ };

/* A timer that is not on the events' clock would move every command, so it must agree with a real one. */
static bool agrees(const struct tk_clock *pair, const struct tk_event *timed) {
    int64_t slack = SLACK_NS + (pair->after_ns - timed->call_start_ns) / MAX_DRIFT;
    int64_t age = (uint64_t)pair->device_ns - timed->queued_ns;
    return age >= pair->before_ns - timed->call_end_ns - slack && age <= pair->after_ns - timed->call_start_ns + slack;
}

/* Due times are on the device's clock, so that most commands cost no reading of the host's. */
void read_clock(const dispatch *next, struct device *device, const struct tk_event *timed) {
    if (timed->end_ns < atomic_load_explicit(&device->next_reading_ns, memory_order_relaxed)) return;
    union tk_record record = {.clock = {.clock = device->id}};
    struct tk_clock *pair = &record.clock;
    cl_ulong device_ns = 0, their_host_ns;
    pair->before_ns = tk_now();
    bool read = device->version >= 210 && next->clGetDeviceAndHostTimer &&
                !next->clGetDeviceAndHostTimer(device->handle, &device_ns, &their_host_ns);
    pair->after_ns = tk_now();
    pair->device_ns = device_ns;
    bool usable = read && agrees(pair, timed);
    device->next_reading_ns = usable ? pair->device_ns + PERIOD_NS : INT64_MAX;
    if (usable) tk_append(TK_CLOCK, 0, &record);
}
