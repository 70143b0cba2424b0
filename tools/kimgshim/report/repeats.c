#include "kimgshim/report/repeats.h"

#include "kimgshim/report/decode.h"
#include "kimgshim/report/read.h"

#include <string.h>

/* As the shim writes it. A file that was laid out anew is read the slow way. */
static const char ending_start[] = ",\n  \"affected\": [";

/* False unless the bytes are that one key, its value and the closing brace. */
static bool decode_ending(struct arena *arena, const char *bytes, size_t size, struct ending *ending)
{
    char *object = arena_copy(arena, bytes, size, 1);
    if (!object)
        return false;
    object[0] = '{';
    json_t *json = json_loadb(object, size, JSON_REJECT_DUPLICATES, NULL);
    object[0] = ',';
    struct report report = {0};
    bool decoded = json_object_size(json) == 1 && json_object_set_new(json, "findings", json_array()) == 0 &&
                   !report_decode(arena, json, &report) && !arena->exhausted;
    json_decref(json);
    *ending = (struct ending){object, size, report.affected, report.affected_count};
    return decoded;
}

static const struct ending *find_ending(struct repeats *repeats, const char *bytes, size_t size)
{
    for (size_t i = 0; i < repeats->count; i++)
        if (repeats->endings[i].size == size && memcmp(repeats->endings[i].bytes, bytes, size) == 0)
            return &repeats->endings[i];
    if (repeats->count == ENDINGS_KEPT)
        return NULL;
    /* A damaged one takes a place too, which bounds the memory, but can never match. */
    struct ending *ending = &repeats->endings[repeats->count++];
    if (decode_ending(&repeats->arena, bytes, size, ending))
        return ending;
    ending->size = 0;
    return NULL;
}

static bool read_beginning(struct arena *arena, const char *bytes, size_t size, struct report *report)
{
    struct text closed = {0};
    text_add_bytes(&closed, bytes, size);
    text_add(&closed, "}");
    bool read = !closed.failed && !report_read_bytes(arena, closed.data, closed.length, report);
    text_free(&closed);
    return read;
}

const char *report_read_repeated(struct repeats *repeats, struct arena *arena, const char *bytes, size_t size,
                                 struct report *report)
{
    const char *split = memmem(bytes, size, ending_start, strlen(ending_start));
    const struct ending *ending = split ? find_ending(repeats, split, size - (size_t)(split - bytes)) : NULL;
    if (!ending || !read_beginning(arena, bytes, (size_t)(split - bytes), report))
        return report_read_bytes(arena, bytes, size, report);
    report->affected = ending->affected;
    report->affected_count = ending->affected_count;
    return NULL;
}
