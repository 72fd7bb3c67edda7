// The searches that scanning spends its time in: with SSE2, and portably. BUFFER_SLACK must be readable past the end.
#ifndef TRACEKIT_BYTES_H
#define TRACEKIT_BYTES_H

#include "buffer.h"

static inline bool is_digit(char c) { return (unsigned char)(c - '0') < 10; }

static inline bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

#if defined(__SSE2__) && !defined(TRACEKIT_PORTABLE)
#include <emmintrin.h>

static inline __m128i load(const char *at) { return _mm_loadu_si128((const __m128i *)at); }

// A bit for each of 16 bytes that is `c`.
static inline unsigned where(__m128i bytes, char c) {
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)));
}

// The first quote, backslash or control character.
static inline const char *find_special(const char *at) {
    for (;; at += 16) {
        __m128i bytes = load(at), above_controls = _mm_subs_epu8(bytes, _mm_set1_epi8(0x1f));
        unsigned found = where(bytes, '"') | where(bytes, '\\') | where(above_controls, 0);
        if (found) return at + __builtin_ctz(found);
    }
}

static inline const char *skip_space(const char *at) {
    if ((unsigned char)at[0] > ' ') return at;
    if (at[0] == ' ' && (unsigned char)at[1] > ' ') return at + 1;
    for (;; at += 16) {
        __m128i bytes = load(at);
        unsigned spaces = where(bytes, ' ') | where(bytes, '\n') | where(bytes, '\r') | where(bytes, '\t');
        if (spaces != 0xffff) return at + __builtin_ctz(~spaces);
    }
}

static inline const char *skip_digits(const char *at) {
    for (;; at += 16) {
        unsigned digits = where(_mm_subs_epu8(_mm_sub_epi8(load(at), _mm_set1_epi8('0')), _mm_set1_epi8(9)), 0);
        if (digits != 0xffff) return at + __builtin_ctz(~digits);
    }
}

static inline bool text_equal(Text a, Text b) {
    if (a.size != b.size) return false;
    if (a.size > 16) return memcmp(a.data, b.data, a.size) == 0;
    return (size_t)__builtin_ctz(~where(_mm_xor_si128(load(a.data), load(b.data)), 0)) >= a.size;
}
#else
static inline const char *find_special(const char *at) {
    while (*at != '"' && *at != '\\' && (unsigned char)*at >= 0x20) at++;
    return at;
}

static inline const char *skip_space(const char *at) {
    while (is_space(*at)) at++;
    return at;
}

static inline const char *skip_digits(const char *at) {
    while (is_digit(*at)) at++;
    return at;
}

static inline bool text_equal(Text a, Text b) { return a.size == b.size && memcmp(a.data, b.data, a.size) == 0; }
#endif

#endif
