/* Words and lines that several parts of the text output share. */
#include "base/demangle.h"
#include "base/util.h"
#include "kimgshim/check/output/text.h"
#include "output/phrases.h"

enum {
    COLUMN_WIDTH = 9,
    SHORT_NAME_LIMIT = 60,
    MOST_LISTED = 3,
    LONG_LIST = 60, /* bytes, after which no further item is added */
};

const char *plural(size_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}

const char *shorter_path(const struct results *results, const char *path, const char *short_path)
{
    return results->request->paths.count == 1 && !results->request->python_path ? short_path : path;
}

const char *short_path(const struct results *results, const struct record *record)
{
    return shorter_path(results, record->path, record->short_path);
}

void print_part(struct page *page, struct text *text)
{
    page_print(page, STYLE_PLAIN, "%s", text_str(text));
    text_free(text);
}

void print_line(struct page *page, const char *label, const char *value)
{
    page_label(page, label);
    page_print(page, STYLE_PLAIN, "%s", value);
    page_end_line(page);
}

void print_driver(struct page *page, unsigned cuda)
{
    struct text driver = {0};
    phrase_driver(&driver, cuda);
    print_part(page, &driver);
}

void print_named_driver(struct page *page, const struct hardware *hardware, size_t gpu)
{
    if (hardware->drivers[gpu].version)
        page_print(page, STYLE_PLAIN, "driver %s", hardware->drivers[gpu].version);
    else
        print_driver(page, hardware->drivers[gpu].cuda);
}

void print_images(struct page *page, const struct module *module)
{
    struct text images = {0};
    phrase_images(&images, module);
    print_part(page, &images);
}

void print_gpus(struct page *page, const struct hardware *hardware, gpu_set gpus, bool labels)
{
    for (gpu_set rest = gpus; rest; rest &= rest - 1) {
        size_t gpu = (size_t)__builtin_ctzll(rest);
        page_print(page, STYLE_PLAIN, "%s%s", rest == gpus ? "" : ", ", hardware->gpu_keys[gpu]);
        if (labels && hardware->gpu_labels[gpu])
            page_print(page, STYLE_PLAIN, " (%s)", hardware->gpu_labels[gpu]);
    }
}

void print_hardware(struct page *page, const struct hardware *gpus)
{
    for (size_t gpu = 0; gpu < gpus->machine.device_count; gpu++) {
        page_print(page, STYLE_PLAIN, "%s", gpu ? ", " : "");
        print_gpus(page, gpus, only_gpu(gpu), true);
        if (ends_run(gpus, gpu) && !driver_is_assumed(gpus, gpu)) {
            page_print(page, STYLE_PLAIN, " with ");
            print_named_driver(page, gpus, gpu);
        }
    }
}

void print_cell(struct page *page, enum style style, const struct hardware *hardware, size_t gpu, const char *text)
{
    int width = (int)strlen(hardware->gpu_keys[gpu]) + 2;
    page_print(page, style, "%-*s", width > COLUMN_WIDTH ? width : COLUMN_WIDTH, text);
    page_end_cells(page);
}

void print_table_head(struct page *page, const struct hardware *hardware, const char *title)
{
    for (size_t gpu = 0; gpu < hardware->machine.device_count; gpu++)
        print_cell(page, STYLE_LABEL, hardware, gpu, hardware->gpu_keys[gpu]);
    page_print(page, STYLE_LABEL, "%s", title);
    page_end_line(page);
}

const char *package_title(const struct results *results, const struct checked_package *package)
{
    const struct library *library = package->library;
    const struct record *first = package->records[0];
    if (!library->package)
        return short_path(results, first);
    const char *title =
        library->version ? arena_printf(results->arena, "%s %s", library->package, library->version) : library->package;
    const char *where = package->has_other_copy ? first->package_root : first->platform;
    return where ? arena_printf(results->arena, "%s (%s)", title, where) : title;
}

void print_package_name(struct page *page, const struct results *results, const struct checked_package *package)
{
    page_print(page, STYLE_PLAIN, "%s", package_title(results, package));
}

bool short_list_next(struct short_list *list)
{
    if (list->count++ == 0)
        list->start = list->page->line.length;
    if (list->shown == MOST_LISTED || list->page->line.length - list->start > LONG_LIST)
        return false;
    page_print(list->page, STYLE_PLAIN, "%s", list->shown++ ? ", " : "");
    return true;
}

