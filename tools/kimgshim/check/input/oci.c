#include "kimgshim/check/input/oci.h"

#include "base/files.h"
#include "base/util.h"
#include "kimgshim/check/input/manifest.h"

#include <limits.h>

#define UNREAD_UNLISTED "it is a layer of no complete image"

enum {
    ALL_DOCUMENTS_LIMIT = 32 << 20,
    STACK_LIMIT = 1024, /* layers of one image; Docker allows 128 */
    SHA256_DIGITS = 64,
    CHANGES_PER_MEMBER = 16, /* applying a change costs the budget this much less than reading a member */
};

/* A member that a manifest may refer to: a JSON document, a layer, or a link to a layer. */
struct blob {
    const char *name, *document, *target;
    struct layer *layer;
    UT_hash_handle hh;
};

bool container_names_layer(const char *name)
{
    if (starts_with(name, "sha256:"))
        name += strlen("sha256:");
    if (starts_with(name, "blobs/sha256/") || starts_with(name, "blobs/sha512/"))
        return true;
    if (strcmp(file_name_of(name), "layer.tar") == 0)
        return true;
    return strspn(name, "0123456789abcdef") == SHA256_DIGITS &&
           (!name[SHA256_DIGITS] || starts_with(name + SHA256_DIGITS, ".tar"));
}

static struct blob *find_blob(const struct container *container, const char *name)
{
    struct blob *blob;
    HASH_FIND_STR(container->blobs, name, blob);
    /* skopeo's `dir:` names a blob by its digest alone, and adds an ending to the manifests that an index lists. */
    for (int manifest = 0; !blob && manifest < 2 && starts_with(name, "blobs/"); manifest++) {
        char bare[NAME_MAX];
        snprintf(bare, sizeof bare, manifest ? "%s.manifest.json" : "%s", file_name_of(name));
        HASH_FIND_STR(container->blobs, bare, blob);
    }
    return blob;
}

static struct blob *add_blob(struct container *container, const char *name)
{
    struct blob *blob = arena_alloc(&container->arena, 1, sizeof *blob);
    blob->name = arena_strdup(&container->arena, name);
    HASH_ADD_KEYPTR(hh, container->blobs, blob->name, strlen(blob->name), blob);
    return blob;
}

static bool is_document(const char *name, const struct source *source)
{
    bool at_top = !strchr(name, '/') && (ends_with(name, ".json") || starts_with(name, "sha256:"));
    struct head head;
    if ((!at_top && !container_names_layer(name)) || head_read(&head, source, 0) != FORMAT_OTHER)
        return false;
    size_t start = 0;
    while (start < head.size && is_in(head.bytes[start], " \t\r\n"))
        start++;
    return same_string(name, "manifest.json") || same_string(name, "index.json") ||
           (start < head.size && head.bytes[start] == '{');
}

bool container_add_document(struct container *container, const char *name, const struct source *source)
{
    if (!is_document(name, source))
        return false;
    struct blob *blob = add_blob(container, name);
    struct text text = {0};
    if (container->document_bytes < ALL_DOCUMENTS_LIMIT && source_read_all(source, DOCUMENT_LIMIT, &text)) {
        container->document_bytes += text.length;
        blob->document = arena_strdup(&container->arena, text_str(&text));
    }
    text_free(&text);
    return true;
}

void container_add_link(struct container *container, const char *name, const char *target)
{
    add_blob(container, name)->target = arena_strdup(&container->arena, target);
}

struct layer *container_add_layer(struct container *container, const char *name, struct contents *contents)
{
    struct layer layer = {.changes = {&container->arena, .is_layer = true}, .contents = contents};
    return add_blob(container, name)->layer = arena_copy(&container->arena, &layer, 1, sizeof layer);
}

static json_t *load_document(const void *container, const char *name)
{
    const struct blob *blob = find_blob(container, name);
    return blob && blob->document ? json_loads(blob->document, 0, NULL) : NULL;
}

static const struct blob *follow_blob(const struct container *container, const char *name)
{
    const struct blob *blob = find_blob(container, name);
    return blob && blob->target ? find_blob(container, blob->target) : blob;
}

static bool is_complete(const struct container *container, const struct container_image *image)
{
    for (size_t i = 0; i < image->layers.count; i++)
        if (!follow_blob(container, image->layers.items[i]))
            return false;
    return true;
}

