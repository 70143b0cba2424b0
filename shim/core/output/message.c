#include "output/message.h"

#include "advice/steps.h"
#include "base/demangle.h"
#include "base/util.h"
#include "base/version.h"
#include "host/urls.h"
#include "output/layout.h"
#include "output/phrases.h"
#include "output/title.h"

#include <limits.h>
#include <stdio.h>

enum {
    KERNEL_LIMIT = 80 - FIELD_INDENT,
    PLAIN_NAME_LIMIT = 200,
    CANDIDATE_LIMIT = 60,
    MOST_CANDIDATES = 4,
    MOST_AFFECTED_NAMED = 3,
    SMALLEST_LINE_LIMIT = 256, /* with this limit, all the lines together fit in PIPE_BUF */
};

static void add_owner(struct text *out, const struct library *library)
{
    struct text owner = {0};
    phrase_owner(&owner, library);
    if (owner.length && !owner.failed)
        text_addf(out, " (%s)", text_str(&owner));
    text_free(&owner);
}

static void add_library(struct text *out, const struct finding *finding)
{
    if (finding->origin == ORIGIN_RUN_TIME)
        text_add(out, "none; the code was made or unpacked at run time, and loaded by ");
    if (!finding->library.path) {
        text_add(out,
                 finding->origin == ORIGIN_RUN_TIME ? "an unknown caller" : "unknown (no file could be tied to it)");
        return;
    }
    text_add(out, finding->library.path);
    if (finding->soname)
        text_addf(out, " (not a file on disk; it calls itself %s)", finding->soname);
    else if (finding->library.package || finding->origin == ORIGIN_LIBRARY)
        add_owner(out, &finding->library);
    if (finding->loader)
        text_addf(out, ", %s by %s", finding->origin == ORIGIN_COMPILER ? "called" : "loaded", finding->loader);
}

static void add_compiler(struct text *out, const struct finding *finding)
{
    const struct compiler *compiler = &finding->compiler;
    if (!compiler->name || !compiler->file.path || finding->origin == ORIGIN_COMPILER)
        return;
    text_add(out, compiler->file.path);
    if (compiler->file.package)
        add_owner(out, &compiler->file);
    text_addf(out, ", %s", compiler->name);
    if (compiler->release)
        text_addf(out, " %u.%u", DOTTED(compiler->release));
    text_add(out, compiler->used ? ", which the program has used" : ", which is loaded and may have made it");
}

static void add_python(struct text *out, const struct finding *finding)
{
    if (!finding->python_file)
        return;
    text_addf(out, "%s:%d", finding->python_file, finding->python_line);
    if (finding->python_function && !same_string(finding->python_function, "<module>"))
        text_addf(out, ", in %s", finding->python_function);
}

/* Most of a long name is namespaces, parameters and the arguments of templates. The saved report has it whole. */
static void add_long_name(struct text *out, const char *name)
{
    if (strlen(name_without_return_type(name)) <= KERNEL_LIMIT)
        text_add(out, name_without_return_type(name));
    else
        name_shorten(out, name, strchr(name, '<') ? KERNEL_LIMIT : PLAIN_NAME_LIMIT);
}

static void add_candidates(struct text *out, const struct finding *finding)
{
    struct arena arena = {0};
    const struct strings *candidates = &finding->candidates;
    size_t shown = 0;
    for (size_t i = 0; i < candidates->count && shown < MOST_CANDIDATES; i++) {
        if (name_is_probe(candidates->items[i]))
            continue;
        const char *name = name_demangle(&arena, candidates->items[i]);
        text_add(out, shown++                      ? ", "
                      : finding->module_is_typical ? "; among those that cannot load: "
                                                   : "; the module holds ");
        name_shorten(out, name ? name : candidates->items[i], CANDIDATE_LIMIT);
    }
    if (shown && shown < candidates->count)
        text_addf(out, " and %zu more", candidates->count - shown);
    arena_free(&arena);
}

