/* The functions that the Python module calls. They are private to it, and may change in any release. */
#include "diagnose/driver_log.h"
#include "ending/ending.h"
#include "ending/suspects.h"
#include "hooks/wrappers.h"
#include "runtime/cell.h"
#include "runtime/isolate.h"
#include "track/devices.h"

EXPORT void kimgshim_attach(void);
EXPORT void kimgshim_catch_up(void);
EXPORT void kimgshim_begin_cell(int fd);
EXPORT const char *kimgshim_end_cell(enum cell_result result);

/* Call it once the shim and then the driver have been opened. */
void kimgshim_attach(void)
{
    driver_log_listen(NULL);
    ending_watch();
}

static void read_log(void *context)
{
    (void)context;
    driver_log_catch_up();
}

/* A shim that was not preloaded sees no context being made, because runtimes find the driver through libc's dlsym. */
void kimgshim_catch_up(void)
{
    devices_ask_opened();
    run_isolated(read_log, NULL);
}

void kimgshim_begin_cell(int fd)
{
    suspects_forget();
    cell_begin(fd);
}

/* Returns the cell's messages, which are valid until the next call. */
const char *kimgshim_end_cell(enum cell_result result)
{
    static struct text messages;
    kimgshim_catch_up();
    watch_cell_end(result);
    text_free(&messages);
    messages = cell_end();
    return text_str(&messages);
}
