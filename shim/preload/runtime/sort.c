/* A private qsort. glibc's calls the program's allocator, which may be locked when the program aborts. */
#include <stddef.h>

typedef int comparison(const void *left, const void *right);

__attribute__((visibility("hidden"), used)) void shell_sort(void *items, size_t count, size_t size,
                                                            comparison *compare) __asm__("qsort");

static void swap(unsigned char *left, unsigned char *right, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = left[i];
        left[i] = right[i];
        right[i] = byte;
    }
}

void shell_sort(void *items, size_t count, size_t size, comparison *compare)
{
    unsigned char *bytes = items;
    size_t gap = 1;
    while (gap < count / 3)
        gap = 3 * gap + 1;
    for (; gap; gap /= 3)
        for (size_t next = gap; next < count; next++)
            for (size_t i = next; i >= gap && compare(bytes + (i - gap) * size, bytes + i * size) > 0; i -= gap)
                swap(bytes + (i - gap) * size, bytes + i * size, size);
}
