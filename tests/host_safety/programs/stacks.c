/* Does an action on a coroutine's stack, which has an unreadable page at each end, and prints the result and how many
 * bytes of the stack were used. ENDING is the coroutine's return address: dead, zero, function or data; or "call",
 * for the true address of a call from a function that switched stacks without telling the unwinder.
 * usage: stacks ENDING ACTION */
#include "actions.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PAGE = 4096,
    SIZE = 256 * PAGE,
    UNUSED = 0xa5,
};

static action *chosen;
static unsigned char *stack;
/* Bytes 3 to 7 read as a direct call. */
static unsigned char data[16] = {[3] = 0xe8};

static void body(void)
{
    int result = chosen();
    size_t untouched = 0;
    while (stack[untouched] == UNUSED)
        untouched++;
    printf("returned %d\n%zu bytes\n", result, SIZE - untouched);
    exit(0);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    chosen = action_named(argv[2]);
    stack = (unsigned char *)mmap(NULL, SIZE + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
    mprotect(stack, SIZE, PROT_READ | PROT_WRITE);
    memset(stack, UNUSED, SIZE);
    if (strcmp(argv[1], "call") == 0)
        __asm__ volatile("mov %0, %%rsp; call *%1" : : "r"(stack + SIZE), "r"(body) : "memory");
    uintptr_t *top = (uintptr_t *)(stack + SIZE) - 1;
    *top = strcmp(argv[1], "dead") == 0       ? 0xdeaddeaddeaddead
           : strcmp(argv[1], "function") == 0 ? (uintptr_t)main
           : strcmp(argv[1], "data") == 0     ? (uintptr_t)&data[8]
                                              : 0;
    __asm__ volatile("mov %0, %%rsp; jmp *%1" : : "r"(top), "r"(body) : "memory");
}
