#include "kimgshim/check/siblings.h"

#include "advice/context.h"
#include "base/text.h"
#include "base/util.h"
#include "base/version.h"

#include <ctype.h>
#include <strings.h>

struct sibling_group {
    const struct record **best; /* one for each GPU */
    UT_hash_handle hh;
};

/* A word of a path that tells one build from another. */
struct variant {
    size_t length; /* 0 if there is none */
    unsigned sm;   /* the architecture that it names, or 0 */
};

/* Reads a word such as "cuda_v12", "cuda-12.4" or "sm90a". A bare number counts if it is the file's one architecture.
 */
static struct variant read_variant(const char *text, unsigned lone_sm)
{
    static const struct {
        const char *prefix;
        bool names_sm;
    } forms[] = {{"cuda_v", false}, {"cuda_", false}, {"cuda-", false},   {"cuda", false}, {"cu", false},
                 {"sm_", true},     {"sm", true},     {"compute_", true}, {"", true}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        size_t length = strlen(forms[i].prefix);
        unsigned number = 0;
        const char *end =
            strncasecmp(text, forms[i].prefix, length) == 0 ? parse_number(text + length, 3, &number) : NULL;
        if (!end || number < 10 || (length == 0 && number != lone_sm))
            continue;
        if (forms[i].names_sm)
            end += is_in(*end, "af");
        else if (is_in(*end, "._") && isdigit((unsigned char)end[1]))
            end += 2;
        if (!isalnum((unsigned char)*end))
            return (struct variant){(size_t)(end - text), forms[i].names_sm ? number : 0};
    }
    return (struct variant){0};
}

/* Outside a package, directories such as build_cu118 or cuda-12.4 are separate builds or installs. Only a directory
 * that is named by the word alone, such as cuda_v12, holds a sibling. */
static bool may_be_variant(const struct record *record, const char *word, size_t length)
{
    bool in_file_name = !strchr(word, '/'),
         whole_name = (word == record->path || word[-1] == '/') && word[length] == '/';
    return record->library.package || in_file_name || (whole_name && !starts_with(word, "cuda-"));
}

/* Writes what siblings have in common, and returns whether the path has a variant's word. Only the part of the path
 * inside the archive or the given directory is searched. */
static bool write_key(struct text *key, struct record *record)
{
    const char *start = record->member ? record->member : record->path + record->root_length;
    const char *version = strstr(file_name_of(record->path), ".so.");
    unsigned lone_sm = module_lone_sm(&record->images);
    bool found = false;
    if (record->library.package)
        text_addf(key, "%s\n%s\n", record->package_root, record->library.package);
    text_add_bytes(key, record->path, (size_t)(start - record->path));
    for (const char *at = start; *at && at != version;) {
        struct variant variant = {0};
        if (at == start || !isalnum((unsigned char)at[-1]))
            variant = read_variant(at, lone_sm);
        bool counts = variant.length && may_be_variant(record, at, variant.length);
        found |= counts;
        if (counts && variant.sm)
            record->named_for_sm = variant.sm;
        text_add_bytes(key, counts ? "*" : at, 1);
        at += counts ? variant.length : 1;
    }
    text_add(key, version ? ".so" : "");
    return found;
}

static struct sibling_group *group_of(struct results *results, struct sibling_group **groups, const char *key)
{
    struct sibling_group *group;
    HASH_FIND_STR(*groups, key, group);
    if (group)
        return group;
    group = arena_alloc(results->arena, 1, sizeof *group);
    key = arena_strdup(results->arena, key);
    if (!group || !key ||
        !(group->best = arena_alloc(results->arena, results->options->machine.device_count, sizeof(struct record *))))
        return NULL;
    HASH_ADD_KEYPTR(hh, *groups, key, strlen(key), group);
    results->arena->exhausted |= !HASH_ADDED(group);
    return group;
}

static bool loads(const struct record *record, size_t gpu)
{
    return !record->gpu_results[gpu].has_fault && record->gpu_results[gpu].state != LIBRARY_UNKNOWN;
}

/* Machine code is preferred to PTX, and then the older driver. */
static bool serves_better(const struct gpu_result *result, const struct gpu_result *other)
{
    if ((result->state == LIBRARY_JIT) != (other->state == LIBRARY_JIT))
        return other->state == LIBRARY_JIT;
    return result->oldest_driver < other->oldest_driver;
}

void siblings_find(struct results *results)
{
    /* A process has already chosen among the siblings. */
    if (results->options->pid)
        return;
    struct sibling_group *groups = NULL;
    struct text key = {0};
    for (struct record *record = results->records; record && record < results->records + results->record_count;
         record++) {
        text_truncate(&key, 0);
        if (!record->gpu_results || record->named || !write_key(&key, record) || key.failed)
            continue;
        record->siblings = group_of(results, &groups, text_str(&key));
        for (size_t gpu = 0; record->siblings && gpu < results->options->machine.device_count; gpu++) {
            const struct record **best = &record->siblings->best[gpu];
            if (loads(record, gpu) && (!*best || serves_better(&record->gpu_results[gpu], &(*best)->gpu_results[gpu])))
                *best = record;
        }
    }
    results->arena->exhausted |= key.failed;
    text_free(&key);
    HASH_CLEAR(hh, groups);
}

const struct record *siblings_best(const struct record *record, size_t gpu)
{
    return record->siblings ? record->siblings->best[gpu] : loads(record, gpu) ? record : NULL;
}
