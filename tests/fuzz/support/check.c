#include "base/util.h"
#include "fuzz.h"
#include "kimgshim/check/input/file.h"
#include "kimgshim/check/judge/packages.h"
#include "kimgshim/check/judge/saved.h"
#include "kimgshim/check/options.h"
#include "kimgshim/check/output/output.h"
#include "kimgshim/common/demangle_timer.h"

static const struct check_options *fixed_options(void)
{
    static char *argv[] = {"check", "--gpu=7.5,8.7,12.0", "--ignore=ignored", "fuzzed", NULL};
    static struct arena arena;
    static struct check_options options;
    if (!options.inputs.paths.count)
        options_read(&arena, COUNT_OF(argv) - 1, argv, &options);
    return &options;
}

/* What the function prints, for the caller to free. */
static char *output_of(void (*output)(const struct results *), const struct results *results)
{
    char *text;
    size_t size;
    FILE *real = stdout;
    stdout = open_memstream(&text, &size);
    REQUIRE(stdout);
    output(results);
    REQUIRE(fclose(stdout) == 0);
    stdout = real;
    return text;
}

/* The status on each GPU, two bits for each. */
static unsigned judge(struct results *results)
{
    unsigned statuses = 0;
    results_judge(results);
    for (size_t gpu = 0; gpu < results->hardware->machine.device_count; gpu++)
        statuses = statuses << 2 | gpu_verdict_of(results, gpu).status;
    return statuses;
}

static unsigned check_input(const struct input *input, enum naming_effort naming, bool as_json)
{
    struct arena arena = {0};
    struct input_request request = fixed_options()->inputs;
    struct inputs inputs = {0};
    struct results results = {&arena, &request, .hardware = request.hardware}, recalled = results;
    request.naming = naming;
    read_top_file(&(struct reading){&arena, &request, &inputs, .argument = input->path}, input);
    results_list(&results, &inputs);

    json_t *saved = json_of_records(&results);
    REQUIRE(records_of_json(&recalled, saved));
    json_decref(saved);
    judge(&recalled);

    unsigned statuses = judge(&results);
    char *text = output_of(as_json ? print_json : print_text, &results);
    json_t *json = as_json ? json_loads(text, JSON_REJECT_DUPLICATES, NULL) : NULL;
    REQUIRE(as_json ? json != NULL : is_safe_on_terminal(text));
    json_decref(json);
    free(text);
    arena_free(&arena);
    return statuses;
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
    struct input input = {.path = "fuzzed", .named = true, .source = source_of_bytes(data, size)};
    demangle_timer_enable();
    REQUIRE(check_input(&input, NAME_IF_CHEAP, true) == check_input(&input, NAME_ALL, false));

    struct source rest = input.source;
    struct spool spool = {supply, &rest, .fd = -1};
    input.spool = &spool;
    input.source = spool_start(&spool, SOURCE_SIZE_UNKNOWN);
    check_input(&input, NAME_IF_CHEAP, false);
    spool_free(&spool);
}
