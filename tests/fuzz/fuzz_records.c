/* The records of pip, conda and dpkg. The input is the name to look for, a newline, and the record. */
#include "support/fuzz.h"

#include "package/metadata.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    char *name = take_line(&data, &size), *text = string_of(data, size);
    struct source record = source_of_bytes(data, size);
    uint64_t file_size;
    struct direct_url url;
    REQUIRE(wheel_record_lists(&record, name, &file_size) != PRESENCE_UNKNOWN);
    REQUIRE(conda_record_lists(&record, name) != PRESENCE_UNKNOWN);
    REQUIRE(dpkg_record_lists(&record, name) != PRESENCE_UNKNOWN);
    dpkg_status_version(&arena, &record, name);
    direct_url_read(&arena, (const char *)data, size, &url);
    python_assignment(&arena, text, name);
    free(name);
    free(text);
    arena_free(&arena);
    return 0;
}
