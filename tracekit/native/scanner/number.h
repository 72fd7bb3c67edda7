// Decimal text to integers, with no floating point.
#ifndef TRACEKIT_NUMBER_H
#define TRACEKIT_NUMBER_H

#include "buffer.h"

#define NO_VALUE INT64_MIN
// Times are held to this, so that the sum of two cannot overflow.
#define MAX_TIME_NS ((INT64_C(1) << 62) - 1)

static inline bool is_digit(char c) { return (unsigned char)(c - '0') < 10; }

// Where the JSON number at `at` ends, or NULL if there is none. Some other byte must follow it.
const char *number_end(const char *at);

// These give NO_VALUE for text that is not such a number.
int64_t parse_integer(Text text);
int64_t parse_microseconds(Text text); // in nanoseconds, with halves rounded away from zero

#endif
