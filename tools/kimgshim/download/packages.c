#include "kimgshim/download/packages.h"

#include "base/util.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/requirement.h"
#include "package/tree.h"

#include <archive.h>
#include <archive_entry.h>
#include <fnmatch.h>
#include <strings.h>

/* The headers end at the first empty line, and the description follows. `metadata` may be NULL. */
static struct strings requirements_in(struct arena *arena, const char *metadata)
{
    static const char header[] = "Requires-Dist:";
    struct strings requirements = {0};
    for (const char *line = metadata; line && *line && !is_in(*line, "\r\n");) {
        if (strncasecmp(line, header, strlen(header)) == 0) {
            const char *value = line + strlen(header);
            xstrings_add(arena, &requirements, arena_strndup(arena, value, strcspn(value, "\r\n")), NULL);
        }
        line = strchr(line, '\n');
        line = line ? line + 1 : NULL;
    }
    return requirements;
}

static const char *metadata_in_wheel(struct arena *arena, const char *path)
{
    char *metadata = arena_alloc(arena, SMALL_RECORD_LIMIT + 1, 1);
    struct archive *archive = archive_read_new();
    struct archive_entry *entry;
    bool readable = archive && archive_read_support_format_zip_seekable(archive) == ARCHIVE_OK &&
                    archive_read_open_filename(archive, path, SMALL_RECORD_LIMIT) == ARCHIVE_OK;
    while (readable && !*metadata) {
        int status = archive_read_next_header(archive, &entry);
        readable = status == ARCHIVE_OK || status == ARCHIVE_WARN;
        const char *name = readable ? archive_entry_pathname(entry) : NULL;
        if (name && fnmatch("*.dist-info/METADATA", name, FNM_PATHNAME) == 0)
            archive_read_data(archive, metadata, SMALL_RECORD_LIMIT);
    }
    archive_read_free(archive);
    return metadata;
}

struct strings package_requirements(struct arena *arena, const struct python_package *package)
{
    if (package && ends_with(package->path, ".whl"))
        return requirements_in(arena, metadata_in_wheel(arena, package->path));
    return requirements_in(arena, package ? tree_read(&disk_tree, arena, package->path, "METADATA") : NULL);
}

bool package_is_pure(struct arena *arena, const struct python_package *package)
{
    const char *tags = tree_read(&disk_tree, arena, package->path, "WHEEL");
    return tags ? strstr(tags, "-none-any") != NULL : ends_with(package->path, "-none-any.whl");
}

const struct python_package *package_named(const struct python_package *package, const char *name)
{
    while (package && !same_string(package->name, name))
        package = package->next;
    return package;
}

struct python_package package_of_entry(struct arena *arena, const char *entry)
{
    char *rest = arena_strdup(arena, entry), *dot = strrchr(rest, '.');
    if (dot)
        *dot = '\0';
    const char *name = normalised_name(arena, strsep(&rest, "-"));
    return (struct python_package){name, .version = strsep(&rest, "-")};
}

struct python_package package_of_url(struct arena *arena, const char *url)
{
    char *entry = arena_strdup(arena, file_name_of(arena_strndup(arena, url, strcspn(url, "?#"))));
    char *plus = strcasestr(entry, "%2B");
    if (plus)
        entry = arena_printf(arena, "%.*s+%s", (int)(plus - entry), entry, plus + strlen("%2B"));
    return ends_with(entry, ".whl") ? package_of_entry(arena, entry) : (struct python_package){0};
}

const struct python_package *packages_list(struct arena *arena, const struct strings *directories, const char *ending)
{
    struct python_package *first = NULL, **end = &first;
    for (size_t i = 0; i < directories->count; i++) {
        struct strings entries = directory_list(arena, directories->items[i], "", ending);
        for (size_t k = 0; k < entries.count; k++) {
            struct python_package package = package_of_entry(arena, entries.items[k]);
            if (!package.version || package_named(first, package.name))
                continue;
            package.path = path_in(arena, directories->items[i], entries.items[k]);
            *end = arena_copy(arena, &package, 1, sizeof package);
            end = &(*end)->next;
        }
    }
    return first;
}

const struct python_package *packages_downloaded(struct arena *arena, const char *directory)
{
    const struct python_package *packed = packages_list(arena, &(struct strings){&directory, 1}, ".whl");
    return packed ? packed : packages_list(arena, &(struct strings){&directory, 1}, ".dist-info");
}
