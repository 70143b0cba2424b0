#include "kimgshim/check/input/oci.h"

#include "base/files.h"
#include "base/util.h"
#include "kimgshim/check/input/manifest.h"

#define UNREAD_UNLISTED "it is a layer of no complete image"

enum {
    DOCUMENT_LIMIT = 4 << 20, /* the size of manifest that registries must accept */
    ALL_DOCUMENTS_LIMIT = 32 << 20,
    STACK_LIMIT = 1024, /* layers of one image; Docker allows 128 */
    SHA256_DIGITS = 64,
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
    if (blob && container->document_bytes < ALL_DOCUMENTS_LIMIT && source_read_all(source, DOCUMENT_LIMIT, &text)) {
        container->document_bytes += text.length;
        blob->document = arena_strdup(&container->arena, text_str(&text));
    }
    container->arena.exhausted |= text.failed;
    text_free(&text);
    return true;
}

void container_add_link(struct container *container, const char *name, const char *target)
{
    struct blob *blob = add_blob(container, name);
    if (blob)
        blob->target = arena_strdup(&container->arena, target);
}

struct layer *container_add_layer(struct container *container, const char *name, const struct input *input)
{
    const char *path = arena_strdup(&container->arena, input->path);
    struct blob *blob = path ? add_blob(container, name) : NULL;
    if (!blob || !(blob->layer = arena_alloc(&container->arena, 1, sizeof *blob->layer)))
        return NULL;
    blob->layer->input = (struct input){.path = path, .member = input->member ? blob->name : NULL};
    return blob->layer;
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

/* The path names as much as tells the image from the others: its platform, its tag, and its place in the list. */
static struct view view_of(struct arena *arena, const struct image_list *list, size_t index, const char *archive)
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
    struct view view = {.path = archive, .platform = other_platforms ? arena_strdup(arena, image->platform) : NULL};
    if (list->count == 1)
        return view;
    struct text path = {0};
    text_addf(&path, "%s[%s", archive, view.platform ? view.platform : "");
    if (same_platform > 1)
        text_addf(&path, "%s%s", view.platform ? "," : "", image->name ? image->name : "");
    if (same_platform > 1 && (!image->name || same_name > 1))
        text_addf(&path, "#%zu", index + 1);
    text_add(&path, "]");
    view.path = text_to_arena(arena, &path);
    return view;
}

/* `above` is a list of layers that ends with NULL. */
static bool is_hidden(const void *above, const char *name)
{
    for (const struct layer *const *layer = above; *layer; layer++)
        if (layer_hides(*layer, name))
            return true;
    return false;
}

static void apply_image(const struct container *container, struct results *results, const struct input *input,
                        const struct strings *layers, struct view view)
{
    if (layers->count > STACK_LIMIT) {
        results_add_error(results, input, "it has more layers than the limit of %d", STACK_LIMIT);
        return;
    }
    struct layer *stack[STACK_LIMIT + 1];
    size_t count = 0;
    for (size_t i = 0; i < layers->count; i++) {
        const char *name = layers->items[i];
        const struct blob *blob = follow_blob(container, name);
        if (!blob)
            results_add_error(results, input, "its manifest names the layer %s, which it does not hold", name);
        else if (blob->layer && !blob->layer->readable)
            results_add_error(results, input, "its layer %s is not a tar archive", name);
        else if (blob->layer)
            stack[count++] = blob->layer;
    }
    stack[count] = NULL;
    view.hides = is_hidden;
    for (size_t i = 0; i < count && view.path; i++) {
        view.context = stack + i + 1;
        stack[i]->listed = true;
        members_copy(&stack[i]->members, results, &view);
    }
}

/* Without any image, each layer is reported as the tarball that it is. */
static void finish_layer(struct layer *layer, struct results *results, bool has_images)
{
    if (!has_images)
        members_settle(&layer->members, results, layer->input.path);
    else if (members_supersede(&layer->members, results) && !layer->listed)
        results_add_unread(results, &layer->input, UNREAD_UNLISTED);
    members_free(&layer->members, results);
}

void container_finish(struct container *container, struct results *results, const struct input *input)
{
    struct image_list list = {.arena = &container->arena, .load = load_document, .context = container};
    if (container->blobs)
        manifests_read(&list);
    drop_unsaved(container, &list);
    for (size_t i = 0; i < list.count; i++)
        apply_image(container, results, input, &list.images[i].layers, view_of(results->arena, &list, i, input->path));
    bool has_layers = false;
    for (const struct blob *blob = container->blobs; blob; blob = blob->hh.next) {
        has_layers |= blob->layer && blob->layer->readable;
        if (blob->layer)
            finish_layer(blob->layer, results, list.count > 0);
    }
    bool has_manifest = find_blob(container, "manifest.json") || find_blob(container, "index.json");
    if (!list.count && has_manifest && has_layers)
        results_add_error(results, input, "its manifest cannot be read, so the order of its layers is not known");
    else if (!list.count && list.has_index)
        results_add_unread(results, input, "it holds none of the images that its index lists");
    results->arena->exhausted |= container->arena.exhausted;
    HASH_CLEAR(hh, container->blobs);
    arena_free(&container->arena);
}
