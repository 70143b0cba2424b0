#include "package/metadata.h"

#include "base/text.h"
#include "base/util.h"

#include <jansson.h>
#include <stdlib.h>

enum {
    CHUNK_SIZE = 64 * 1024,
    LONGEST_NEEDLE = 16 * 1024,
};

/* Searches the source for `needle`, as if the source had a newline at each end. Sets *past to the offset after the
 * match, and frees the needle. */
static enum presence find(const struct source *source, struct text *needle, uint64_t *past)
{
    char *buffer = needle->failed ? NULL : malloc(CHUNK_SIZE + 1);
    enum presence presence = buffer ? PRESENCE_NO : PRESENCE_UNKNOWN;
    size_t kept = 1;
    if (buffer)
        buffer[0] = '\n';
    for (uint64_t offset = 0; presence == PRESENCE_NO && needle->length <= LONGEST_NEEDLE;) {
        size_t count = source_read_some(source, offset, buffer + kept, CHUNK_SIZE - kept), length = kept + count;
        bool last = length < CHUNK_SIZE;
        if (last)
            buffer[length++] = '\n';
        const char *found = memmem(buffer, length, needle->data, needle->length);
        if (found) {
            *past = offset + (size_t)(found - buffer) + needle->length - kept;
            presence = PRESENCE_YES;
        } else if (last) {
            break;
        } else {
            offset += count;
            kept = needle->length;
            memmove(buffer, buffer + length - kept, kept);
        }
    }
    free(buffer);
    text_free(needle);
    return presence;
}

enum presence wheel_record_lists(const struct source *record, const char *file, uint64_t *size)
{
    struct text line = {0};
    const char *quote = strpbrk(file, ",\"") ? "\"" : "";
    text_addf(&line, "\n%s", quote);
    for (const char *at = file; *at; at++)
        text_add_bytes(&line, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    text_addf(&line, "%s,", quote);
    uint64_t past;
    enum presence presence = find(record, &line, &past);

    char hash_and_size[160] = "";
    if (presence == PRESENCE_YES)
        source_read_some(record, past, hash_and_size, sizeof hash_and_size - 1);
    const char *comma = hash_and_size + strcspn(hash_and_size, ",\n");
    *size = *comma == ',' && comma[1] >= '0' && comma[1] <= '9' ? strtoull(comma + 1, NULL, 10) : 0;
    return presence;
}

enum presence conda_record_lists(const struct source *record, const char *file)
{
    struct text string = {0};
    text_add(&string, "\"");
    for (const char *at = file; *at; at++)
        text_addf(&string, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    text_add(&string, "\"");
    uint64_t past;
    return find(record, &string, &past);
}

enum presence dpkg_record_lists(const struct source *record, const char *path)
{
    struct text line = {0};
    text_addf(&line, "\n%s\n", path);
    uint64_t past;
    return find(record, &line, &past);
}

const char *dpkg_status_version(struct arena *arena, const struct source *status, const char *package)
{
    struct text line = {0};
    text_addf(&line, "\nPackage: %s\n", package);
    uint64_t past;
    enum presence presence = find(status, &line, &past);
    arena->exhausted |= presence == PRESENCE_UNKNOWN;
    if (presence != PRESENCE_YES)
        return NULL;
    /* The start of the stanza is enough, because dpkg writes the version before the long fields. */
    char stanza[1024] = "\n";
    source_read_some(status, past, stanza + 1, sizeof stanza - 2);
    const char *field = strstr(stanza, "\nVersion: "), *end = strstr(stanza, "\n\n");
    if (!field || (end && end < field) || !strchr(field + 1, '\n'))
        return NULL;
    field += strlen("\nVersion: ");
    return arena_strndup(arena, field, strcspn(field, "\n"));
}

static int hex_value(char digit)
{
    const char *digits = "0123456789abcdef0123456789ABCDEF", *found = digit ? strchr(digits, digit) : NULL;
    return found ? (int)(found - digits) % 16 : -1;
}

static const char *path_of_file_url(struct arena *arena, const char *url)
{
    char *path = arena_strdup(arena, url + strlen("file://")), *out = path;
    for (const char *in = path; in && (*out = *in); out++, in++) {
        if (*in == '%' && hex_value(in[1]) >= 0 && hex_value(in[2]) >= 0) {
            *out = (char)(hex_value(in[1]) * 16 + hex_value(in[2]));
            in += 2;
        }
    }
    return path;
}

/* A user name before the host may be a token, which must not reach a log. Only the user name "git" is allowed. */
static bool holds_credentials(const char *url)
{
    const char *host = strstr(url, "://") + strlen("://");
    return host[strcspn(host, "@/")] == '@' && !starts_with(host, "git@");
}

static const char *source_of(struct arena *arena, const json_t *root)
{
    const char *url = json_string_value(json_object_get(root, "url"));
    const char *directory = json_string_value(json_object_get(root, "subdirectory"));
    const json_t *vcs = json_object_get(root, "vcs_info");
    const char *system = json_string_value(json_object_get(vcs, "vcs"));
    const char *commit = json_string_value(json_object_get(vcs, "commit_id"));
    if (!url || !strstr(url, "://") || ends_with(url, ".whl") || holds_credentials(url) || strchr(url, '?'))
        return NULL;
    if (!vcs && !directory && starts_with(url, "file:///"))
        return path_of_file_url(arena, url);
    return arena_printf(arena, "%s%s%s%s%s%s%s", system ? system : "", system ? "+" : "", url, commit ? "@" : "",
                        commit ? commit : "", directory ? "#subdirectory=" : "", directory ? directory : "");
}

bool direct_url_read(struct arena *arena, const char *json, size_t length, struct direct_url *url)
{
    json_t *root = json_loadb(json, length, 0, NULL);
    bool valid = json_is_string(json_object_get(root, "url"));
    *url = (struct direct_url){
        .source = source_of(arena, root),
        .editable = json_is_true(json_object_get(json_object_get(root, "dir_info"), "editable")),
    };
    json_decref(root);
    return valid;
}

const char *python_assignment(struct arena *arena, const char *source, const char *name)
{
    for (const char *line = source; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        const char *rest = starts_with(line, name) ? line + strlen(name) : "";
        if (*rest != ' ' && *rest != ':' && *rest != '=')
            continue;
        const char *quote = rest + strcspn(rest, "'\"\n");
        if (*quote == '\'' || *quote == '"')
            return arena_strndup(arena, quote + 1, strcspn(quote + 1, "'\"\n"));
    }
    return NULL;
}
