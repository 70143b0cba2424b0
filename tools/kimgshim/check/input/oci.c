#include "kimgshim/check/input/oci.h"

#include "base/files.h"
#include "base/util.h"
#include "kimgshim/check/input/file.h"

#include <jansson.h>
#include <stdlib.h>

/* From the OCI image specification's "Whiteouts". */
#define WHITEOUT ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"

enum change {
    HIDES_ALL,      /* a file, a link or a whiteout hides the path and all below it */
    HIDES_FILE,     /* a directory hides a file of the same name */
    HIDES_CONTENTS, /* an opaque directory hides all below it */
};

static void add_change(struct arena *arena, struct layer *layer, enum change change, const char *path, size_t length)
{
    uint64_t *changes = arena_grow(arena, layer->changes, layer->change_count, sizeof *changes);
    if (!changes)
        return;
    changes[layer->change_count++] = hash_path(change, path, length);
    layer->changes = changes;
}

static void add_link(struct arena *arena, struct layer *layer, const struct member *member)
{
    struct hard_link link = {arena_strdup(arena, member->input.member), arena_strdup(arena, member->target)};
    struct hard_link *links = arena_grow(arena, layer->links, layer->link_count, sizeof *links);
    if (!links || !link.path || !link.target)
        return;
    links[layer->link_count++] = link;
    layer->links = links;
}

bool layer_note(struct arena *arena, struct layer *layer, const struct member *member)
{
    const char *path = member->input.member, *name = file_name_of(path);
    int directory_length = (int)(name - path);
    if (strcmp(name, OPAQUE_WHITEOUT) == 0) {
        add_change(arena, layer, HIDES_CONTENTS, path, directory_length ? (size_t)directory_length - 1 : 0);
        return false;
    }
    if (starts_with(name, WHITEOUT)) {
        const char *deleted = arena_printf(arena, "%.*s%s", directory_length, path, name + strlen(WHITEOUT));
        if (deleted)
            add_change(arena, layer, HIDES_ALL, deleted, strlen(deleted));
        return false;
    }
    add_change(arena, layer, member->type == MEMBER_DIRECTORY ? HIDES_FILE : HIDES_ALL, path, strlen(path));
    if (member->type == MEMBER_HARD_LINK && !name_is_plain_data(path))
        add_link(arena, layer, member);
    return true;
}

void layer_end(struct layer *layer, size_t end_record, bool readable)
{
    layer->end_record = end_record;
    layer->readable = readable;
    if (layer->change_count)
        qsort(layer->changes, layer->change_count, sizeof *layer->changes, compare_hashes);
}

static bool has_change(const struct layer *layer, enum change change, const char *path, size_t length)
{
    uint64_t hash = hash_path(change, path, length);
    return layer->change_count && bsearch(&hash, layer->changes, layer->change_count, sizeof hash, compare_hashes);
}

bool layer_hides(const struct layer *layer, const char *path)
{
    if (has_change(layer, HIDES_CONTENTS, path, 0))
        return true;
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        if (has_change(layer, HIDES_ALL, path, (size_t)(slash - path)) ||
            has_change(layer, HIDES_CONTENTS, path, (size_t)(slash - path)))
            return true;
    return has_change(layer, HIDES_ALL, path, strlen(path)) || has_change(layer, HIDES_FILE, path, strlen(path));
}

enum {
    DOCUMENT_LIMIT = 4 << 20, /* the size of manifest that registries must accept */
    ALL_DOCUMENTS_LIMIT = 32 << 20,
    MANIFEST_LIMIT = 4096, /* indexes may list each other, even in a cycle */
    STACK_LIMIT = 1024,    /* layers of one image; Docker allows 128 */
    SHA256_DIGITS = 64,
};

/* A member that a manifest may refer to: a JSON document, a layer, or a link to a layer. */
struct blob {
    const char *name, *document, *target;
    struct layer *layer;
    UT_hash_handle hh;
};

/* The state while an image's manifests are applied. */
struct assembly {
    struct container *container;
    struct results *results;
    const struct input *input;
    size_t images;
};

bool container_names_layer(const char *name)
{
    if (starts_with(name, "sha256:"))
        name += strlen("sha256:");
    if (starts_with(name, "blobs/sha256/") || starts_with(name, "blobs/sha512/"))
        return true;
    if (strcmp(file_name_of(name), "layer.tar") == 0)
        return true;
    return strspn(name, "0123456789abcdef") == SHA256_DIGITS && starts_with(name + SHA256_DIGITS, ".tar");
}

