#include "kimgshim/check/check.h"
#include "base/util.h"
#include "fuzz.h"
#include "kimgshim/check/input/file.h"
#include "kimgshim/check/input/spool.h"
#include "kimgshim/check/output/output.h"
#include "kimgshim/common/demangle_timer.h"

#include <jansson.h>

static const struct check_options *fixed_options(void)
{
    static char *argv[] = {"check", "--gpu=7.5,8.7,12.0", "--kernels", "--ignore=ignored", "fuzzed", NULL};
    static struct arena arena;
    static struct check_options options;
    if (!options.paths.count)
        REQUIRE(options_read(&arena, COUNT_OF(argv) - 1, argv, &options) == OPTIONS_READY);
    return &options;
}

/* What the function prints, for the caller to free. */
static char *output_of(bool (*output)(const struct results *), const struct results *results)
{
    char *text;
    size_t size;
    FILE *real = stdout;
    stdout = open_memstream(&text, &size);
    REQUIRE(stdout && output(results) && fclose(stdout) == 0);
    stdout = real;
    return text;
}

static void check_input(const struct input *input, bool as_json)
{
    struct arena arena = {0};
    struct results results = {.arena = &arena, .options = fixed_options(), .root_length = strlen(input->path)};
    check_file(&results, input);
    results_conclude(&results);
    char *text = output_of(as_json ? print_json : print_text, &results);
    json_t *json = as_json ? json_loads(text, JSON_REJECT_DUPLICATES, NULL) : NULL;
    REQUIRE(as_json ? json != NULL : is_safe_on_terminal(text));
    json_decref(json);
    free(text);
    arena_free(&arena);
}

static ssize_t supply(void *context, void *buffer, size_t size)
{
    struct source *rest = context;
    size_t count = source_read_some(rest, 0, buffer, size);
    *rest = source_slice(rest, count, rest->size);
    return (ssize_t)count;
}

void check_bytes(const void *data, size_t size)
{
    struct input input = {.path = "fuzzed", .named = true, .seekable = true, .source = source_of_bytes(data, size)};
    demangle_timer_enable();
    check_input(&input, false);

    struct source rest = input.source;
    struct stream *stream = stream_new();
    REQUIRE(stream);
    input.seekable = false;
    input.source = stream_start(stream, supply, &rest, SOURCE_SIZE_UNKNOWN);
    check_input(&input, true);
    free(stream);
}
