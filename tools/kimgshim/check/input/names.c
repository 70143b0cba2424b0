#include "kimgshim/check/input/names.h"

#include "base/util.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

static const char *const environment_marks[] = {"pyvenv.cfg", "conda-meta"};

static bool ends_with_any_case(const char *path, const char *suffix)
{
    size_t length = strlen(path), suffix_length = strlen(suffix);
    return length >= suffix_length && strcasecmp(path + length - suffix_length, suffix) == 0;
}

bool name_is_plain_data(const char *path)
{
    static const char *const extensions[] = {"py",   "pyc", "h",   "hpp",  "pyi", "cuh", "inl", "c",    "cc",   "cpp",
                                             "cu",   "pxd", "pyx", "json", "txt", "md",  "rst", "html", "css",  "js",
                                             "yaml", "yml", "xml", "toml", "csv", "png", "jpg", "svg",  "cmake"};
    const char *dot = strrchr(file_name_of(path), '.');
    for (size_t i = 0; dot && i < COUNT_OF(extensions); i++)
        if (strcmp(dot + 1, extensions[i]) == 0)
            return true;
    return false;
}

bool name_is_packed_archive(const char *path)
{
    static const char *const suffixes[] = {".whl", ".conda", ".zip",    ".egg",    ".jar",
                                           ".deb", ".tar",   ".tar.gz", ".tar.xz", ".tar.bz2",
                                           ".tgz", ".tbz2",  ".txz",    ".tzst",   ".tar.zst"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (ends_with_any_case(path, suffixes[i]))
            return true;
    return false;
}

const char *name_promises(const char *path)
{
    static const struct {
        const char *suffix, *promise;
    } promises[] = {{".cubin", "a cubin"}, {".fatbin", "a fatbin"}, {".whl", "a wheel"}, {".conda", "a conda package"}};
    /* macOS adds such a file of attributes beside each real one. */
    if (starts_with(file_name_of(path), "._"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(promises); i++)
        if (ends_with_any_case(path, promises[i].suffix))
            return promises[i].promise;
    return NULL;
}

bool name_marks_environment(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(environment_marks); i++)
        if (strcmp(name, environment_marks[i]) == 0)
            return true;
    return false;
}

bool folder_is_environment(const char *folder)
{
    char path[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(environment_marks); i++)
        if (snprintf(path, sizeof path, "%s/%s", folder, environment_marks[i]) < PATH_MAX && access(path, F_OK) == 0)
            return true;
    return false;
}

bool path_is_in_packages(const char *path)
{
    return strstr(path, "site-packages") || strstr(path, "dist-packages");
}

void path_clean(char *path)
{
    char *end = path;
    for (const char *name = path; *name;) {
        size_t length = strcspn(name, "/");
        const char *next = name + length + (name[length] == '/');
        if (length == 2 && name[0] == '.' && name[1] == '.') {
            while (end > path && *--end != '/')
                continue;
        } else if (length > 1 || (length == 1 && name[0] != '.')) {
            if (end > path)
                *end++ = '/';
            memmove(end, name, length);
            end += length;
        }
        name = next;
    }
    *end = '\0';
}
