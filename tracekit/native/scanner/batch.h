// Events as columns. scanner.py declares the same structure.
#ifndef TRACEKIT_BATCH_H
#define TRACEKIT_BATCH_H

#include "event.h"
#include "labels.h"

typedef struct {
    Buffer values; // an int64_t a row, or three; empty if no row has the field
    Labels labels;
} Column;

typedef struct {
    size_t rows;
    Column columns[MAX_FIELDS];
    Strings args;
    // A point for each number among a counter event's args.
    Buffer point_rows;
    Column point_keys;
    Strings point_values;
    // An object for each top-level member other than the events.
    Strings members;
    int64_t notes[NOTE_COUNT];
} Batch;

// This may overwrite the event's buffers.
void batch_add(Batch *batch, Event *event, const Fields *fields, Buffer *scratch);
// Gives every column that has a value its full length.
void batch_finish(Batch *batch, const Fields *fields);
void batch_clear(Batch *batch);
void batch_free(Batch *batch);

#endif
