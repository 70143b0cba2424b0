/* Finds the conda or dpkg package that installed a file. */
#include "base/files.h"
#include "base/util.h"
#include "base/version.h"
#include "package/identify.h"
#include "package/metadata.h"

/* Whether a word of the package's name, such as the "cudnn" of nvidia_cudnn_cu12, is in the file's path. */
static bool resembles(const char *record, const char *file)
{
    enum {
        SHORTEST_WORD = 4
    };
    for (const char *word = record; *word;) {
        word += starts_with(word, "lib") ? strlen("lib") : 0;
        size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyz");
        if (length >= SHORTEST_WORD && !starts_with(word, "cuda") && memmem(file, strlen(file), word, length))
            return true;
        if (word[0] == '-' && word[1] >= '0' && word[1] <= '9')
            break;
        word += length ? length : *word != '\0';
    }
    return false;
}

void put_likely_records_first(struct strings *records, const char *file)
{
    for (size_t i = 0, likely = 0; i < records->count; i++) {
        const char *record = records->items[i];
        if (resembles(record, file)) {
            records->items[i] = records->items[likely];
            records->items[likely++] = record;
        }
    }
}

typedef enum presence record_search(const struct source *record, const char *file);

static const char *record_listing(struct arena *arena, const char *directory, struct strings records, const char *file,
                                  record_search *lists)
{
    put_likely_records_first(&records, file_name_of(file));
    for (size_t i = 0; i < records.count; i++) {
        struct source record;
        if (!source_open(path_in(arena, directory, records.items[i]), &record))
            continue;
        enum presence presence = lists(&record, file);
        source_close(&record);
        arena->exhausted |= presence == PRESENCE_UNKNOWN;
        if (presence == PRESENCE_YES)
            return records.items[i];
    }
    return NULL;
}

/* Reads an environment's CUDA release from the one small package that pins it. */
static unsigned cuda_of_environment(const struct strings *records)
{
    static const char *const pins[] = {"cuda-version-", "cudatoolkit-", "pytorch-cuda-"};
    for (size_t pin = 0; pin < COUNT_OF(pins); pin++)
        for (size_t i = 0; i < records->count; i++)
            if (starts_with(records->items[i], pins[pin]) && cuda_of_version(records->items[i] + strlen(pins[pin])))
                return cuda_of_version(records->items[i] + strlen(pins[pin]));
    return 0;
}

/* The version of the environment's PyTorch, if that is a build for CUDA. */
static const char *torch_of_environment(struct arena *arena, const struct strings *records)
{
    static const char name[] = "pytorch-";
    for (size_t i = 0; i < records->count; i++) {
        const char *version = starts_with(records->items[i], name) ? records->items[i] + strlen(name) : "";
        if (*version >= '0' && *version <= '9' && strstr(version, "cuda"))
            return arena_strndup(arena, version, strcspn(version, "-"));
    }
    return NULL;
}

bool owner_find_conda(struct arena *arena, const char *path, struct library *library)
{
    const char *prefix = parent_of(arena, path);
    while (prefix && !path_exists(path_in(arena, prefix, "conda-meta")))
        prefix = parent_of(arena, prefix);
    if (!prefix)
        return false;
    const char *directory = path_in(arena, prefix, "conda-meta");
    struct strings records = directory_list(arena, directory, "", ".json");

    /* The record is named NAME-VERSION-BUILD.json, and only the name may hold a dash. */
    char *name =
        arena_strdup(arena, record_listing(arena, directory, records, path + strlen(prefix) + 1, conda_record_lists));
    char *build = name ? strrchr(name, '-') : NULL;
    if (!build)
        return false;
    *build = '\0';
    char *version = strrchr(name, '-');
    if (!version)
        return false;
    *version++ = '\0';
    library->package = name;
    library->version = version;
    library->installer = INSTALLER_CONDA;
    library->environment = prefix;
    library->cuda = cuda_of_environment(&records);
    library->torch = torch_of_environment(arena, &records);
    return true;
}

bool owner_find_dpkg(struct arena *arena, const char *directory, const char *path, struct library *library)
{
    const char *lists = path_in(arena, directory, "info");
    struct strings records = directory_list(arena, lists, "", ".list");
    const char *record = record_listing(arena, lists, records, path, dpkg_record_lists);
    /* Where /lib is a link to /usr/lib, a package may still list the old name. */
    if (!record && (starts_with(path, "/usr/lib") || starts_with(path, "/usr/bin/")))
        record = record_listing(arena, lists, records, path + strlen("/usr"), dpkg_record_lists);
    if (!record)
        return false;
    size_t length = strchr(record, ':') ? strcspn(record, ":") : strlen(record) - strlen(".list");
    library->package = arena_strndup(arena, record, length);
    library->installer = INSTALLER_DPKG;
    struct source status;
    if (library->package && source_open(path_in(arena, directory, "status"), &status)) {
        library->version = dpkg_status_version(arena, &status, library->package);
        source_close(&status);
    }
    return true;
}
