#include "support/unit.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const void *copy_before_guard_page(const void *bytes, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), room = (size + page - 1) / page * page;
    char *pages = mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(pages, MAP_FAILED);
    assert_int_equal(munmap(pages + room, page), 0);
    return memcpy(pages + room - size, bytes, size);
}
