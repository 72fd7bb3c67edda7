/* Products of sparse matrices. Those that take `out` add to it. */

#include "fit.h"

EXPORTED void tk_sparse_product(const struct sparse *m, const double *vector, double *out) {
    for (int64_t row = 0; row < m->rows; row++) {
        double sum = 0;
        for (int64_t at = m->starts[row]; at < m->starts[row + 1]; at++)
            sum += m->values[at] * vector[m->columns[at]];
        out[row] += sum;
    }
}

EXPORTED void tk_sparse_transposed_product(const struct sparse *m, const double *vector, double *out) {
    for (int64_t row = 0; row < m->rows; row++) {
        double factor = vector[row];
        for (int64_t at = m->starts[row]; at < m->starts[row + 1]; at++)
            out[m->columns[at]] += m->values[at] * factor;
    }
}

EXPORTED void tk_sparse_to_dense(const struct sparse *m, int64_t width, double *out) {
    for (int64_t row = 0; row < m->rows; row++)
        for (int64_t at = m->starts[row]; at < m->starts[row + 1]; at++)
            out[row * width + m->columns[at]] += m->values[at];
}

/* Half of the weighted product of the matrix with itself: adding its transpose gives the whole. */
EXPORTED void tk_sparse_half_gram(const struct sparse *m, const double *weights, int64_t width, double *out) {
    for (int64_t row = 0; row < m->rows; row++)
        for (int64_t at = m->starts[row], end = m->starts[row + 1]; at < end; at++) {
            double *line = out + m->columns[at] * width, factor = weights[row] * m->values[at];
            line[m->columns[at]] += factor * m->values[at] / 2;
            for (int64_t other = at + 1; other < end; other++)
                line[m->columns[other]] += factor * m->values[other];
        }
}

/* Copies the `chosen` rows with one entry for each column: the sum of its values, or of their squares.
 * Zeros are left out. `last` has a number for each column, which starts as -1. */
EXPORTED void tk_sparse_merge(const struct sparse *m, int64_t count, const int64_t *chosen, int64_t squared,
                              int64_t *last, int64_t *starts, uint16_t *columns, double *sums) {
    int64_t size = starts[0] = 0;
    for (int64_t row = 0; row < count; starts[++row] = size)
        for (int64_t at = m->starts[chosen[row]]; at < m->starts[chosen[row] + 1]; at++) {
            double value = m->values[at];
            uint16_t column = m->columns[at];
            if (value == 0)
                continue;
            if (last[column] < starts[row]) {
                columns[size] = column;
                sums[size] = 0;
                last[column] = size++;
            }
            sums[last[column]] += squared ? value * value : value;
        }
}
