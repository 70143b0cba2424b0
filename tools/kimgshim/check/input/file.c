#include "kimgshim/check/input/file.h"

#include "base/util.h"
#include "image/cubin.h"
#include "image/elf.h"
#include "image/fatbin.h"
#include "kimgshim/check/check.h"
#include "kimgshim/check/input/archive_reader.h"
#include "kimgshim/check/input/input.h"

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

bool name_is_archive(const char *path)
{
    static const char *const suffixes[] = {".whl", ".conda", ".zip",    ".egg",    ".jar",
                                           ".deb", ".tar",   ".tar.gz", ".tar.xz", ".tar.bz2",
                                           ".tgz", ".tbz2",  ".txz",    ".tzst",   ".tar.zst"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (ends_with_any_case(path, suffixes[i]))
            return true;
    return false;
}

const char *expected_format_of(const char *path)
{
    static const struct {
        const char *suffix, *expected;
    } formats[] = {{".cubin", "a cubin"}, {".fatbin", "a fatbin"}, {".whl", "a wheel"}, {".conda", "a conda package"}};
    /* macOS adds a "._NAME" file of attributes beside each real file. */
    if (starts_with(file_name_of(path), "._"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (ends_with_any_case(path, formats[i].suffix))
            return formats[i].expected;
    return NULL;
}

bool name_marks_environment(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(environment_marks); i++)
        if (strcmp(name, environment_marks[i]) == 0)
            return true;
    return false;
}

bool directory_is_environment(const char *directory)
{
    char path[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(environment_marks); i++)
        if (snprintf(path, sizeof path, "%s/%s", directory, environment_marks[i]) < PATH_MAX && access(path, F_OK) == 0)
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

enum format {
    FORMAT_OTHER,
    FORMAT_HOST_ELF,
    FORMAT_FOREIGN_ELF,
    FORMAT_BARE,
    FORMAT_STATIC_ARCHIVE,
};

struct head {
    char bytes[32];
    size_t size;
};

static bool begins(const struct head *head, const char *magic, size_t size)
{
    return head->size >= size && memcmp(head->bytes, magic, size) == 0;
}

static enum format format_of(const struct input *input)
{
    static const char archive[] = "!<arch>\n", debian_package[] = "!<arch>\ndebian-binary";
    struct head head;
    head.size = source_read_some(&input->source, 0, head.bytes, sizeof head.bytes);
    if (is_cubin(head.bytes, head.size) || begins(&head, FATBIN_SIGNATURE, FATBIN_MAGIC_SIZE))
        return FORMAT_BARE;
    if (begins(&head, ELFMAG, SELFMAG))
        return is_elf64(head.bytes, head.size) || head.size <= EI_DATA ? FORMAT_HOST_ELF : FORMAT_FOREIGN_ELF;
    if (begins(&head, archive, strlen(archive)) && !begins(&head, debian_package, strlen(debian_package)))
        return FORMAT_STATIC_ARCHIVE;
    return FORMAT_OTHER;
}

static void add_objects(struct results *results, const struct input *input, struct file_scan *scan)
{
    struct archive_reader reader;
    struct member member;
    for (bool open = reader_open(&reader, results, input); open && reader_next(&reader, &member);)
        if (member.type == MEMBER_FILE && format_of(&member.input) == FORMAT_HOST_ELF)
            scan_add_elf(scan, &member.input, member.input.member);
    if (reader.error[0])
        scan->standard.error = arena_strdup(&scan->arena, reader.error);
    reader_close(&reader);
}

/* False if a bare file turns out to be no image. */
static bool check_device_code(struct results *results, const struct input *input, enum format format)
{
    struct file_scan scan;
    bool recognised = true;
    scan_start(&scan, results, input);
    if (format == FORMAT_HOST_ELF)
        scan_add_elf(&scan, input, NULL);
    else if (format == FORMAT_STATIC_ARCHIVE)
        add_objects(results, input, &scan);
    else
        recognised = scan_add_bare(&scan, input);
    judge_scan(results, input, &scan);
    scan_free(&scan);
    return recognised;
}

static void check_other(struct results *results, const struct input *input)
{
    bool archive_by_name = !input->installed && name_is_archive(input->path);
    if ((input->named || archive_by_name) && check_archive(results, input))
        return;
    if ((input->named || ends_with(input->path, ".ptx")) && check_device_code(results, input, FORMAT_BARE))
        return;
    char first;
    bool empty = !source_read(&input->source, 0, &first, 1);
    const char *expected = input->installed && name_is_archive(input->path) ? NULL : expected_format_of(input->path);
    if (empty && (input->named || expected))
        results_add_error(results, input, "%s",
                          input->source.size && input->seekable ? "cannot read it" : "it is empty");
    else if (expected)
        results_add_error(results, input, "its first bytes are not those of %s", expected);
    else if (input->named)
        results_add_error(results, input, "not an ELF file, a fatbin, a cubin, PTX or an archive");
}

void check_file(struct results *results, const struct input *input)
{
    progress_show(&results->progress, ++results->files_seen, input->path);
    enum format format = format_of(input);
    if (format == FORMAT_OTHER)
        check_other(results, input);
    else if (format != FORMAT_FOREIGN_ELF)
        check_device_code(results, input, format);
    else if (input->named)
        results_add_error(results, input, "an ELF file, but not a 64-bit little-endian one");
}
