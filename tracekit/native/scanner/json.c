#include "json.h"

Next json_lenient_next(Json *json, char closer) {
    char c = json_peek(json);
    if (c == ',') {
        json->at++;
        c = json_peek(json);
        if (c != closer) return NEXT_ITEM;
        json->notes[NOTE_COMMA]++;
    }
    if (c == closer) {
        json->at++;
        return NEXT_CLOSED;
    }
    if (c != (closer == '}' ? '"' : '{')) return NEXT_FAILED;
    json->notes[NOTE_COMMA]++;
    return NEXT_ITEM;
}

static bool copy_object(Json *json, Buffer *out) {
    buffer_put(out, '{');
    Next next = json_first(json, '}');
    for (; next == NEXT_ITEM; next = json_next(json, '}')) {
        String key;
        if (!json_key(json, &key)) return false;
        json_write_key(out, key);
        if (!json_copy_value(json, IN_OBJECT, out)) return false;
    }
    buffer_put(out, '}');
    return next == NEXT_CLOSED;
}

static bool copy_array(Json *json, Buffer *out) {
    buffer_put(out, '[');
    Next next = json_first(json, ']');
    while (next == NEXT_ITEM) {
        if (!json_copy_value(json, IN_ARRAY, out)) return false;
        next = json_next(json, ']');
        if (next == NEXT_ITEM) buffer_put(out, ',');
    }
    buffer_put(out, ']');
    return next == NEXT_CLOSED;
}

// Covers how C libraries print numbers that JSON lacks: nan, -inf, 0x7f, -nan(ind), 1.#INF.
static bool in_word(char c) {
    bool letter = (unsigned char)((c | 0x20) - 'a') < 26;
    return letter || is_digit(c) || c == '.' || c == '-' || c == '+' || c == '_' || c == '#' || c == '(' || c == ')';
}

static bool copy_word(Json *json, Buffer *out) {
    const char *start = json->at, *end = number_end(start);
    bool number = end && !in_word(*end);
    if (!number)
        for (end = start; in_word(*end);) end++;
    json->at = end;
    Text word = {start, (size_t)(end - start)};
    if (end == json->end || !word.size) return false;
    if (number || text_is(word, "true") || text_is(word, "false") || text_is(word, "null")) {
        buffer_add(out, word.data, word.size);
        return true;
    }
    json->notes[NOTE_BARE_WORD]++;
    buffer_put(out, '"');
    buffer_add(out, word.data, word.size);
    buffer_put(out, '"');
    return true;
}

bool json_copy_any_value(Json *json, Place place, Buffer *out) {
    char c = json_peek(json);
    if (c == '"') {
        String string;
        if (!json_string(json, place, &string)) return false;
        json_write_string(out, string);
        return true;
    }
    if (c == '{' || c == '[') {
        json->too_deep = ++json->depth > MAX_DEPTH;
        bool copied = !json->too_deep && (c == '{' ? copy_object(json, out) : copy_array(json, out));
        json->depth--;
        return copied;
    }
    if (json->lenient && (c == ',' || (c == '}' && place == IN_OBJECT))) {
        json->notes[NOTE_NO_VALUE]++;
        buffer_add(out, "null", 4);
        return true;
    }
    return copy_word(json, out);
}