/* Whether the shim saw this code fail. If not, it only knows that the library's code would fail. */
static bool call_was_seen(const struct finding *finding)
{
    return !finding->module_is_typical || same_string(finding->call, CALL_IN_DRIVER);
}

static void add_kernel(struct text *out, const struct finding *finding)
{
    if (finding->origin == ORIGIN_COMPILER || finding->runtime || finding->jit_seconds)
        return;
    if (finding->kernel && name_is_probe(finding->kernel)) {
        text_add(out, "a Thrust or CUB algorithm (it failed at EmptyKernel, the dummy that they try first)");
    } else if (finding->kernel) {
        add_long_name(out, finding->kernel_name ? finding->kernel_name : finding->kernel);
    } else if (finding->symbol) {
        struct arena arena = {0};
        const char *name = name_demangle(&arena, finding->symbol);
        text_add(out, "none; the call was about the variable ");
        add_long_name(out, name ? name : finding->symbol);
        arena_free(&arena);
    } else {
        text_add(out, finding->suspected && !call_was_seen(finding) ? "unknown (no launch was seen)"
                                                                    : "unknown (failed while loading)");
        add_candidates(out, finding);
    }
}

static void add_stub_call(struct text *out, const struct finding *finding)
{
    enum body body = finding_body(finding);
    text_addf(out, "%s succeeded; ", finding->call ? finding->call : "the launch");
    if (body_is_fatal(body))
        text_addf(out, "once the kernel has run, later calls fail with %s",
                  body == BODY_TRAPS ? "719 (unspecified launch failure)" : "710 (device-side assert triggered)");
    else
        text_add(out, "no error follows, but the kernel writes no results");
}

static void add_call(struct text *out, const struct finding *finding)
{
    if (finding->jit_seconds)
        return;
    if (!finding->error && finding->cause == CAUSE_STUB_KERNEL) {
        add_stub_call(out, finding);
        return;
    }
    if (!finding->error) {
        text_add(out, "none was seen to fail");
        text_add(out,
                 finding->suspected ? "; this library started CUDA and cannot run here, but may not be needed" : "");
        return;
    }
    if (finding->runtime)
        text_addf(out, "the runtime refused the driver, so a call for the GPU returns %d", finding->error);
    else if (same_string(finding->call, "ptxas"))
        text_addf(out, "ptxas, a child process, exited with status %d", finding->error);
    else if (finding->call && strcmp(finding->call, CALL_IN_DRIVER) != 0)
        text_addf(out, "%s returned %d", finding->call, finding->error);
    else
        text_addf(out, CALL_IN_DRIVER " failed, as its log shows; such code gives %d", finding->error);
    if (finding->error_name)
        text_addf(out, " (%s)", finding->error_name);
    if (finding->suspected)
        text_add(out, call_was_seen(finding)
                          ? "; the program failed later, perhaps for that reason"
                          : "; code in this library gives that error, but nothing ties the call to it");
}

static void add_needs(struct text *out, const struct finding *finding)
{
    if (finding->target.sm)
        text_addf(out, "sm_%u", finding->target.sm);
    else
        text_add(out, "unknown");
    size_t start = out->length;
    if (!finding->target.sm && finding->runtime)
        text_addf(out, " (%s", finding->device.name ? finding->device.name : "the system does not list its GPUs");
    else if (!finding->target.sm)
        text_add(out, " (the driver did not say which GPU is in use");
    else if (finding->device.index >= 0)
        text_addf(out, " (GPU %d", finding->device.index);
    if (finding->target.sm && finding->device.name)
        text_addf(out, "%s%s", out->length > start ? ", " : " (", finding->device.name);
    if (finding->target.cuda)
        text_addf(out, "%sdriver for CUDA %u.%u", out->length > start ? "; " : " (", DOTTED(finding->target.cuda));
    text_add(out, out->length > start ? ")" : "");
}

