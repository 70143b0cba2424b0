/* Small blocks are cut from chunks, and are kept in a list for each size once they are freed. Large ones are mapped. */
#include "runtime/heap.h"

#include "base/util.h"
#include "runtime/lock.h"

#include <stdalign.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* The symbols are named with __asm__, because the compiler would otherwise turn their bodies into calls to
 * themselves. */
#define PRIVATE __attribute__((visibility("hidden"), used))
PRIVATE void *heap_allocate(size_t size) __asm__("malloc");
PRIVATE void *heap_allocate_zeroed(size_t count, size_t size) __asm__("calloc");
PRIVATE void *heap_resize(void *memory, size_t size) __asm__("realloc");
PRIVATE void heap_free(void *memory) __asm__("free");

enum {
    SMALLEST_BLOCK = 64,
    LARGEST_SMALL_BLOCK = 256 << 10,
    CHUNK_SIZE = 1 << 20,
    SIZE_CLASSES = 4 * 19, /* four for each power of two */
};

struct heap_block {
    size_t size; /* with this header */
    struct heap_block *next_free;
    alignas(max_align_t) unsigned char bytes[];
};

static struct heap_block *free_blocks[SIZE_CLASSES];
static char *unused;
static size_t unused_size;

/* Rounds *size up to 5, 6, 7 or 8 times a power of two, and returns the list for it. */
static struct heap_block **list_for(size_t *size)
{
    size_t last = (*size < SMALLEST_BLOCK ? SMALLEST_BLOCK : *size) - 1;
    unsigned shift = 61 - (unsigned)__builtin_clzl(last);
    *size = ((last >> shift) + 1) << shift;
    return &free_blocks[4 * shift + (last >> shift & 3)];
}

/* The system call is made directly, because profilers wrap mmap too. */
static void *map(size_t size)
{
    KEEP_ERRNO;
    void *memory = (void *)syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1L, 0L);
    return memory == MAP_FAILED ? NULL : memory;
}

static struct heap_block *take_small(size_t size)
{
    struct heap_block **list = list_for(&size), *block = *list;
    if (block) {
        *list = block->next_free;
        return block;
    }
    if (unused_size < size) {
        unused = map(CHUNK_SIZE);
        unused_size = unused ? CHUNK_SIZE : 0;
    }
    if (!unused)
        return NULL;
    block = (struct heap_block *)unused;
    unused += size;
    unused_size -= size;
    block->size = size;
    return block;
}

/* Takes a block of `size` bytes, or else gives one back. A signal handler that interrupts this gets no block. */
static struct heap_block *use_lists(size_t size, struct heap_block *returned)
{
    static THREAD_LOCAL volatile bool busy;
    bool locked_here = shim_lock();
    if (!locked_here && (busy || !shim_lock_is_held()))
        return NULL;
    busy = true;
    struct heap_block *taken = returned ? NULL : take_small(size);
    if (returned) {
        struct heap_block **list = list_for(&returned->size);
        returned->next_free = *list;
        *list = returned;
    }
    busy = false;
    if (locked_here)
        shim_unlock();
    return taken;
}

static struct heap_block *block_of(void *memory)
{
    return (struct heap_block *)memory - 1;
}

void *heap_allocate(size_t size)
{
    if (__builtin_add_overflow(size, sizeof(struct heap_block), &size))
        return NULL;
    struct heap_block *block = size <= LARGEST_SMALL_BLOCK ? use_lists(size, NULL) : map(size);
    if (block && size > LARGEST_SMALL_BLOCK)
        block->size = size;
    return block ? block->bytes : NULL;
}

void *heap_allocate_zeroed(size_t count, size_t size)
{
    void *memory = __builtin_mul_overflow(count, size, &size) ? NULL : heap_allocate(size);
    return memory && block_of(memory)->size <= LARGEST_SMALL_BLOCK ? memset(memory, 0, size) : memory;
}

void *heap_resize(void *memory, size_t size)
{
    size_t room = memory ? block_of(memory)->size - sizeof(struct heap_block) : 0;
    if (memory && size <= room)
        return memory;
    void *larger = heap_allocate(size);
    if (larger && memory) {
        memcpy(larger, memory, room);
        heap_free(memory);
    }
    return larger;
}

void heap_free(void *memory)
{
    struct heap_block *block = memory ? block_of(memory) : NULL;
    if (block && block->size > LARGEST_SMALL_BLOCK)
        syscall(SYS_munmap, block, block->size);
    else if (block)
        use_lists(0, block);
}

void heap_abandon(void)
{
    memset(free_blocks, 0, sizeof free_blocks);
    unused_size = 0;
}
