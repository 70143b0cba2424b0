#include "track/compilers.h"

#include "base/files.h"
#include "base/util.h"
#include "base/version.h"
#include "image/elf.h"
#include "loaded/objects.h"
#include "runtime/lock.h"
#include "track/progress.h"
#include "verdict/compiler.h"

struct request request_in(const char *const *options, size_t count)
{
    static const char *const names[] = {"-arch", "--gpu-architecture", "--gpu-name"};
    struct request request = {""};
    for (size_t i = 0; options && i < count && options[i]; i++) {
        for (size_t n = 0; n < COUNT_OF(names); n++) {
            const char *rest = starts_with(options[i], names[n]) ? options[i] + strlen(names[n]) : "?";
            const char *value = *rest == '=' ? rest + 1 : !*rest && i + 1 < count ? options[i + 1] : NULL;
            if (value && strlen(value) < sizeof request.image)
                memcpy(request.image, value, strlen(value) + 1);
        }
    }
    return request;
}

/* A program makes one link at a time in each thread. */
static THREAD_LOCAL struct {
    const void *link;
    struct request request;
} latest_link;

void link_request_note(const void *link, struct request request)
{
    latest_link.link = link;
    latest_link.request = request;
}

struct request link_request(const void *link)
{
    return link == latest_link.link ? latest_link.request : (struct request){""};
}

static struct used_compiler {
    enum compiler_kind kind;
    const void *function;
} last_used;

void compiler_note_success(enum compiler_kind kind, const void *function)
{
    progress_note();
    if (!shim_lock())
        return;
    last_used = (struct used_compiler){kind, function};
    shim_unlock();
}

static unsigned release_in(const struct source *data)
{
    enum {
        CHUNK = 256 << 10,
        OVERLAP = sizeof COMPILER_RELEASE_MARK + 8, /* covers a mark and its release */
    };
    unsigned release = 0;
    char *chunk = malloc(CHUNK + OVERLAP + 1);
    for (uint64_t offset = 0; chunk && !release && offset < data->size; offset += CHUNK) {
        size_t length = source_read_some(data, offset, chunk, CHUNK + OVERLAP), mark = strlen(COMPILER_RELEASE_MARK);
        chunk[length] = '\0';
        /* Some marks start a format, which gives 0. One that starts in the overlap is left to the next chunk. */
        for (const char *at = chunk;
             !release && (at = memmem(at, length - (size_t)(at - chunk), COMPILER_RELEASE_MARK, mark)) &&
             at < chunk + CHUNK;
             at += mark)
            release = cuda_of_version(at + mark);
    }
    free(chunk);
    return release;
}

unsigned compiler_release(const char *path)
{
    struct source file;
    if (!source_open(path, &file))
        return 0;
    struct sections sections;
    struct parse_error error = {0};
    const Elf64_Shdr *section = sections_open(&sections, &file, &error) ? section_named(&sections, ".rodata") : NULL;
    struct source data = source_slice(&file, section ? section->sh_offset : 0, section ? section->sh_size : 0);
    unsigned release = release_in(&data);
    sections_close(&sections);
    source_close(&file);
    return release;
}

struct compiler compiler_at(struct arena *arena, enum compiler_kind kind, const void *function)
{
#define COMPILER_NAME(enumerator, name) [enumerator] = {name},
    static const char names[][16] = {COMPILERS(COMPILER_NAME)};
    /* The library may be closed at any time, so it is found in a copy of the loader's list. */
    struct arena scratch = {0};
    struct object_list loaded = objects_list(&scratch);
    const char *path = NULL;
    for (size_t i = 0; i < loaded.count && !path; i++)
        path = object_holds(&loaded.items[i], function) ? object_path(arena, &loaded.items[i]) : NULL;
    arena_free(&scratch);
    unsigned release = compiler_release(path);
    return release ? (struct compiler){names[kind], release, .used = true, .file.path = path} : (struct compiler){0};
}

struct compiler compiler_last_used(struct arena *arena)
{
    if (!shim_lock())
        return (struct compiler){0};
    struct used_compiler used = last_used;
    shim_unlock();
    return used.function ? compiler_at(arena, used.kind, used.function) : (struct compiler){0};
}