/* An index also lists platforms that were not saved. They are dropped, if another platform was saved. */
static void drop_unsaved(const struct container *container, struct image_list *list)
{
    const char *saved = NULL;
    for (size_t i = 0; i < list->count && !saved; i++)
        if (is_complete(container, &list->images[i]))
            saved = list->images[i].platform;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct container_image *image = &list->images[i];
        if (!saved || !image->platform || same_string(image->platform, saved) || is_complete(container, image))
            list->images[kept++] = *image;
    }
    list->count = kept;
}

/* The label has as much as tells the image from the others: its platform, its tag, and its place in the list. */
static void label_tree(struct arena *arena, const struct image_list *list, size_t index, struct tree *tree)
{
    const struct container_image *image = &list->images[index];
    size_t same_platform = 0, same_name = 0;
    bool other_platforms = false;
    for (const struct container_image *other = list->images; other < list->images + list->count; other++) {
        other_platforms |= image->platform && other->platform && !same_string(other->platform, image->platform);
        if (same_string(other->platform, image->platform) || !other->platform || !image->platform) {
            same_platform++;
            same_name += same_string(other->name, image->name);
        }
    }
    tree->is_root = true;
    tree->platform = other_platforms ? arena_strdup(arena, image->platform) : NULL;
    if (list->count == 1)
        return;
    struct text label = {0};
    text_addf(&label, "[%s", tree->platform ? tree->platform : "");
    if (same_platform > 1)
        text_addf(&label, "%s%s", tree->platform ? "," : "", image->name ? image->name : "");
    if (same_platform > 1 && (!image->name || same_name > 1))
        text_addf(&label, "#%zu", index + 1);
    text_add(&label, "]");
    tree->label = text_to_arena(arena, &label);
}

/* Returns the image's file system, or NULL if nothing in it matters. */
static struct tree *apply_image(const struct container *container, struct reading *reading,
                                const struct strings *layers, struct contents *contents)
{
    struct arena *arena = reading->arena;
    if (layers->count > STACK_LIMIT) {
        contents_fail(arena, contents, "it has more layers than the limit of %d", STACK_LIMIT);
        return NULL;
    }
    const struct changes *stack[STACK_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < layers->count; i++) {
        const char *name = layers->items[i];
        const struct blob *blob = follow_blob(container, name);
        if (!blob) {
            contents_fail(arena, contents, "its manifest names the layer %s, which it does not hold", name);
        } else if (blob->layer && !blob->layer->readable) {
            contents_fail(arena, contents, "its layer %s is not a tar archive", name);
        } else if (blob->layer && budget_spend(&reading->budget, 0, blob->layer->changes.count / CHANGES_PER_MEMBER)) {
            blob->layer->listed = true;
            stack[count++] = &blob->layer->changes;
        }
    }
    return changes_apply(arena, stack, count);
}

/* Without any image, each layer is reported as the tarball that it is. */
static void finish_unlisted(struct arena *arena, const struct layer *layer, bool has_images)
{
    struct tree *tree = changes_apply(arena, (const struct changes *[]){&layer->changes}, 1);
    if (!has_images)
        contents_add_tree(layer->contents, tree);
    else if (tree_matters(tree))
        layer->contents->unread = UNREAD_UNLISTED;
}

void container_finish(struct container *container, struct reading *reading, struct contents *contents)
{
    struct image_list list = {.arena = &container->arena, .load = load_document, .context = container};
    if (container->blobs)
        manifests_read(&list);
    drop_unsaved(container, &list);
    for (size_t i = 0; i < list.count; i++) {
        struct tree *tree = apply_image(container, reading, &list.images[i].layers, contents);
        if (tree)
            label_tree(reading->arena, &list, i, tree);
        contents_add_tree(contents, tree);
    }
    bool has_layers = false;
    for (const struct blob *blob = container->blobs; blob; blob = blob->hh.next) {
        has_layers |= blob->layer && blob->layer->readable;
        if (blob->layer && !blob->layer->listed)
            finish_unlisted(reading->arena, blob->layer, list.count > 0);
    }
    bool has_manifest = find_blob(container, "manifest.json") || find_blob(container, "index.json");
    if (!list.count && has_manifest && has_layers)
        contents_fail(reading->arena, contents, "its manifest cannot be read, so the order of its layers is not known");
    else if (!list.count && list.has_index)
        contents->unread = "it holds none of the images that its index lists";
    HASH_CLEAR(hh, container->blobs);
    arena_free(&container->arena);
}