static struct blob *find_blob(const struct container *container, const char *name)
{
    struct blob *blob;
    HASH_FIND_STR(container->blobs, name, blob);
    return blob;
}

static struct blob *add_blob(struct container *container, const char *name)
{
    struct blob *blob = arena_alloc(&container->arena, 1, sizeof *blob);
    if (!blob || !(blob->name = arena_strdup(&container->arena, name)))
        return NULL;
    HASH_ADD_KEYPTR(hh, container->blobs, blob->name, strlen(blob->name), blob);
    container->arena.exhausted |= !HASH_ADDED(blob);
    return HASH_ADDED(blob) ? blob : NULL;
}

static bool is_document(const struct input *input)
{
    if (strcmp(input->member, "manifest.json") == 0 || strcmp(input->member, "index.json") == 0)
        return true;
    char head[8] = {0};
    source_read_some(&input->source, 0, head, container_names_layer(input->member) ? sizeof head - 1 : 0);
    return head[strspn(head, " \t\r\n")] == '{';
}

bool container_note(struct container *container, const struct member *member)
{
    const struct input *input = &member->input;
    bool link = member->type == MEMBER_HARD_LINK || member->type == MEMBER_SYMBOLIC_LINK;
    if (link ? !container_names_layer(input->member) : member->type != MEMBER_FILE || !is_document(input))
        return false;
    struct blob *blob = add_blob(container, input->member);
    struct text text = {0};
    if (blob && link) {
        blob->target = arena_strdup(&container->arena, member->target);
    } else if (blob && container->document_bytes < ALL_DOCUMENTS_LIMIT &&
               source_read_all(&input->source, DOCUMENT_LIMIT, &text)) {
        container->document_bytes += text.length;
        blob->document = arena_strdup(&container->arena, text_str(&text));
    }
    container->arena.exhausted |= text.failed;
    text_free(&text);
    return true;
}

struct layer *container_add_layer(struct container *container, const char *name, size_t first_record)
{
    struct blob *blob = add_blob(container, name);
    if (!blob || !(blob->layer = arena_alloc(&container->arena, 1, sizeof *blob->layer)))
        return NULL;
    blob->layer->first_record = first_record;
    return blob->layer;
}

/* NULL if there is no such member, or it is not JSON. */
static json_t *load_document(const struct container *container, const char *name)
{
    const struct blob *blob = name ? find_blob(container, name) : NULL;
    return blob && blob->document ? json_loads(blob->document, 0, NULL) : NULL;
}

/* The member that holds what an OCI descriptor describes: "sha256:1a2b" lies in "blobs/sha256/1a2b". */
static const char *name_of_descriptor(struct arena *arena, const json_t *descriptor)
{
    const char *digest = json_string_value(json_object_get(descriptor, "digest"));
    const char *colon = digest ? strchr(digest, ':') : NULL;
    return colon ? arena_printf(arena, "blobs/%.*s/%s", (int)(colon - digest), digest, colon + 1) : NULL;
}

static bool is_visible(const struct layer *const *above, size_t count, const char *path)
{
    for (size_t i = 0; i < count; i++)
        if (layer_hides(above[i], path))
            return false;
    return true;
}

/* Returns a name under which the file still exists, its own or a hard link's; NULL if later layers hide them all. */
static const char *surviving_name(const struct layer *const *stack, size_t count, const char *path)
{
    if (is_visible(stack + 1, count - 1, path))
        return path;
    for (size_t i = 0; i < stack[0]->link_count; i++)
        if (strcmp(stack[0]->links[i].target, path) == 0 && is_visible(stack + 1, count - 1, stack[0]->links[i].path))
            return stack[0]->links[i].path;
    return NULL;
}

/* Restores the records of stack[0] that no later layer hides, under their paths in the image. */
static void restore_records(struct assembly *assembly, const struct layer *const *stack, size_t count)
{
    for (size_t i = stack[0]->first_record; i < stack[0]->end_record; i++) {
        struct record *record = &assembly->results->records[i];
        const char *name = record->superseded ? surviving_name(stack, count, record->member) : NULL;
        const char *path = name ? arena_printf(assembly->results->arena, "%s!/%s", assembly->input->path, name) : NULL;
        if (path) {
            record->superseded = false;
            record->path = path;
            record->member = path + strlen(path) - strlen(name);
        }
    }
}

