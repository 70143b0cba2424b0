#include "kimgshim/check/input/image_directory.h"

#include "base/files.h"
#include "base/util.h"
#include "kimgshim/check/input/archive.h"
#include "kimgshim/check/input/file.h"
#include "kimgshim/check/input/manifest.h"

#include <sys/stat.h>

struct image_directory {
    struct reading *reading;
    bool tolerant;
    const char *path;
    struct container container;
    struct arena *visited_arena;
    struct inode_set *visited;
};

bool name_marks_image(const char *name)
{
    return same_string(name, "oci-layout") || same_string(name, "manifest.json");
}

/* Many other programs have a manifest.json too, so its content decides. */
static bool is_image(struct arena *arena, const char *directory)
{
    if (path_exists(path_in(arena, directory, "oci-layout")))
        return true;
    const char *text = read_small_file(arena, path_in(arena, directory, "manifest.json"), DOCUMENT_LIMIT, NULL);
    json_t *document = text ? json_loads(text, 0, NULL) : NULL;
    bool marks = manifest_marks_image(document);
    json_decref(document);
    return marks;
}

/* A file that cannot be opened is left to the walk, which reports it. */
static void take_file(struct image_directory *image, const char *name)
{
    struct input input = {.path = path_in(&image->container.arena, image->path, name)};
    if (!source_open(input.path, &input.source))
        return;
    struct stat status;
    if (!container_add_document(&image->container, name, &input.source) && container_names_layer(name)) {
        struct reading *reading = image->reading;
        struct top_entry *entry = inputs_add(reading->arena, reading->inputs, reading->argument, input.path,
                                             &(struct contents){.tolerant = image->tolerant});
        reading->budget.size += input.source.size;
        read_layer(reading, &image->container, name, &input, entry->contents);
        if (fstat(input.source.fd, &status) == 0)
            inode_set_add(image->visited_arena, image->visited, &status);
    }
    source_close(&input.source);
}

static void take_files(struct image_directory *image)
{
    static const char *const stores[] = {"blobs/sha256", "blobs/sha512"};
    struct arena *arena = &image->container.arena;
    struct strings names = directory_list(arena, image->path, "", "");
    for (size_t i = 0; i < names.count; i++) {
        if (same_string(names.items[i], ".") || same_string(names.items[i], ".."))
            continue;
        take_file(image, names.items[i]);
        take_file(image, path_in(arena, names.items[i], "layer.tar"));
    }
    for (size_t i = 0; i < COUNT_OF(stores); i++) {
        names = directory_list(arena, path_in(arena, image->path, stores[i]), "", "");
        for (size_t k = 0; k < names.count; k++)
            take_file(image, path_in(arena, stores[i], names.items[k]));
    }
}

void read_image_directory(struct reading *reading, const char *directory, bool named, struct arena *arena,
                          struct inode_set *visited)
{
    size_t length = strlen(directory);
    while (length > 1 && directory[length - 1] == '/')
        length--;
    struct arena scratch = {0};
    struct image_directory image = {.reading = reading,
                                    .tolerant = !named,
                                    .path = arena_strndup(&scratch, directory, length),
                                    .visited_arena = arena,
                                    .visited = visited};
    if (is_image(&scratch, image.path)) {
        struct contents contents = {.tolerant = !named};
        reading->budget = (struct input_budget){0};
        take_files(&image);
        container_finish(&image.container, reading, &contents);
        refuse_if_over_budget(reading, &contents);
        reading_add(reading, image.path, &contents);
    }
    arena_free(&scratch);
}
