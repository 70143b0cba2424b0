/* From a file's bytes to JSON of the right format and version. decode.c does the rest. */
#include "kimgshim/common/read_report.h"

#include "base/util.h"
#include "kimgshim/common/decode.h"

#include <errno.h>
#include <stdio.h>

enum {
    LARGEST_REPORT = 64 << 20 /* PyTorch's, with 1,000 names for each affected library, is under 1 MiB */
};

static const char out_of_memory[] = "out of memory";

static const char *or_out_of_memory(const char *problem)
{
    return problem ? problem : out_of_memory;
}

static const char *check_format(struct arena *arena, const json_t *json)
{
    const char *format = json_string_value(json_object_get(json, "format"));
    if (same_string(format, "kimgshim-check"))
        return "this is the output of 'kimgshim check', not a report saved by the shim";
    if (!same_string(format, REPORT_FORMAT))
        return "not a saved report: its \"format\" is not \"" REPORT_FORMAT "\"";
    long long version = json_integer_value(json_object_get(json, "version"));
    if (version < 1)
        return "damaged: its \"version\" is not a number from 1 up";
    if (version > REPORT_VERSION)
        return or_out_of_memory(arena_printf(
            arena, "format version %lld is newer than this kimgshim (%s) can read, which is %d; use a newer kimgshim",
            version, KIMGSHIM_VERSION, REPORT_VERSION));
    return NULL;
}

static const char *read_utf8(struct arena *arena, const char *bytes, size_t size, struct report *report)
{
    if (size == 0)
        return "the file is empty";
    json_error_t error;
    json_t *json = json_loadb(bytes, size, JSON_REJECT_DUPLICATES, &error);
    if (!json && json_error_code(&error) == json_error_out_of_memory)
        return out_of_memory;
    if (!json)
        return or_out_of_memory(
            arena_printf(arena, "not valid JSON at line %d, column %d: %s", error.line, error.column, error.text));
    const char *problem = check_format(arena, json);
    if (!problem)
        problem = report_decode(arena, json, report);
    json_decref(json);
    return arena->exhausted ? out_of_memory : problem;
}

/* Windows PowerShell's ">" and Notepad's "Unicode" write UTF-16. As JSON escapes, its units need no more decoding. */
static const char *read_utf16(struct arena *arena, const unsigned char *bytes, size_t size, struct report *report)
{
    bool big_endian = bytes[0] == 0xfe;
    struct text text = {0};
    for (size_t i = 2; i + 1 < size; i += 2) {
        unsigned unit = (unsigned)bytes[i + !big_endian] << 8 | bytes[i + big_endian];
        if (unit < 0x80)
            text_add_bytes(&text, &(char){(char)unit}, 1);
        else
            text_addf(&text, "\\u%04x", unit);
    }
    const char *problem = text.failed ? out_of_memory : read_utf8(arena, text_str(&text), text.length, report);
    text_free(&text);
    return problem;
}

const char *report_read_bytes(struct arena *arena, const void *bytes, size_t size, struct report *report)
{
    *report = (struct report){0};
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        return read_utf16(arena, bytes, size, report);
    size_t mark = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    return read_utf8(arena, mark ? (const char *)bytes + mark : bytes, size - mark, report);
}

static const char *read_stream(FILE *stream, struct text *bytes)
{
    char chunk[64 * 1024];
    for (size_t count; !bytes->failed && (count = fread(chunk, 1, sizeof chunk, stream));) {
        if (bytes->length + count > LARGEST_REPORT)
            return "larger than 64 MiB, which no report is";
        text_add_bytes(bytes, chunk, count);
    }
    return ferror(stream) ? strerror(errno) : bytes->failed ? out_of_memory : NULL;
}

const char *report_load(const char *path, struct text *bytes)
{
    if (strcmp(path, "-") == 0)
        return read_stream(stdin, bytes);
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return strerror(errno);
    const char *problem = read_stream(stream, bytes);
    fclose(stream);
    return problem;
}

const char *report_read_file(struct arena *arena, const char *path, struct report *report)
{
    struct text bytes = {0};
    const char *problem = report_load(path, &bytes);
    if (!problem)
        problem = report_read_bytes(arena, text_str(&bytes), bytes.length, report);
    text_free(&bytes);
    return problem;
}
