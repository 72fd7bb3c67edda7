// Takes one trace event apart. Nothing reaches a batch until the whole event has been read.
#ifndef TRACEKIT_EVENT_H
#define TRACEKIT_EVENT_H

#include "fields.h"
#include "json.h"

typedef struct {
    size_t start, size;
} Span;

typedef struct {
    Buffer values; // of the event's own fields
    Buffer args;   // the args object, without its closing brace
    Buffer rest;   // likewise, an object of the keys that are neither fields nor args
    Span spans[MAX_FIELDS];   // where each field's value is
    uint8_t found[MAX_FIELDS]; // the fields whose spans are not empty
    int found_count;
} Event;

bool event_read(Event *event, Json *json, Fields *fields);
void event_free(Event *event);

// The value of a field that was found, as JSON text.
static inline Text event_value(const Event *event, const Fields *fields, int field) {
    Span span = event->spans[field];
    const Buffer *holder = fields->list[field].in_args ? &event->args : &event->values;
    return (Text){holder->data + span.start, span.size};
}

#endif
