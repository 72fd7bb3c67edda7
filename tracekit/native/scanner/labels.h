// Numbers distinct strings in the order in which they come: a dictionary column's values.
#ifndef TRACEKIT_LABELS_H
#define TRACEKIT_LABELS_H

#include "bytes.h"

typedef struct {
    Strings strings;
    Buffer slots; // a hash table of uint32_t: a string's number plus one, or 0
    size_t latest; // the number that was asked for last
} Labels;

int64_t labels_number(Labels *labels, Text text);
void labels_clear(Labels *labels);
void labels_free(Labels *labels);

#endif
