/* Linked with the shim's heap. Allocates, resizes and frees blocks of every size at random, and checks their bytes. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCKS = 200,
    STEPS = 20000,
};

static int holds_only(const unsigned char *bytes, size_t size, unsigned char value)
{
    return !size || (bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

int main(void)
{
    static unsigned char *blocks[BLOCKS];
    static size_t sizes[BLOCKS];
    unsigned seed = 1;
    for (int step = 0; step < STEPS; step++) {
        size_t i = rand_r(&seed) % BLOCKS, size = 1 + rand_r(&seed) % (1 << rand_r(&seed) % 20), kept = 0;
        if (!holds_only(blocks[i], sizes[i], i + 1))
            return 1;
        if (step % 2) {
            kept = size < sizes[i] ? size : sizes[i];
            blocks[i] = realloc(blocks[i], size);
        } else {
            free(blocks[i]);
            blocks[i] = calloc(size, 1);
        }
        if (!blocks[i] || (uintptr_t)blocks[i] % 16 ||
            !holds_only(blocks[i], step % 2 ? kept : size, step % 2 ? i + 1 : 0))
            return 1;
        memset(blocks[i], (int)i + 1, sizes[i] = size);
    }
    volatile size_t huge = SIZE_MAX;
    return malloc(huge) || calloc(huge / 2, 4) ? 1 : puts("whole") < 0;
}
