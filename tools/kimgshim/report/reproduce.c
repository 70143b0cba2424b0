#include "kimgshim/report/reproduce.h"

#include "base/util.h"
#include "kimgshim/report/block.h"

enum {
    LONGEST_COMMAND = 2000,
    LONGEST_SETTING = 32,
    MOST_SIMULATED_GPUS = 8,
};

/* The variables that change which image is loaded, or when. */
static const char *const settings[] = {"CUDA_MODULE_LOADING", "CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT",
                                       "CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"};

void text_add_command(struct text *text, const struct strings *words)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        bool in_home = starts_with(word, "~/") && word[2];
        text_addf(text, "%s%s", i ? " " : "", in_home ? "~/" : "");
        text_add_shell_word(text, in_home ? word + 2 : word);
    }
}

static void add_settings(struct text *line, const struct report *report)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *value = report_variable(report, settings[i]);
        if (value && strlen(value) <= LONGEST_SETTING) {
            text_addf(line, "%s=", settings[i]);
            text_add_shell_word(line, value);
            text_add(line, " ");
        }
    }
}

/* All of them where possible, since the program may ask for a GPU by its number. */
static void add_gpus(struct text *line, const struct report *report, const struct device *failed)
{
    bool all = report->device_count <= MOST_SIMULATED_GPUS && (size_t)failed->index < report->device_count &&
               report->devices[failed->index].sm == failed->sm;
    for (size_t i = 0; all && i < report->device_count; i++)
        all = report->devices[i].sm != 0;
    for (size_t i = 0; all && i < report->device_count; i++)
        text_addf(line, "%ssm_%u", i ? "," : " --gpu ", report->devices[i].sm);
    if (!all)
        text_addf(line, failed->sm ? " --gpu sm_%u" : " --gpu GPU", failed->sm);
}

static void add_driver(struct text *line, const struct driver *driver)
{
    const char *version = driver->version ? driver->version : "";
    size_t length = strlen(version);
    if (length && length <= LONGEST_SETTING && strspn(version, "0123456789.") == length)
        text_addf(line, " --driver %s", version);
    else if (driver->cuda)
        text_addf(line, " --driver %u.%u", driver->cuda / 10, driver->cuda % 10);
}

static void add_program(struct text *line, const struct strings *words)
{
    struct text command = {0};
    text_add_command(&command, words);
    text_addf(line, " -- %s\n", command.length && command.length <= LONGEST_COMMAND ? text_str(&command) : "COMMAND");
    line->failed |= command.failed;
    text_free(&command);
}

void reproduce_add_section(struct text *out, const struct report *report, const struct finding *finding, bool several)
{
    text_addf(out, "\n### Reproduce %swithout the GPU\n\n", several ? "finding 1 " : "");
    text_add(out, "This runs NVIDIA's real driver on a simulated GPU, where kernels load but do not execute. "
                  "With the saved JSON at hand, `--like FILE` in place of `--gpu` and `--driver` comes closer still.");
    if (report->process.rank.known)
        text_add(out, " The command is that of one rank, and may need its launcher.");
    if (finding->target.jit_missing)
        text_add(out, " Only `--like` takes away the PTX compiler, which was missing here.");
    text_add(out, "\n\n");

    struct text line = {0};
    add_settings(&line, report);
    text_add(&line, "kimgshim simulate");
    add_gpus(&line, report, &finding->device);
    add_driver(&line, &report->driver);
    add_program(&line, &report->process.command);
    markdown_add_fenced(out, "sh", &line);
    text_free(&line);
}
