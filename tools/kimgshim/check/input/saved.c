/* Each struct is an array of its fields, in the same order in the two halves of this file. */
#include "kimgshim/check/input/saved.h"

#include "output/json.h"

/* NOLINTBEGIN(misc-no-recursion): the depth of archives is limited, and jansson limits that of a document */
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

static json_t *json_of_code(const struct scanned *code)
{
    const struct summary *summary = &code->summary;
    json_t *groups = json_array();
    for (const struct module_group *group = summary->groups; group && group < summary->groups + summary->count; group++)
        groups =
            json_with_item(groups, json_pack("[ooIIb]", json_of_module(&group->module), json_of_name(group->object),
                                             (json_int_t)group->count, (json_int_t)group->bytes, group->has_kernels));
    return json_pack("[obooos?ib]", groups, summary->merged, json_of_name(summary->links.soname),
                     json_of_names(&summary->links.needed), json_of_name(summary->error), code->compiler.name,
                     code->compiler.toolkit, code->compiler.emits_ptx);
}

static json_t *json_of_contents(const struct contents *contents)
{
    json_t *trees = json_array();
    for (const struct tree *tree = contents->trees; tree; tree = tree->next) {
        json_t *entries = json_array();
        for (const struct tree_entry *entry = tree->entries; entry < tree->entries + tree->count; entry++)
            entries = json_with_item(entries, json_pack("[oIo]", json_of_name(entry->name), (json_int_t)entry->file,
                                                        json_of_contents(entry->contents)));
        trees = json_with_item(
            trees, json_pack("[os?s?bb]", entries, tree->label, tree->platform, tree->is_root, tree->is_debian));
    }
    return json_pack("[ooooIbbo]", json_of_code(&contents->code), json_of_name(contents->error),
                     json_of_name(contents->unread), json_of_name(contents->kept), (json_int_t)contents->size,
                     contents->installed, contents->tolerant, trees);
}

json_t *json_of_inputs(const struct inputs *inputs)
{
    json_t *entries = json_array();
    for (const struct top_entry *entry = inputs->entries; entry && entry < inputs->entries + inputs->count; entry++)
        entries = json_with_item(entries, json_pack("[oo]", json_of_name(*entry->name ? entry->name : entry->path),
                                                    json_of_contents(entry->contents)));
    return entries;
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

static struct scanned code_of(struct saved_fields fields)
{
    struct scanned code = {0};
    struct summary *summary = &code.summary;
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
    code.compiler.name = next_name(&fields, false);
    code.compiler.toolkit = next_number(&fields, UINT32_MAX);
    code.compiler.emits_ptx = next_number(&fields, 1);
    return code;
}

static struct contents contents_of(struct saved_fields fields)
{
    struct contents contents = {.code = code_of(next_array(&fields))};
    contents.error = next_name(&fields, false);
    contents.unread = next_name(&fields, false);
    contents.kept = next_name(&fields, false);
    contents.size = next_number(&fields, INT64_MAX);
    contents.installed = next_number(&fields, 1);
    contents.tolerant = next_number(&fields, 1);
    for (struct saved_fields trees = next_array(&fields); has_next(&trees);) {
        struct saved_fields own = next_array(&trees), entries = next_array(&own);
        struct tree tree = {.entries = room_for(&entries, sizeof *tree.entries)};
        while (has_next(&entries)) {
            struct saved_fields member = next_array(&entries);
            struct tree_entry *entry = &tree.entries[tree.count++];
            entry->name = next_name(&member, true);
            entry->file = next_number(&member, INT64_MAX);
            struct contents below = contents_of(next_array(&member));
            entry->contents = arena_copy(fields.arena, &below, 1, sizeof below);
        }
        tree.label = next_name(&own, false);
        tree.platform = next_name(&own, false);
        tree.is_root = next_number(&own, 1);
        tree.is_debian = next_number(&own, 1);
        contents_add_tree(&contents, arena_copy(fields.arena, &tree, 1, sizeof tree));
    }
    return contents;
}
/* NOLINTEND(misc-no-recursion) */

bool inputs_of_json(struct arena *arena, json_t *saved, struct inputs *inputs)
{
    bool damaged = !json_is_array(saved);
    for (struct saved_fields entries = {arena, &damaged, .array = saved}; has_next(&entries);) {
        struct saved_fields own = next_array(&entries);
        const char *path = next_name(&own, true);
        struct contents contents = contents_of(next_array(&own));
        if (path)
            inputs_add(arena, inputs, NULL, path, &contents);
    }
    return !damaged && !arena->exhausted;
}
