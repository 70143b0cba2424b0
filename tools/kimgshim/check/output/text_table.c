/* Prints a table of packages, or of environments, against GPUs. */
#include "base/util.h"
#include "kimgshim/check/output/text.h"

enum {
    MOST_ROWS = 30,
    MOST_ALIKE = 3, /* more packages than this, with the same cells, share a row */
};

static void print_status(struct page *page, const struct results *results, size_t gpu, enum reason reason)
{
    enum package_status status = status_of(reason);
    enum style style = status == STATUS_OK                         ? STYLE_GOOD
                       : status == STATUS_FAILS || results->strict ? STYLE_BAD
                                                                   : STYLE_NOTABLE;
    print_cell(page, style, results->hardware, gpu, reason == REASON_PLATFORM ? "-" : status_name(status));
}

/* A GPU that its driver does not support is one fact, and no reason to list a package. */
static bool has_status(const struct results *results, const struct checked_package *package, enum package_status least)
{
    for (size_t gpu = 0; gpu < results->hardware->machine.device_count; gpu++)
        if (package->verdicts[gpu].reason != REASON_DRIVER && status_of(package->verdicts[gpu].reason) >= least)
            return true;
    return false;
}

static bool have_same_cells(const struct results *results, const struct checked_package *a,
                            const struct checked_package *b)
{
    for (size_t gpu = 0; gpu < results->hardware->machine.device_count; gpu++)
        if (status_of(a->verdicts[gpu].reason) != status_of(b->verdicts[gpu].reason) ||
            (a->verdicts[gpu].reason == REASON_PLATFORM) != (b->verdicts[gpu].reason == REASON_PLATFORM))
            return false;
    return true;
}

/* Prints the package's row, with the later packages that share it, and marks those as `shown`. */
static void print_package_row(struct page *page, const struct results *results, size_t first, bool *shown)
{
    const struct checked_package *packages = results->packages;
    struct short_list list = {.page = page};
    size_t alike = 0;
    for (size_t gpu = 0; gpu < results->hardware->machine.device_count; gpu++)
        print_status(page, results, gpu, packages[first].verdicts[gpu].reason);
    for (size_t i = first; i < results->package_count; i++)
        alike += have_same_cells(results, &packages[first], &packages[i]);
    for (size_t i = first; i < (alike > MOST_ALIKE ? results->package_count : first + 1); i++) {
        bool shares = have_same_cells(results, &packages[first], &packages[i]);
        shown[i] |= shares;
        if (shares && short_list_next(&list))
            print_package_name(page, results, &packages[i]);
    }
    short_list_end(&list);
    page_end_line(page);
}

static void print_package_table(struct page *page, const struct results *results)
{
    size_t listed = 0, left = 0, rows = 0;
    for (size_t i = 0; i < results->package_count; i++)
        listed += has_status(results, &results->packages[i], STATUS_LIMITED);
    if (listed * results->hardware->machine.device_count < 2)
        return;
    bool *shown = arena_alloc(results->arena, results->package_count, sizeof *shown);
    print_table_head(page, results->hardware, "package");
    for (size_t i = 0; i < results->package_count; i++) {
        if (shown[i] || !has_status(results, &results->packages[i], STATUS_LIMITED))
            continue;
        if (rows++ < MOST_ROWS)
            print_package_row(page, results, i, shown);
        else
            left++;
    }
    if (left) {
        page_print(page, STYLE_PLAIN, "and %zu more (--json lists them)", left);
        page_end_line(page);
    }
    page_end_line(page);
}

static void print_environment_row(struct page *page, const struct results *results, const char *environment)
{
    struct short_list list = {.page = page};
    for (size_t gpu = 0; gpu < results->hardware->machine.device_count; gpu++)
        print_status(page, results, gpu, environment_reason(results, environment, gpu));
    page_print(page, STYLE_PLAIN, "%s", environment);
    for (size_t i = 0; i < results->package_count; i++) {
        const struct checked_package *package = &results->packages[i];
        if (!same_string(package->records[0]->environment, environment) ||
            !has_status(results, package, STATUS_UNKNOWN))
            continue;
        page_print(page, STYLE_PLAIN, "%s", list.count ? "" : ": ");
        short_list_add(&list, results->arena,
                       package->library->package ? package->library->package : file_name_of(package->records[0]->path));
    }
    short_list_end(&list);
    page_end_line(page);
}

void print_table(struct page *page, const struct results *results)
{
    if (results->environments.count < 2) {
        print_package_table(page, results);
        return;
    }
    print_table_head(page, results->hardware, "environment");
    for (size_t i = 0; i < results->environments.count; i++)
        print_environment_row(page, results, results->environments.items[i]);
    page_end_line(page);
}