static void hide_all(struct assembly *assembly)
{
    for (const struct blob *blob = assembly->container->blobs; blob; blob = blob->hh.next) {
        for (size_t i = blob->layer ? blob->layer->first_record : 0; blob->layer && i < blob->layer->end_record; i++) {
            struct record *record = &assembly->results->records[i];
            record->superseded = strcmp(record->member, blob->name) != 0; /* an error about the layer itself stays */
        }
    }
}

/* Returns the layer of this name, or NULL. Adds an error if the member is missing or is not a tar archive. */
static const struct layer *find_layer(struct assembly *assembly, const char *name)
{
    const struct blob *blob = name ? find_blob(assembly->container, name) : NULL;
    if (blob && blob->target)
        blob = find_blob(assembly->container, blob->target);
    if (!blob)
        results_add_error(assembly->results, assembly->input, "its manifest names the layer %s, which it does not hold",
                          name ? name : "(no name)");
    else if (blob->layer && !blob->layer->readable)
        results_add_error(assembly->results, assembly->input, "its layer %s is not a tar archive", name);
    return blob ? blob->layer : NULL; /* an attestation's "layers" are JSON */
}

/* `layers` holds Docker's member names or OCI's descriptors, lowest first. */
static void apply_image(struct assembly *assembly, const json_t *layers)
{
    if (!json_is_array(layers))
        return;
    if (assembly->images++ == 0)
        hide_all(assembly);
    if (json_array_size(layers) > STACK_LIMIT) {
        results_add_error(assembly->results, assembly->input, "it has more layers than the limit of %d", STACK_LIMIT);
        return;
    }
    const struct layer *stack[STACK_LIMIT];
    size_t count = 0, index;
    const json_t *item;
    struct arena scratch = {0};
    json_array_foreach (layers, index, item) {
        stack[count] =
            find_layer(assembly, json_is_string(item) ? json_string_value(item) : name_of_descriptor(&scratch, item));
        count += stack[count] != NULL;
    }
    for (size_t i = 0; i < count; i++)
        restore_records(assembly, stack + i, count - i);
    assembly->container->arena.exhausted |= scratch.exhausted;
    arena_free(&scratch);
}

static void apply_docker_manifest(struct assembly *assembly)
{
    json_t *images = load_document(assembly->container, "manifest.json");
    for (size_t i = 0; i < json_array_size(images) && i < MANIFEST_LIMIT; i++)
        apply_image(assembly, json_object_get(json_array_get(images, i), "Layers"));
    json_decref(images);
}

/* An index lists manifests and other indexes, also for platforms that were not saved. */
static void apply_oci_index(struct assembly *assembly)
{
    struct arena *arena = &assembly->container->arena;
    struct strings pending = {0};
    strings_add(arena, &pending, "index.json");
    for (size_t next = 0; next < pending.count; next++) {
        json_t *document = load_document(assembly->container, pending.items[next]);
        const json_t *listed = json_object_get(document, "manifests");
        for (size_t i = 0; i < json_array_size(listed) && pending.count < MANIFEST_LIMIT; i++) {
            const char *name = name_of_descriptor(arena, json_array_get(listed, i));
            if (name && !strings_contain(&pending, name))
                strings_add(arena, &pending, name);
        }
        apply_image(assembly, json_object_get(document, "layers"));
        json_decref(document);
    }
}

static bool has_layers(const struct container *container)
{
    for (const struct blob *blob = container->blobs; blob; blob = blob->hh.next)
        if (blob->layer)
            return true;
    return false;
}

void container_finish(struct container *container, struct results *results, const struct input *input)
{
    struct assembly assembly = {.container = container, .results = results, .input = input};
    if (container->blobs)
        apply_docker_manifest(&assembly);
    if (container->blobs && !assembly.images)
        apply_oci_index(&assembly);
    bool has_manifest = find_blob(container, "manifest.json") || find_blob(container, "index.json");
    if (!assembly.images && has_manifest && has_layers(container))
        results_add_error(results, input, "its manifest cannot be read, so the order of its layers is not known");
    results->arena->exhausted |= container->arena.exhausted;
    HASH_CLEAR(hh, container->blobs);
    arena_free(&container->arena);
}
