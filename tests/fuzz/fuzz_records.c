/* The records of pip, conda and dpkg. The input is the name to look for, a newline, and the record. */
#include "support/fuzz.h"

#include "package/metadata.h"

#include <string.h>

static bool check_entry(void *record_size, const char *entry, uint64_t size)
{
    (void)size;
    REQUIRE(*entry && strlen(entry) <= *(size_t *)record_size);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    char *name = take_line(&data, &size), *text = string_of(data, size);
    struct source record = source_of_bytes(data, size);
    struct direct_url url;
    for (enum list_format format = LIST_LINES; format <= LIST_CONDA; format++)
        REQUIRE(list_read(&record, format, check_entry, &size) &&
                list_search(&record, format, name, check_entry, &size));
    line_value(&arena, text, *name ? name : "Package: ");
    json_member(&arena, text, name);
    direct_url_read(&arena, (const char *)data, size, &url);
    python_assignment(&arena, text, name);
    free(name);
    free(text);
    arena_free(&arena);
    return 0;
}
