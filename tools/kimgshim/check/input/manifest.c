#include "kimgshim/check/input/manifest.h"

#include "base/util.h"

#include <ctype.h>

enum {
    MANIFEST_LIMIT = 4096, /* indexes may list each other, even in a cycle */
    LABEL_LIMIT = 200,
};

/* NULL if the key is absent, is not a string, or is empty. */
static const char *string_in(const json_t *object, const char *key)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value && *value ? value : NULL;
}

/* A label becomes part of a path, so it must not hold the signs that separate a path's parts. */
static const char *clean_label(struct arena *arena, const char *text)
{
    char *label = text ? arena_strndup(arena, text, strnlen(text, LABEL_LIMIT)) : NULL;
    for (char *at = label; at && *at; at++)
        if (!(isascii(*at) && isalnum(*at)) && !is_in(*at, "._-:/@+"))
            *at = '_';
    return label;
}

/* A descriptor's platform and an image's configuration use the same keys. "v8" is the default variant of arm64. */
static const char *platform_in(struct arena *arena, const json_t *object)
{
    const char *os = string_in(object, "os"), *cpu = string_in(object, "architecture");
    const char *variant = string_in(object, "variant");
    if (!cpu)
        return NULL;
    if (same_string(cpu, "arm64") && same_string(variant, "v8"))
        variant = NULL;
    return clean_label(
        arena, arena_printf(arena, "%s/%s%s%s", os ? os : "linux", cpu, variant ? "/" : "", variant ? variant : ""));
}

/* The member that holds what an OCI descriptor describes: "sha256:1a2b" lies in "blobs/sha256/1a2b". */
static const char *member_of(struct arena *arena, const json_t *descriptor)
{
    const char *digest = string_in(descriptor, "digest");
    const char *colon = digest ? strchr(digest, ':') : NULL;
    return colon ? arena_printf(arena, "blobs/%.*s/%s", (int)(colon - digest), digest, colon + 1) : NULL;
}

static bool same_image(const struct container_image *a, const struct container_image *b)
{
    if (!same_string(a->platform, b->platform) || a->layers.count != b->layers.count)
        return false;
    for (size_t i = 0; i < a->layers.count; i++)
        if (!same_string(a->layers.items[i], b->layers.items[i]))
            return false;
    return true;
}

/* An artifact, such as a signature or a model, lists blobs that are not parts of a file system. */
static bool is_file_system_layer(const json_t *descriptor)
{
    const char *type = string_in(descriptor, "mediaType");
    return !type || strstr(type, "tar");
}

/* `layers` holds Docker's member names or OCI's descriptors. */
static void add_image(struct image_list *list, struct container_image image, const json_t *layers, const char *config)
{
    if (!json_is_array(layers))
        return;
    if (!image.platform && config) {
        json_t *document = list->load(list->context, config);
        image.platform = platform_in(list->arena, document);
        json_decref(document);
    }
    if (same_string(image.platform, "unknown/unknown")) /* BuildKit gives this platform to attestations */
        return;
    size_t index;
    const json_t *layer;
    json_array_foreach (layers, index, layer) {
        const char *name = json_is_string(layer) ? json_string_value(layer) : member_of(list->arena, layer);
        if (is_file_system_layer(layer))
            strings_add(list->arena, &image.layers, name ? name : "(no name)");
    }
    if (json_array_size(layers) && !image.layers.count)
        return;
    for (size_t i = 0; i < list->count; i++)
        if (same_image(&list->images[i], &image))
            return;
    ARENA_APPEND(list->arena, list->images, list->count, image);
}

/* The documents to read, each with what the indexes above it say about it. */
struct pending {
    struct strings members;
    struct container_image *facts;
};

static void add_pending(struct arena *arena, struct pending *pending, const char *member, struct container_image facts)
{
    size_t count = pending->members.count;
    if (!member || count == MANIFEST_LIMIT || strings_contain(&pending->members, member))
        return;
    ARENA_APPEND(arena, pending->facts, count, facts);
    strings_add(arena, &pending->members, member);
}

static void add_descriptor(struct arena *arena, struct pending *pending, const json_t *descriptor, const char *name)
{
    const json_t *annotations = json_object_get(descriptor, "annotations");
    if (same_string(string_in(annotations, "vnd.docker.reference.type"), "attestation-manifest"))
        return;
    if (!name)
        name = clean_label(arena, string_in(annotations, "io.containerd.image.name"));
    if (!name)
        name = clean_label(arena, string_in(annotations, "org.opencontainers.image.ref.name"));
    struct container_image facts = {.platform = platform_in(arena, json_object_get(descriptor, "platform")),
                                    .name = name};
    add_pending(arena, pending, member_of(arena, descriptor), facts);
}

static void read_index(struct image_list *list, const char *first)
{
    struct pending pending = {0};
    add_pending(list->arena, &pending, first, (struct container_image){0});
    for (size_t next = 0; next < pending.members.count; next++) {
        const struct container_image facts = pending.facts[next];
        json_t *document = list->load(list->context, pending.members.items[next]);
        const json_t *listed = json_object_get(document, "manifests");
        for (size_t i = 0; i < json_array_size(listed) && i < MANIFEST_LIMIT; i++)
            add_descriptor(list->arena, &pending, json_array_get(listed, i), facts.name);
        if (next > 0 || manifest_marks_image(document))
            add_image(list, facts, json_object_get(document, "layers"),
                      member_of(list->arena, json_object_get(document, "config")));
        json_decref(document);
    }
    list->has_index |= pending.members.count > 1;
}

bool manifest_marks_image(const json_t *document)
{
    bool has_list = json_object_get(document, "layers") || json_object_get(document, "manifests");
    return json_is_array(json_object_get(json_array_get(document, 0), "Layers")) ||
           (has_list && json_integer_value(json_object_get(document, "schemaVersion")) == 2);
}

static void read_docker_manifest(struct image_list *list)
{
    json_t *images = list->load(list->context, "manifest.json");
    for (size_t i = 0; i < json_array_size(images) && i < MANIFEST_LIMIT; i++) {
        const json_t *image = json_array_get(images, i);
        const char *tag = json_string_value(json_array_get(json_object_get(image, "RepoTags"), 0));
        add_image(list, (struct container_image){.name = clean_label(list->arena, tag)},
                  json_object_get(image, "Layers"), string_in(image, "Config"));
    }
    json_decref(images);
}

/* The index comes first, because containerd writes every platform into it but only one into manifest.json. */
void manifests_read(struct image_list *list)
{
    read_index(list, "index.json");
    if (!list->count)
        read_docker_manifest(list);
    if (!list->count)
        read_index(list, "manifest.json");
}
