// Takes one trace event apart. Nothing reaches a batch until the whole event has been read.
#ifndef TRACEKIT_EVENT_H
#define TRACEKIT_EVENT_H

#include "fields.h"
#include "json.h"

typedef struct {
    size_t start, size; // a size of 0: the event lacks the field
} Span;

typedef struct {
    Buffer values; // of the event's own fields
    Buffer args;   // the args object, without its closing brace
    Buffer rest;   // likewise, an object of the keys that are neither fields nor args
    Span spans[MAX_FIELDS];
} Event;

bool event_read(Event *event, Json *json, Fields *fields);
void event_free(Event *event);

// A field's value as JSON text, which is empty if it is absent.
static inline Text event_value(const Event *event, const Fields *fields, int field) {
    Span span = event->spans[field];
    if (!span.size) return (Text){"", 0};
    const Buffer *holder = fields->list[field].in_args ? &event->args : &event->values;
    return (Text){holder->data + span.start, span.size};
}

#endif