static void add_has(struct text *out, const struct finding *finding)
{
    const struct module *module = &finding->module;
    if (finding->origin == ORIGIN_COMPILER || is_runtime_alone(finding))
        return;
    if (finding->cause == CAUSE_UNKNOWN && !module->image_count && !module->part_count) {
        text_add(out, "unknown (its images could not be read)");
        return;
    }
    phrase_images(out, module);
    if (finding->module_is_typical)
        text_addf(out, " (typical of the library%s)", finding->runtime ? "" : "; the module itself was not seen");
}

static void add_why(struct text *out, const struct finding *finding)
{
    text_add(out, finding->why ? finding->why : "unknown (memory ran out)");
}

static void add_other_libraries(struct text *out, const struct report *report, const struct finding *finding,
                                size_t libraries)
{
    size_t named = 0;
    for (size_t i = 0; i < report->affected_count && named < MOST_AFFECTED_NAMED; i++) {
        const struct affected *affected = &report->affected[i];
        if (affected->sm == finding->target.sm && affected->path)
            text_addf(out, "%s%s", named++ ? ", " : " (", file_name_of(affected->path));
    }
    text_add(out, !named ? "" : named < libraries ? ", ...)" : ")");
}

static void add_also(struct text *out, const struct report *report, const struct finding *finding)
{
    size_t kernels = 0, modules = 0, libraries = 0;
    bool complete = true, elsewhere = false;
    for (size_t i = 0; i < report->affected_count; i++) {
        const struct affected *affected = &report->affected[i];
        if (affected->sm != finding->target.sm)
            continue;
        libraries++;
        kernels += affected->count;
        modules += affected->modules ? affected->modules : 1;
        complete &= affected->count_complete;
        elsewhere |= !same_string(affected->path, finding->library.path);
    }
    /* The finding's own module counts even if time ran out before its library was read. */
    if (!libraries && report->scan_unfinished && finding->origin == ORIGIN_LIBRARY)
        libraries = modules = 1;
    if (!libraries)
        return;
    /* Modules are counted where naming their kernels would take too long. */
    size_t count = kernels ? kernels : modules;
    if (count == 1 && complete && !elsewhere && !report->scan_unfinished)
        return;
    text_addf(out, "%s%zu %s%s in %zu loaded %s %s no %simage for this GPU",
              (kernels ? complete : !report->scan_unfinished) ? "" : "at least ", count, kernels ? "kernel" : "module",
              count == 1 ? "" : "s", libraries, libraries == 1 ? "library" : "libraries", count == 1 ? "has" : "have",
              cause_is_in(finding->cause, OBSTACLE_CAUSES) ? "usable " : "");
    if (elsewhere)
        add_other_libraries(out, report, finding, libraries);
    if (report->scan_unfinished)
        text_add(out, "; time ran out, and `kimgshim check` counts the rest");
}

/* The labelled lines, in order. A line with no value is omitted. "also:" and the fix follow them. */
static const struct {
    const char *label;
    void (*add)(struct text *out, const struct finding *finding);
} lines[] = {
    {"library:", add_library}, {"jit:", add_compiler}, {"kernel:", add_kernel}, {"call:", add_call},
    {"python:", add_python},   {"needs:", add_needs},  {"has:", add_has},       {"why:", add_why},
};

struct line_format {
    size_t line_limit;
    bool colour;
};

/* Appends the value, escaped. A long value is shortened in the middle, because the ends of a path matter most. */
static void add_value(struct text *out, const char *value, size_t limit)
{
    struct text escaped = {0};
    text_add_shown(&escaped, value);
    if (escaped.length <= limit) {
        text_append(out, &escaped);
        return;
    }
    const char *tail = escaped.data + escaped.length - limit / 2;
    while ((*tail & 0xc0) == 0x80)
        tail++;
    size_t start = out->length;
    text_add_bytes(out, escaped.data, limit / 2);
    text_truncate(out, start + limit / 2 - strlen("..."));
    text_addf(out, "...%s", tail);
    text_free_part(out, &escaped);
}

