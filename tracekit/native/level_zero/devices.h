/* Devices and their timers. Call with the lock held. */
#ifndef TRACEKIT_LEVEL_ZERO_DEVICES_H
#define TRACEKIT_LEVEL_ZERO_DEVICES_H

#include "level_zero/attach.h"

/* "Ticks" here never wrap, and have an origin of our own. A "stamp" is what the driver gives. */
struct device {
    handle handle;
    tk_id id; /* of its clock, too */
    uint64_t hz, mask;
    uint64_t compute_groups; /* a bit for each queue group that can run kernels */
    /* The last reading of the timer, between two of the host's clock. */
    uint64_t stamp;
    int64_t ticks, before_ns, after_ns;
};

/* NULL if memory ran out. */
struct device *device_of(handle device);

/* Bounds on the timer's present value. False if it cannot be read. */
bool ticks_now(struct device *device, int64_t *least, int64_t *most);

/* The first time from `least` on at which the timer shows `stamp`, as ticks since `least`. */
static inline uint64_t ticks_until(const struct device *device, int64_t least, uint64_t stamp) {
    return (stamp - device->stamp - (least - device->ticks)) & device->mask;
}

static inline int64_t ticks_to_ns(const struct device *device, int64_t ticks) {
    return (__int128)ticks * 1000000000 / device->hz;
}

#endif
