#include "kimgshim/report/list_cache.h"

#include "kimgshim/common/read_report.h"
#include "output/json.h"

#include <string.h>

/* The keys with the indentation that the shim writes. They cannot match inside a string, which holds no line break. A
 * reformatted file does not match, and is parsed whole. */
static const char affected_key[] = "\n  \"affected\": [";
static const char kernels_key[] = "\n      \"kernels\": ";

/* The lists that were taken out of one report, in order. */
struct taken {
    const struct known_list *lists[LISTS_KEPT];
    size_t count;
};

static const char *after(const char *key, const char *start, const char *end)
{
    const char *found = start ? memmem(start, (size_t)(end - start), key, strlen(key)) : NULL;
    return found ? found + strlen(key) : NULL;
}

static bool holds_only_strings(const json_t *json)
{
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!json_is_string(json_array_get(json, i)))
            return false;
    return json_is_array(json);
}

static bool learn_list(struct arena *arena, const char *bytes, size_t size, struct known_list *list)
{
    json_error_t read;
    json_t *json = json_loadb(bytes, size, JSON_DISABLE_EOF_CHECK, &read);
    bool valid = holds_only_strings(json);
    if (valid)
        *list = (struct known_list){arena_copy(arena, bytes, (size_t)read.position, 1), (size_t)read.position, {0}};
    for (size_t i = 0; valid && i < json_array_size(json); i++)
        valid = strings_add(arena, &list->names, name_of_json(arena, json_array_get(json, i)));
    json_decref(json);
    return valid;
}

/* Returns the list that the bytes begin with; NULL if it is corrupt, or if the cache is full. */
static const struct known_list *find_list(struct list_cache *cache, const char *bytes, size_t size)
{
    struct known_list *list = cache->lists;
    for (; list < cache->lists + cache->count; list++)
        if (list->size <= size && memcmp(list->bytes, bytes, list->size) == 0)
            return list;
    if (cache->count == LISTS_KEPT || !learn_list(&cache->arena, bytes, size, list))
        return NULL;
    cache->count++;
    return list;
}

/* Copies the report to `rest` with empty lists of kernels. */
static bool take_lists(struct list_cache *cache, const char *bytes, size_t size, struct text *rest, struct taken *taken)
{
    const char *end = bytes + size;
    for (const char *at = after(affected_key, bytes, end); (at = after(kernels_key, at, end)); at = bytes) {
        const struct known_list *list = find_list(cache, at, (size_t)(end - at));
        if (!list || taken->count == LISTS_KEPT)
            return false;
        taken->lists[taken->count++] = list;
        text_add_bytes(rest, bytes, (size_t)(at - bytes));
        text_add(rest, "[]");
        bytes = at + list->size;
    }
    text_add_bytes(rest, bytes, (size_t)(end - bytes));
    return taken->count;
}

const char *report_read_cached(struct list_cache *cache, struct arena *arena, const char *bytes, size_t size,
                               struct report *report)
{
    struct text rest = {0};
    struct taken taken = {0};
    bool read = take_lists(cache, bytes, size, &rest, &taken) &&
                !report_read_bytes(arena, rest.data, rest.length, report) && report->affected_count == taken.count;
    text_free(&rest);
    if (!read)
        return report_read_bytes(arena, bytes, size, report);
    for (size_t i = 0; i < taken.count; i++)
        report->affected[i].kernels = taken.lists[i]->names;
    return NULL;
}