/* Appends one labelled line. `add` is add_value or add_step. */
static void add_line(struct text *out, const char *label, const char *style, struct line_format format,
                     void (*add)(struct text *, const char *, size_t), const char *value)
{
    bool styled = format.colour && *label;
    text_addf(out, "  %s%s%s%*s", styled ? style : "", label, styled ? "\033[0m" : "",
              (int)(LABEL_WIDTH - strlen(label)), "");
    add(out, value, format.line_limit);
    text_add(out, "\n");
}

/* A command has a line to itself, so that it can be copied. One that does not fit is omitted whole, because a shortened
 * command could do harm if it were pasted. */
static void add_step(struct text *out, const char *step, size_t limit)
{
    static const char note[] = " ... (too long to show; KIMGSHIM_REPORT saves it)";
    struct text shown = {0};
    text_add_shown(&shown, step);
    const char *whole = text_str(&shown), *command = step_command(whole);
    size_t words = strcspn(whole, ":/"), room = limit - strlen(note);
    if (shown.length > limit) {
        text_truncate(&shown, words < room ? words : room);
        text_addf(out, "%s%s", text_str(&shown), note);
    } else if (command) {
        text_addf(out, "%.*s\n%*s%s", (int)(command - 1 - whole), whole, COMMAND_INDENT, "", command);
    } else {
        text_add(out, whole);
    }
    text_free_part(out, &shown);
}

static void add_fix(struct text *out, const struct strings *fix, size_t count, struct line_format format)
{
    for (size_t i = 0; i == 0 || i < count; i++)
        add_line(out, i ? "" : "fix:", "\033[1;32m", format, add_step,
                 count ? fix->items[i] : "unknown (memory ran out)");
}

static void add_body(struct text *out, const struct report *report, const struct finding *finding,
                     struct line_format format)
{
    struct text value = {0};
    phrase_headline(&value, finding, NAME_BRIEF);
    add_value(out, text_str(&value), format.line_limit);
    text_add(out, "\n");
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        text_truncate(&value, 0);
        lines[i].add(&value, finding);
        if (value.length)
            add_line(out, lines[i].label, "\033[1m", format, add_value, text_str(&value));
    }
    text_truncate(&value, 0);
    if (finding->cause != CAUSE_STUB_KERNEL)
        add_also(&value, report, finding);
    if (value.length)
        add_line(out, "also:", "\033[1m", format, add_value, text_str(&value));
    text_free_part(out, &value);
    add_fix(out, &finding->fix, finding->fix.count, format);
}

void message_write(struct text *out, const struct report *report, const struct finding *finding, long pid, bool colour)
{
    bool error = finding->severity == SEVERITY_ERROR;
    const char *style = error ? "\033[1;31m" : "\033[1;33m";
    const char *label = finding->jit_seconds ? "note" : error ? "error" : "warning";
    size_t start = out->length;
    for (size_t limit = PIPE_BUF; limit >= SMALLEST_LINE_LIMIT; limit /= 2) {
        text_truncate(out, start);
        text_addf(out, "kimgshim[%ld]: %s%s:%s ", pid, colour ? style : "", label, colour ? "\033[0m" : "");
        add_body(out, report, finding, (struct line_format){limit, colour});
        if (out->length - start <= PIPE_BUF)
            return;
    }
}

void message_write_line(struct text *out, const struct finding *finding)
{
    struct text line = {0};
    phrase_headline(&line, finding, NAME_TELLING);
    size_t start = out->length;
    text_add(out, "kimgshim: ");
    add_value(out, text_str(&line), PIPE_BUF / 4);
    text_add(out, finding->fix.count ? "; " : "");
    add_step(out, finding->fix.count ? finding->fix.items[0] : "", PIPE_BUF / 4);
    text_add(out, "\n");
    for (size_t i = start; i < out->length; i++)
        if (out->data[i] == '%')
            out->data[i] = '?';
    text_free_part(out, &line);
}

static void add_check_command(struct text *out, const struct finding *finding)
{
    text_addf(out, "this gives the cause and the fix: kimgshim check --gpu %u.%u --driver %u.%u",
              DOTTED(finding->target.sm), DOTTED(finding->target.cuda));
    if (finding->library.path && finding->origin != ORIGIN_RUN_TIME) {
        text_add(out, " ");
        text_add_shell_word(out, finding->library.path);
    }
}

