// Mutates a trace and scans it whole and in pieces, which must give the same rows. Build it with sanitizers.
//
//     fuzz_scanner SEED_FILE ROUNDS [FIRST_ROUND]
#include <stdio.h>
#include <stdlib.h>

#include "scanner/scanner.h"

enum { MAX_INPUT = 1 << 14 };

static const char *const TOKENS[] = {"\"", "\\", "{", "}", "[", "]", ",", ":", "\n", " ", "\\u", "\\ud83d", "\\\"",
                                     "-", "e99", ".", "nan", "null", "\"args\":{", "\"ph\":\"C\",", "\"grid\":[",
                                     "99999999999999999999", "\"traceEvents\":[", "\",\"", "\"}"};
static uint64_t state;

static size_t below(size_t limit) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (size_t)(state >> 33) % limit;
}

static size_t mutate(char *data, size_t size) {
    size_t at = below(size), choice = below(20);
    if (choice == 0) return at + 1;
    if (choice < 4) {
        data[at] = (char)below(256);
        return size;
    }
    if (choice < 9 && size > 1) {
        memmove(data + at, data + at + 1, size - at - 1);
        return size - 1;
    }
    const char *token = TOKENS[below(sizeof TOKENS / sizeof *TOKENS)];
    size_t length = strlen(token);
    memmove(data + at + length, data + at, size - at);
    memcpy(data + at, token, length);
    return size + length;
}

static void digest(uint64_t *hash, const void *data, size_t size) {
    for (size_t at = 0; at < size; at++) *hash = *hash * 1099511628211u + ((const unsigned char *)data)[at];
}

static void digest_batch(uint64_t *hash, const Batch *batch) {
    for (int field = 0; field < MAX_FIELDS; field++) {
        const Column *column = &batch->columns[field];
        digest(hash, column->values.data, column->values.size);
        digest(hash, column->labels.strings.text.data, column->labels.strings.text.size);
    }
    const Strings *lists[] = {&batch->args, &batch->point_values, &batch->members};
    for (int list = 0; list < 3; list++) digest(hash, lists[list]->text.data, lists[list]->text.size);
    digest(hash, batch->notes, sizeof batch->notes);
}

static uint64_t scan(const char *data, size_t size, size_t longest_piece) {
    Scanner *scanner = scanner_new(SIZE_MAX);
    scanner_add_field(scanner, "ph", false, FIELD_LABEL);
    scanner_add_field(scanner, "name", false, FIELD_LABEL);
    scanner_add_field(scanner, "ts", false, FIELD_TIME);
    scanner_add_field(scanner, "correlation", true, FIELD_INTEGER);
    scanner_add_field(scanner, "grid", true, FIELD_TRIPLE);
    scanner_add_field(scanner, "tracekit", true, FIELD_DROPPED);
    Status status = SCAN_HUNGRY;
    for (size_t at = 0; status == SCAN_HUNGRY;) {
        size_t piece = longest_piece ? 1 + below(longest_piece) : size;
        if (piece > size - at) piece = size - at;
        status = scanner_scan(scanner, data + at, piece, !piece);
        at += piece;
    }
    uint64_t hash = status;
    if (status == SCAN_DONE) digest_batch(&hash, scanner_batch(scanner));
    scanner_free(scanner);
    return hash;
}

int main(int count, char **arguments) {
    static char seed[MAX_INPUT / 2], data[MAX_INPUT];
    FILE *file = count > 2 ? fopen(arguments[1], "rb") : NULL;
    if (!file) return 2;
    size_t seed_size = fread(seed, 1, sizeof seed, file);
    fclose(file);
    uint64_t first = count > 3 ? strtoull(arguments[3], NULL, 10) : 0, all = 0;
    for (uint64_t round = first; round < first + strtoull(arguments[2], NULL, 10); round++) {
        state = round * 0x9e3779b97f4a7c15u;
        size_t size = seed_size;
        memcpy(data, seed, size);
        for (size_t changes = 1 + below(4); changes--;) size = mutate(data, size);
        uint64_t whole = scan(data, size, 0);
        if (whole != scan(data, size, 1 + below(60))) {
            fprintf(stderr, "round %llu depends on its pieces:\n%.*s\n", (unsigned long long)round, (int)size, data);
            return 1;
        }
        digest(&all, &whole, sizeof whole);
    }
    printf("%llx\n", (unsigned long long)all);
    return 0;
}
