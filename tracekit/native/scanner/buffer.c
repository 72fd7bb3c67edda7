#include "buffer.h"

#include <stdlib.h>

void buffer_grow(Buffer *buffer, size_t more) {
    size_t needed = buffer->size + more + BUFFER_SLACK;
    size_t capacity = needed + needed / 2;
    char *data = realloc(buffer->data, capacity);
    if (!data) out_of_memory();
    buffer->data = data;
    buffer->capacity = capacity;
}

void buffer_free(Buffer *buffer) { free(buffer->data); }

void strings_free(Strings *strings) {
    buffer_free(&strings->text);
    buffer_free(&strings->ends);
}
