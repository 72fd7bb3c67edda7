// Groups random texts, in buffers with no room to spare, and checks each group. Usage: fuzz_alike ROUNDS
#include "alike/alike.c"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 200, LONGEST = 3 * BLOCK + 1 };

int main(int count, char **arguments) {
    // The digits, and bytes that are near them in value or differ from them in one bit.
    static const char rare[] = "0189/:?p\xb0\x10";
    assert(count == 2);
    int grouped = 0;
    for (int round = 0; round < atoi(arguments[1]); round++) {
        int32_t offsets[COUNT + 1] = {0}, groups[COUNT], firsts[COUNT];
        for (int row = 0; row < COUNT; row++) offsets[row + 1] = offsets[row] + round % LONGEST + rand() % 2;
        char *text = malloc(offsets[COUNT]);
        for (int at = 0; at < offsets[COUNT]; at++) text[at] = rand() % 20 ? '5' : rare[rand() % sizeof rare];
        grouped += COUNT - tk_group_alike(text, offsets, COUNT, groups, firsts);
        for (int row = 0; row < COUNT; row++) {
            const int32_t *own = &offsets[row], *first = &offsets[firsts[groups[row]]];
            assert(own[1] - own[0] == first[1] - first[0]);
            for (int at = 0; at < own[1] - own[0]; at++) {
                unsigned char one = text[*own + at], other = text[*first + at];
                assert(one == other || (isdigit(one) && isdigit(other)));
            }
        }
        free(text);
    }
    printf("%d\n", grouped);
}
