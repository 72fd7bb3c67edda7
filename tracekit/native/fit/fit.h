/* The loops of the counter fit. analysis/counters/fit calls them through its native.py. */

#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))

/* Row r of a sparse matrix has the entries from starts[r] to starts[r + 1]. It may name a column several times. */
struct sparse {
    int64_t rows;
    const int64_t *starts;
    const uint16_t *columns;
    const float *values;
};
