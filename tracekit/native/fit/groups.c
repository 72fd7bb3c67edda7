/* Sorts launches into groups that agree in track, name, shape and step of duration. See work.py. */

#include "fit.h"

struct group {
    uint64_t name_key, shape_key;
    int64_t track, step;
    int64_t calls, total_ns, first_start_ns, kernel;
};

struct groups {
    struct group *all; /* with room for one more for each launch */
    int64_t count;
    int64_t hashed; /* how many of them `slots` already has */
    int32_t *slots; /* a hash table of 2 ** `bits` places, which start as -1 */
    int64_t bits;
};

struct batch {
    int64_t count;
    const int64_t *start, *duration, *track;
    const uint64_t *name_key, *shape_key;
    const uint8_t *kernel;
};

/* As duration_bucket.sql, but with no logarithm, which would take longer than all the rest. */
static int64_t step_of(int64_t duration) {
    /* 2 ** (63 + n / 8) from n = 1 on, rounded up */
    static const uint64_t EIGHTHS[7] = {
        0x8b95c1e3ea8bd6e7, 0x9837f0518db8a970, 0xa5fed6a9b15138eb,
        0xb504f333f9de6485, 0xc5672a115506dade, 0xd744fccad69d6af5, 0xeac0c6e7dd24392f,
    };
    int zeros = __builtin_clzll((uint64_t)duration);
    uint64_t digits = (uint64_t)duration << zeros;
    int eighth = 0;
#pragma GCC unroll 7
    for (int edge = 0; edge < 7; edge++)
        eighth += digits >= EIGHTHS[edge];
    return 8 * (63 - zeros) + eighth;
}

/* The slot of the group that is like this one, or else a free slot. */
static inline int32_t *slot_of(const struct groups *groups, const struct group *like) {
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t rest = like->shape_key + (uint64_t)like->step + ((uint64_t)like->track << 9);
    uint64_t hash = (like->name_key ^ rest * odd) * odd;
    for (uint64_t place = hash >> (64 - groups->bits);; place = (place + 1) & ((1ull << groups->bits) - 1)) {
        if (groups->slots[place] < 0)
            return groups->slots + place;
        const struct group *found = groups->all + groups->slots[place];
        if (found->name_key == like->name_key && found->shape_key == like->shape_key && found->track == like->track &&
            found->step == like->step)
            return groups->slots + place;
    }
}

/* Durations must be over 0. Gives each launch's group in `numbers`, and returns how many groups there are now. */
EXPORTED int tk_group_launches(const struct batch *batch, const struct groups *earlier, int32_t *numbers) {
    struct groups groups = *earlier;
    for (int32_t number = (int32_t)groups.hashed; number < groups.count; number++)
        *slot_of(&groups, groups.all + number) = number;
    for (int64_t at = 0; at < batch->count; at++) {
        int64_t duration = batch->duration[at];
        struct group like = {batch->name_key[at], batch->shape_key[at], batch->track[at], .step = step_of(duration)};
        int32_t *slot = slot_of(&groups, &like);
        if (*slot < 0) {
            like.first_start_ns = batch->start[at];
            like.kernel = batch->kernel[at];
            groups.all[*slot = (int32_t)groups.count++] = like;
        }
        numbers[at] = *slot;
        groups.all[*slot].calls++;
        groups.all[*slot].total_ns += duration;
    }
    return (int)groups.count;
}
