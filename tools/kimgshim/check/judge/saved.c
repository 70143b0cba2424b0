/* Each struct is an array of its fields, in the same order in the two halves of this file. */
#include "kimgshim/check/judge/saved.h"

#include "base/util.h"
#include "output/json.h"

/* NOLINTNEXTLINE(misc-no-recursion): a part has no parts */
static json_t *json_of_module(const struct module *module)
{
    json_t *images = json_array(), *parts = json_array();
    for (const struct image *image = module->images; image && image < module->images + module->image_count; image++)
        images = json_with_item(images, json_pack("[iiiiiii]", image->kind, image->sm, image->suffix, image->version,
                                                  image->toolkit, image->compression, image->concatenated));
    for (size_t i = 0; i < module->part_count; i++)
        parts = json_with_item(parts, json_of_module(&module->parts[i]));
    return json_pack("[ioo]", module->format, images, parts);
}

static json_t *json_of_summary(const struct summary *summary)
{
    json_t *groups = json_array();
    for (const struct module_group *group = summary->groups; group && group < summary->groups + summary->count; group++)
        groups =
            json_with_item(groups, json_pack("[ooIIb]", json_of_module(&group->module), json_of_name(group->object),
                                             (json_int_t)group->count, (json_int_t)group->bytes, group->has_kernels));
    return json_pack("[obooo]", groups, summary->merged, json_of_name(summary->links.soname),
                     json_of_names(&summary->links.needed), json_of_name(summary->error));
}

/* Paths are saved without the directory that was read, which is usually a temporary one. */
json_t *json_of_records(const struct results *results)
{
    json_t *records = json_array();
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        const struct library *library = &record->library;
        /* clang-format off */
        records = json_with_item(records, json_pack("[ooboo s?ib oooob]",
            json_of_name(record->short_path), json_of_name(record->member), record->installed,
            json_of_name(record->error), json_of_summary(record->summary ? record->summary : &(struct summary){0}),
            record->compiler.name, record->compiler.toolkit, record->compiler.emits_ptx,
            json_of_name(record->package_root ? file_name_of(record->package_root) : NULL),
            json_of_name(library->package), json_of_name(library->version), json_of_name(library->source),
            library->built_locally));
        /* clang-format on */
    }
    return records;
}

/* Reads an array's fields in turn. One of the wrong type, or out of range, reads as zero and sets *damaged. */
struct saved_fields {
    struct arena *arena;
    bool *damaged;
    json_t *array;
    size_t next;
};

static bool has_next(const struct saved_fields *fields)
{
    return fields->next < json_array_size(fields->array) && !fields->arena->exhausted;
}

static struct saved_fields next_array(struct saved_fields *fields)
{
    json_t *array = json_array_get(fields->array, fields->next++);
    *fields->damaged |= !json_is_array(array);
    return (struct saved_fields){fields->arena, fields->damaged, .array = array};
}

static uint64_t next_number(struct saved_fields *fields, uint64_t most)
{
    const json_t *value = json_array_get(fields->array, fields->next++);
    uint64_t number = json_is_true(value) ? 1 : (uint64_t)json_integer_value(value);
    *fields->damaged |= !(json_is_integer(value) || json_is_boolean(value)) || number > most;
    return number > most ? 0 : number;
}

static const char *next_name(struct saved_fields *fields, bool required)
{
    const json_t *value = json_array_get(fields->array, fields->next++);
    *fields->damaged |= !json_is_string(value) && (required || !json_is_null(value));
    return json_is_string(value) ? name_of_json(fields->arena, value) : NULL;
}

/* Room for one item for each of the array's values. */
static void *room_for(const struct saved_fields *list, size_t size)
{
    return arena_alloc(list->arena, json_array_size(list->array), size);
}

/* NOLINTNEXTLINE(misc-no-recursion): jansson limits the depth of a document */
static struct module module_of(struct saved_fields fields)
{
    struct module module = {.format = next_number(&fields, MODULE_LTO)};
    struct saved_fields images = next_array(&fields), parts = next_array(&fields);
    for (module.images = room_for(&images, sizeof *module.images); has_next(&images);) {
        struct saved_fields own = next_array(&images);
        struct image *image = &module.images[module.image_count++];
        image->kind = next_number(&own, IMAGE_TILE);
        image->sm = next_number(&own, UINT32_MAX);
        image->suffix = (char)next_number(&own, 'f');
        image->version = next_number(&own, UINT32_MAX);
        image->toolkit = next_number(&own, UINT32_MAX);
        image->compression = next_number(&own, COMPRESSION_OTHER);
        image->concatenated = next_number(&own, 1);
    }
    for (module.parts = room_for(&parts, sizeof *module.parts); has_next(&parts);)
        module.parts[module.part_count++] = module_of(next_array(&parts));
    return module;
}

/* NULL if it has no kernels. */
static const struct summary *summary_of(struct saved_fields fields)
{
    struct summary *summary = &(struct summary){0};
    struct saved_fields groups = next_array(&fields);
    for (summary->groups = room_for(&groups, sizeof *summary->groups); has_next(&groups);) {
        struct saved_fields own = next_array(&groups);
        struct module_group *group = &summary->groups[summary->count++];
        group->module = module_of(next_array(&own));
        group->object = next_name(&own, false);
        group->count = next_number(&own, INT64_MAX);
        group->bytes = next_number(&own, INT64_MAX);
        group->has_kernels = next_number(&own, 1);
    }
    summary->merged = next_number(&fields, 1);
    summary->links.soname = next_name(&fields, false);
    for (struct saved_fields needed = next_array(&fields); has_next(&needed);)
        strings_add(fields.arena, &summary->links.needed, next_name(&needed, true));
    summary->error = next_name(&fields, false);
    return summary_has_kernels(summary) ? arena_copy(fields.arena, summary, 1, sizeof *summary) : NULL;
}

static struct record record_of(struct saved_fields fields)
{
    struct record record = {.path = next_name(&fields, true)};
    record.short_path = record.catalog_name = record.library.path = record.path;
    const char *member = next_name(&fields, false);
    if (member && record.path && ends_with(record.path, member))
        record.member = record.path + strlen(record.path) - strlen(member);
    record.installed = next_number(&fields, 1);
    record.error = next_name(&fields, false);
    record.summary = summary_of(next_array(&fields));
    record.compiler.name = next_name(&fields, false);
    record.compiler.toolkit = next_number(&fields, UINT32_MAX);
    record.compiler.emits_ptx = next_number(&fields, 1);
    record.package_root = next_name(&fields, false);
    record.library.package = next_name(&fields, false);
    record.library.version = next_name(&fields, false);
    record.library.source = next_name(&fields, false);
    record.library.built_locally = next_number(&fields, 1);
    *fields.damaged |= !record.error && !record.summary && !record.compiler.name;
    return record;
}

bool records_of_json(struct results *results, json_t *saved)
{
    bool damaged = !json_is_array(saved);
    struct saved_fields records = {results->arena, &damaged, .array = saved};
    for (results->records = room_for(&records, sizeof *results->records); has_next(&records);)
        results->records[results->record_count++] = record_of(next_array(&records));
    return !damaged && !results->arena->exhausted;
}
