// Groups texts that are equal but for the values of their digits.
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

enum { BLOCK = 16, SLOT_BITS = 13 };

// Operators work on a whole block at once, and a comparison gives 0xff where it holds.
typedef unsigned char Bytes __attribute__((vector_size(BLOCK)));
typedef uint64_t Words __attribute__((vector_size(BLOCK)));

// The block at `at`, with each digit as '0'.
static inline Words block(const char *at) {
    Bytes bytes;
    memcpy(&bytes, at, BLOCK);
    return (Words)(bytes & ~((Bytes)(bytes - '0' < 10) & 0x0f));
}

// It overlaps the block before it, so that nothing past the text is read.
static inline Words last_block(const char *text, int32_t size) {
    if (size >= BLOCK) return block(text + size - BLOCK);
    char padded[BLOCK] = {0};
    if (size) memcpy(padded, text, (size_t)size);
    return block(padded);
}

static uint64_t slot_of(const char *text, int32_t size) {
    Words sum = last_block(text, size);
    for (int32_t at = 0; at < size - BLOCK; at += BLOCK) sum = (sum << 7 | sum >> 57) + block(text + at);
    const uint64_t odd = 0x9e3779b97f4a7c15u;
    uint64_t hash = (sum[0] + (uint64_t)size) * odd;
    return ((hash ^ hash >> 32) + sum[1]) * odd >> (64 - SLOT_BITS);
}

static bool alike(const char *one, const char *other, int32_t size) {
    Words differences = last_block(one, size) ^ last_block(other, size);
    for (int32_t at = 0; at < size - BLOCK; at += BLOCK) differences |= block(one + at) ^ block(other + at);
    return !(differences[0] | differences[1]);
}

// For `count` texts in Arrow's layout, writes each one's group and each group's first text, and counts the groups.
// A new group takes the slot of an old one. That keeps the time linear, but texts that are alike may be in two groups.
EXPORTED int32_t tk_group_alike(const char *text, const int32_t *offsets, int32_t count, int32_t *groups,
                                int32_t *firsts) {
    int32_t slots[1 << SLOT_BITS] = {0}, found = 0; // a slot holds a group's number plus one
    for (int32_t row = 0; row < count; row++) {
        int32_t size = offsets[row + 1] - offsets[row], *slot = &slots[slot_of(text + offsets[row], size)];
        const int32_t *first = *slot ? &offsets[firsts[*slot - 1]] : NULL;
        if (!first || first[1] - first[0] != size || !alike(text + first[0], text + offsets[row], size)) {
            firsts[found] = row;
            *slot = ++found;
        }
        groups[row] = *slot - 1;
    }
    return found;
}