const char *message_brief(struct arena *arena, const struct finding *finding)
{
    const struct line_format format = {.line_limit = PIPE_BUF / 4}; /* for each of the three lines */
    struct finding suspect = *finding;
    suspect.suspected = true;
    suspect.kernel_name = name_demangle(arena, finding->kernel);
    struct text out = {0}, headline = {0}, call = {0}, step = {0};
    phrase_headline(&headline, &suspect, NAME_TELLING);
    add_call(&call, &suspect);
    add_check_command(&step, finding);
    text_add(&out, "warning: ");
    add_value(&out, text_str(&headline), format.line_limit);
    text_add(&out, "\n");
    add_line(&out, "call:", "", format, add_value, text_str(&call));
    add_line(&out, "fix:", "", format, add_step, text_str(&step));
    text_free_part(&out, &headline);
    text_free_part(&out, &call);
    text_free_part(&out, &step);
    return text_to_arena(arena, &out);
}

const char *message_reminder(struct arena *arena, const struct finding *finding, bool colour)
{
    enum {
        MOST_REPEATED = 2
    };
    const struct line_format format = {PIPE_BUF / 4, colour};
    const struct strings *fix = &finding->fix;
    size_t count = fix->count > 1 && starts_with(fix->items[1], "then ") ? MOST_REPEATED : fix->count > 0;
    struct text out = {0}, title = {0};
    bool titled = title_of_finding(&title, finding);
    text_add(&out, "note: the GPU error in ");
    add_value(&out, titled ? text_str(&title) : "this process", format.line_limit);
    text_add(&out, " is explained above\n");
    add_fix(&out, fix, count, format);
    text_free_part(&out, &title);
    return text_to_arena(arena, &out);
}

/* Appends what fits of `string` in plain ASCII, ending in "..." if it was cut. Returns the new length. */
static size_t append_plainly(char *out, size_t length, const char *string, size_t limit)
{
    size_t start = length;
    for (; *string && length < limit; string++)
        out[length++] = *string >= ' ' && *string <= '~' && *string != '%' ? *string : '?';
    if (*string && length - start >= 3)
        memset(out + length - 3, '.', 3);
    out[length] = '\0';
    return length;
}

void message_error_text(char out[ERROR_TEXT_SIZE], const char *cuda_text, const struct finding *finding)
{
    enum {
        LIMIT = ERROR_TEXT_SIZE - 2, /* leaves room for the closing bracket */
        SHORTEST_NAME = 8,
    };
    snprintf(out, ERROR_TEXT_SIZE, "%s", cuda_text);
    size_t length = strlen(out);
    char arch[IMAGE_NAME_SIZE] = " [";
    if (finding->target.sm)
        snprintf(arch, sizeof arch, " [sm_%u, ", finding->target.sm);
    if (length + strlen(arch) + SHORTEST_NAME > LIMIT)
        return;
    length = append_plainly(out, length, arch, LIMIT);
    struct text title = {0};
    const char *place = finding->origin == ORIGIN_RUN_TIME                   ? "run-time code"
                        : title_of_finding(&title, finding) && !title.failed ? text_str(&title)
                                                                             : "unknown library";
    length = append_plainly(out, length, place, LIMIT);
    text_free(&title);

    const char *name = finding->kernel_name ? finding->kernel_name
                       : finding->kernel    ? finding->kernel
                                            : finding->symbol;
    if (name && !name_is_probe(name) && length + strlen(", ") + SHORTEST_NAME <= LIMIT) {
        struct text shortened = {0};
        text_add(&shortened, ", ");
        name_shorten(&shortened, name, LIMIT - length - strlen(", "));
        if (!shortened.failed)
            length = append_plainly(out, length, text_str(&shortened), LIMIT);
        text_free(&shortened);
    }
    append_plainly(out, length, "]", LIMIT + 1);
}
