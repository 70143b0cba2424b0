#include "runtime/settings.h"

#include "base/text.h"
#include "base/util.h"
#include "runtime/log.h"
#include "runtime/stderr.h"

#include <limits.h>
#include <pthread.h>
#include <sys/auxv.h>

static struct settings current;

/* A setuid program ignores the variables, so that its caller cannot choose where it writes. */
static const char *value_of(const char *variable)
{
    return getauxval(AT_SECURE) ? NULL : getenv_nonempty(variable);
}

/* Returns an absolute copy, because the program may change its directory and its environment before anything fails. */
static const char *read_path(const char *variable)
{
    const char *value = value_of(variable);
    if (!value)
        return NULL;
    struct text path = {0};
    char directory[PATH_MAX];
    if (value[0] != '/' && getcwd(directory, sizeof directory))
        text_addf(&path, "%s/", directory);
    text_add(&path, value);
    if (!path.failed)
        return path.data;
    text_free(&path);
    return value;
}

/* The index of the variable's value among `choices`, which end with NULL. */
static int read_choice(const char *variable, const char *const *choices, int fallback)
{
    const char *value = value_of(variable);
    if (!value)
        return fallback;
    for (int i = 0; choices[i]; i++)
        if (strcmp(value, choices[i]) == 0)
            return i;
    struct text good = {0};
    for (int i = 0; choices[i]; i++)
        text_addf(&good, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    if (!good.failed)
        log_line(current.log, "warning", "%s=%.100s is not valid; use %s (going on with %s)", variable, value,
                 text_str(&good), choices[fallback]);
    text_free(&good);
    return fallback;
}

static void read_settings(void)
{
    const char *const off_on[] = {"0", "1", NULL};
    const char *const actions[] = {
        [ON_ERROR_CONTINUE] = "continue", [ON_ERROR_EXIT] = "exit", [ON_ERROR_ABORT] = "abort", NULL};
    stderr_remember();
    current.log = read_path("KIMGSHIM_LOG");
    current.report = read_path("KIMGSHIM_REPORT");
    current.report_copy = read_path("KIMGSHIM_REPORT_COPY");
    current.on_error = (enum on_error)read_choice("KIMGSHIM_ON_ERROR", actions, ON_ERROR_CONTINUE);
    current.error_text = read_choice("KIMGSHIM_ERROR_TEXT", off_on, 1);
    current.stubs = read_choice("KIMGSHIM_STUBS", off_on, 1);
    current.all_stubs = same_string(value_of("KIMGSHIM_STUBS"), "1");
    current.verbose = read_choice("KIMGSHIM_VERBOSE", off_on, 0);
}

const struct settings *settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &current;
}
