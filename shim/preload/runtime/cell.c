#include "runtime/cell.h"

#include "runtime/lock.h"
#include "runtime/log.h"
#include "runtime/settings.h"

#include <stdatomic.h>
#include <string.h>

static atomic_uint number;
static atomic_bool running;
static atomic_int kernel_log;
static struct text held;

unsigned cell_number(void)
{
    return number;
}

void cell_begin(int fd)
{
    /* Taking the lock makes sure that a forked child is repaired. */
    if (!shim_lock())
        return;
    number++;
    kernel_log = fd;
    running = true;
    shim_unlock();
}

struct text cell_end(void)
{
    struct text messages = {0};
    if (!running || !shim_lock())
        return messages;
    messages = held;
    held = (struct text){0};
    running = false;
    shim_unlock();
    return messages;
}

static bool hold(const char *message, size_t length)
{
    if (!running || !shim_lock())
        return false;
    bool holds = running && text_reserve(&held, length);
    if (holds)
        text_add_bytes(&held, message, length);
    shim_unlock();
    return holds;
}

void cell_print(const char *message)
{
    if (settings()->log || !hold(message, strlen(message)))
        log_write(settings()->log, message);
    else
        log_write_to(kernel_log, message);
}

void cell_after_fork(void)
{
    running = false;
    held = (struct text){0};
}