void short_list_add(struct short_list *list, struct arena *arena, const char *name)
{
    if (!strings_contain(&list->names, name) && strings_add(arena, &list->names, name) && short_list_next(list))
        page_print(list->page, STYLE_PLAIN, "%s", name);
}

void short_list_end(const struct short_list *list)
{
    if (list->count > list->shown)
        page_print(list->page, STYLE_PLAIN, " and %zu more", list->count - list->shown);
}

void print_library(struct page *page, const struct record *record, size_t gpu)
{
    struct text owner = {0};
    phrase_owner(&owner, &record->library);
    page_label(page, "library:");
    page_print(page, STYLE_PLAIN, owner.length ? "%s (%s)" : "%s%s", record->path, text_str(&owner));
    text_free(&owner);
    page_end_line(page);
    if (record->verdicts && record->verdicts[gpu].cause && record->verdicts[gpu].object)
        print_line(page, "object:", record->verdicts[gpu].object);
}

static void print_verdict(struct page *page, const struct library_verdict *verdict, size_t missing, size_t all)
{
    page_label(page, "verdict:");
    page_print(page, STYLE_PLAIN, "%s", library_state_name(verdict->state));
    if (verdict->state == LIBRARY_MISSING && missing > 1)
        page_print(page, STYLE_PLAIN, ": %zu kernels cannot load", missing);
    else if (verdict->state != LIBRARY_MISSING && missing && all)
        page_print(page, STYLE_PLAIN, ": %zu of %zu kernels cannot load", missing, all);
    else if (verdict->state != LIBRARY_MISSING)
        page_print(page, STYLE_PLAIN,
                   verdict->main_missing ? ": most of its code cannot load" : ": some kernels cannot load");
    page_end_line(page);
}

static void print_all_kernels(struct page *page, const struct strings *kernels)
{
    for (size_t i = 0; i < kernels->count; i++) {
        struct arena arena = {0};
        const char *name = name_demangle(&arena, kernels->items[i]);
        print_line(page, i ? "" : "kernels:", name_without_return_type(name));
        arena_free(&arena);
    }
}

/* Instances of one template often shorten to the same text, which is then printed once. */
static void print_some_kernels(struct page *page, const struct named_kernels *missing)
{
    struct arena arena = {0};
    struct strings printed = {0};
    page_label(page, "kernels:");
    for (size_t i = 0; i < missing->names.count; i++) {
        struct text shown = {0};
        const char *name = name_demangle(&arena, missing->names.items[i]);
        name_shorten(&shown, name, SHORT_NAME_LIMIT);
        if (!strings_contain(&printed, text_str(&shown)) && strings_add(&arena, &printed, text_str(&shown)))
            page_print(page, STYLE_PLAIN, "%s%s", printed.count > 1 ? ", " : "", text_str(&shown));
        text_free(&shown);
    }
    if (missing->count > printed.count)
        page_print(page, STYLE_PLAIN, " and %zu more (--kernels lists them)", missing->count - printed.count);
    page_end_line(page);
    arena_free(&arena);
}

void print_kernels(struct page *page, const struct results *results, const struct named_kernels *missing)
{
    if (lists_kernels(results))
        print_all_kernels(page, &missing->names);
    else if (missing->names.count)
        print_some_kernels(page, missing);
}

void print_facts(struct page *page, const struct results *results, const struct record *record, size_t gpu,
                 gpu_set gpus)
{
    const struct library_verdict *verdict = &record->verdicts[gpu];
    struct arena arena = {0};
    struct named_kernels missing = kernels_missing(&arena, results, record, gpu);
    print_library(page, record, gpu);
    print_verdict(page, verdict, missing.count, kernels_in_all(record, gpu));
    print_kernels(page, results, &missing);
    arena_free(&arena);
    page_label(page, "needs:");
    print_gpus(page, results->hardware, gpus, true);
    page_end_line(page);
    page_label(page, "has:");
    print_images(page, &verdict->example);
    page_end_line(page);
    print_line(page, "cause:", cause_name(verdict->cause));
}

void print_fix(struct page *page, const struct strings *fix)
{
    for (size_t i = 0; i < fix->count; i++)
        page_step(page, i ? "" : "fix:", fix->items[i]);
}
