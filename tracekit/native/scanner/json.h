// Reads JSON values and writes them again as valid, compact JSON. The input is UTF-8.
#ifndef TRACEKIT_JSON_H
#define TRACEKIT_JSON_H

#include "buffer.h"

enum { MAX_DEPTH = 200 };

// What was mended or left out. scanner.py has the same list.
typedef enum {
    NOTE_QUOTE,
    NOTE_BACKSLASH,
    NOTE_CONTROL,
    NOTE_SURROGATE,
    NOTE_BARE_WORD,
    NOTE_NO_VALUE,
    NOTE_COMMA,
    NOTE_NOT_AN_EVENT,
    NOTE_NOT_A_NUMBER,
    NOTE_OPEN_ARRAY,
    NOTE_CUT_SHORT,
    NOTE_TRAILING_TEXT,
    NOTE_COUNT
} Note;

// Where a string stands, which decides what may follow it.
typedef enum { AS_KEY, IN_OBJECT, IN_ARRAY } Place;

typedef struct {
    const char *at;
    const char *end; // a zero byte, with BUFFER_SLACK readable from it
    bool lenient;    // guess where strings end, and allow faults of punctuation
    bool starved;    // the outcome may change with more input
    bool too_deep;
    int depth;
    int32_t notes[NOTE_COUNT];
    Buffer *scratch;
} Json;

typedef struct {
    Text text;  // with escapes decoded; valid until the next string is read
    bool plain; // it needs no escapes, and lies in the input between its quotes
} String;

typedef enum { NEXT_ITEM, NEXT_CLOSED, NEXT_FAILED } Next;

static inline bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

static inline const char *skip_space(const char *at) {
    while ((unsigned char)*at <= ' ' && is_space(*at)) at++;
    return at;
}

static inline char json_peek(Json *json) {
    json->at = skip_space(json->at);
    return *json->at;
}

// Functions that return bool give false on failure, and leave `at` near its cause.

// json.c
bool json_copy_value(Json *json, Place place, Buffer *out);
// Steps over the opening bracket or a comma to the next item, or over the closing bracket.
Next json_first(Json *json, char closer);
Next json_next(Json *json, char closer);
// Reads a key and its colon.
bool json_key(Json *json, String *key);
// Writes a key and its colon, after a comma unless the object has just opened.
void json_write_key(Buffer *out, String key);

// text.c
bool json_string(Json *json, Place place, String *string);
void json_write_string(Buffer *out, String string);
// Of a value that json_copy_value wrote: a string's decoded content, or else its own text.
Text json_content(Text value, Buffer *scratch);

// quotes.c: the closing quote of the string whose content starts at `start`, or NULL.
const char *guess_string_end(Json *json, const char *start, Place place);

#endif
