#include "kimgshim/check/owners.h"

#include "advice/advice.h"
#include "base/files.h"
#include "base/util.h"
#include "kimgshim/check/input/file.h"
#include "package/identify.h"

#include <jansson.h>
#include <stdlib.h>

enum {
    METADATA_LIMIT = 16 << 20, /* PyTorch's conda record, with a hash for each of its files, has 5 MiB */
    INDEX_LIMIT = 1 << 20,
    CLAIM_LIMIT = 1 << 22,
};

struct claim {
    uint64_t path; /* the hash of the path */
    const struct owner *owner;
};

/* A file that lists the paths of one package. */
struct listing {
    struct owners *owners;
    const struct owner *owner;
    const char *base; /* the directory that the paths are relative to */
    size_t base_length;
};

static void claim(struct listing *listing, const char *name, size_t length)
{
    struct owners *owners = listing->owners;
    struct text path = {0};
    text_add_bytes(&path, listing->base, listing->base_length);
    text_add_bytes(&path, name, length);
    if (!path.failed && owners->claim_count < CLAIM_LIMIT && !name_is_plain_data(path.data)) {
        path_clean(path.data);
        struct claim *claims = arena_grow(&owners->arena, owners->claims, owners->claim_count, sizeof *claims);
        if (claims) {
            claims[owners->claim_count++] = (struct claim){hash_path(0, path.data, strlen(path.data)), listing->owner};
            owners->claims = claims;
        }
    }
    text_free(&path);
}

/* RECORD has "path,hash,size" on each line, and dpkg's lists have the path alone. */
static void claim_lines(struct listing *listing, const char *text)
{
    for (const char *line = text; *line; line += strspn(line, "\r\n")) {
        bool quoted = *line == '"';
        claim(listing, line + quoted, strcspn(line + quoted, quoted ? "\"\r\n" : ",\r\n"));
        line += strcspn(line, "\r\n");
    }
}

/* Only the "files" array is parsed, because the whole document would take ten times its size in memory. */
static void claim_conda_files(struct listing *listing, const char *text)
{
    const char *key = strstr(text, "\"files\""), *start = key ? strchr(key, '[') : NULL;
    json_t *files = start ? json_loads(start, JSON_DISABLE_EOF_CHECK, NULL) : NULL, *file;
    size_t index;
    json_array_foreach (files, index, file)
        if (json_is_string(file))
            claim(listing, json_string_value(file), json_string_length(file));
    json_decref(files);
}

static const struct owner *new_owner(struct arena *arena, const char *package, size_t package_length,
                                     const char *version, size_t version_length, enum installer installer)
{
    struct owner owner = {arena_strndup(arena, package, package_length), arena_strndup(arena, version, version_length),
                          installer};
    return arena_copy(arena, &owner, 1, sizeof owner);
}

/* The last name in the path before `end`, which points at a slash. */
static const char *name_before(const char *path, const char *end)
{
    const char *slash = memrchr(path, '/', (size_t)(end - path));
    return slash ? slash + 1 : path;
}

/* DIRECTORY/NAME-VERSION.dist-info/RECORD. This function and the next two return the end of the directory that the
 * listed paths are relative to. */
static const char *open_dist_info(struct owners *owners, const char *path, struct listing *listing)
{
    const char *end = file_name_of(path) - strlen(".dist-info/"), *name = name_before(path, end);
    const char *dash = memchr(name, '-', (size_t)(end - name));
    if (dash)
        listing->owner =
            new_owner(&owners->arena, name, (size_t)(dash - name), dash + 1, (size_t)(end - dash - 1), INSTALLER_PIP);
    return name;
}

/* PREFIX/conda-meta/NAME-VERSION-BUILD.json */
static const char *open_conda_meta(struct owners *owners, const char *path, struct listing *listing)
{
    const char *name = file_name_of(path), *build = strrchr(name, '-');
    const char *version = build ? memrchr(name, '-', (size_t)(build - name)) : NULL;
    if (version)
        listing->owner = new_owner(&owners->arena, name, (size_t)(version - name), version + 1,
                                   (size_t)(build - version - 1), INSTALLER_CONDA);
    return name_before(path, name - 1);
}

/* var/lib/dpkg/info/NAME[:ARCHITECTURE].list */
static const char *open_dpkg_list(struct owners *owners, const char *path, struct listing *listing)
{
    const char *name = file_name_of(path), *colon = strchr(name, ':');
    size_t length = colon ? (size_t)(colon - name) : strlen(name) - strlen(".list");
    listing->owner = new_owner(&owners->arena, name, length, NULL, 0, INSTALLER_DPKG);
    return path;
}

static bool is_conda_meta(const char *path)
{
    const char *name = file_name_of(path);
    return name != path && ends_with(name, ".json") && starts_with(name_before(path, name - 1), "conda-meta/");
}

static void read_conda_index(struct owners *owners, const struct source *source)
{
    struct text text = {0};
    json_t *index = source_read_all(source, INDEX_LIMIT, &text) ? json_loads(text_str(&text), 0, NULL) : NULL;
    const char *name = json_string_value(json_object_get(index, "name"));
    const char *version = json_string_value(json_object_get(index, "version"));
    if (name)
        owners->conda = new_owner(&owners->arena, name, SIZE_MAX, version, SIZE_MAX, INSTALLER_CONDA);
    json_decref(index);
    text_free(&text);
}

bool owners_read(struct owners *owners, const struct input *input)
{
    const char *path = input->member, *base_end;
    struct listing listing = {.owners = owners, .base = path};
    if (strcmp(path, "info/index.json") == 0) {
        read_conda_index(owners, &input->source);
        return true;
    }
    if (ends_with(path, ".dist-info/METADATA")) {
        if (open_dist_info(owners, path, &listing) == path && owners->wheels++ == 0)
            owners->wheel = listing.owner;
        return true;
    }
    if (ends_with(path, ".dist-info/RECORD"))
        base_end = open_dist_info(owners, path, &listing);
    else if (is_conda_meta(path))
        base_end = open_conda_meta(owners, path, &listing);
    else if (starts_with(path, "var/lib/dpkg/info/") && ends_with(path, ".list"))
        base_end = open_dpkg_list(owners, path, &listing);
    else
        return false;

    struct text text = {0};
    listing.base_length = (size_t)(base_end - path);
    if (listing.owner && source_read_all(&input->source, METADATA_LIMIT, &text))
        (listing.owner->installer == INSTALLER_CONDA ? claim_conda_files : claim_lines)(&listing, text_str(&text));
    text_free(&text);
    return true;
}

/* conda and dpkg install Python packages together with their RECORD, so their claims come before pip's. */
static int compare_claims(const void *a, const void *b)
{
    static const int priority[] = {
        [INSTALLER_DPKG] = 3, [INSTALLER_CONDA] = 2, [INSTALLER_UV] = 1, [INSTALLER_PIP] = 1, [INSTALLER_NONE] = 0};
    const struct claim *left = a, *right = b;
    int order = compare_hashes(a, b);
    return order ? order : priority[right->owner->installer] - priority[left->owner->installer];
}

static const struct owner *owner_of(const struct owners *owners, const char *member)
{
    if (owners->conda)
        return owners->conda;
    uint64_t hash = hash_path(0, member, strlen(member));
    const struct claim *found =
        owners->claim_count ? bsearch(&hash, owners->claims, owners->claim_count, sizeof *found, compare_hashes) : NULL;
    while (found && found > owners->claims && found[-1].path == hash)
        found--;
    return found ? found->owner : owners->wheels == 1 ? owners->wheel : NULL;
}

/* The name under which a listing would list the file; NULL if the record needs no owner. */
static const char *unowned_name(struct owners *owners, const struct record *record)
{
    if (!record->gpu_results || record->library.package || record->identified)
        return NULL;
    char *name = arena_strdup(&owners->arena, record->member ? record->member : record->path);
    if (name)
        path_clean(name);
    return name;
}

static void give_owners(struct owners *owners, struct results *results, size_t first, bool on_disk)
{
    if (owners->claim_count && first < results->record_count)
        qsort(owners->claims, owners->claim_count, sizeof *owners->claims, compare_claims);
    for (size_t i = first; i < results->record_count; i++) {
        struct record *record = &results->records[i];
        const char *name = on_disk == !record->member ? unowned_name(owners, record) : NULL;
        const struct owner *owner = name ? owner_of(owners, name) : NULL;
        if (owner) {
            record->library.package = arena_strdup(results->arena, owner->package);
            record->library.version = arena_strdup(results->arena, owner->version);
            record->library.installer = owner->installer;
        }
    }
    results->arena->exhausted |= owners->arena.exhausted;
    arena_free(&owners->arena);
}

void owners_finish(struct owners *owners, struct results *results, size_t first)
{
    give_owners(owners, results, first, false);
}

bool owners_listed_in(const char *path)
{
    return ends_with(path, ".dist-info/RECORD") || is_conda_meta(path);
}

void owners_from_listings(struct results *results)
{
    struct owners owners = {0};
    for (size_t i = 0; i < results->listings.count; i++) {
        struct input listing = {.member = results->listings.items[i]};
        if (source_open(listing.member, &listing.source)) {
            owners_read(&owners, &listing);
            source_close(&listing.source);
        }
    }
    give_owners(&owners, results, 0, true);
}

/* library_identify lists the directories around its file, so calling it for every file would take quadratic time.
 * PyTorch's largest environment has 36 files with device code. */
enum {
    SEARCH_LIMIT = 64
};

static void identify(struct arena *arena, struct record *record)
{
    const char *real = real_path(arena, record->path);
    record->identified = true;
    if (!real)
        return;
    record->library.path = real;
    library_identify(arena, &record->library);
}

/* Counts in *wanted the files on disk that fail, or those that do not, and identifies them up to the limit. */
static void identify_some(struct results *results, bool failing, size_t *wanted)
{
    for (size_t i = 0; i < results->record_count; i++) {
        struct record *record = &results->records[i];
        if (record->gpu_results && !record->member && record_fails(results, record) == failing &&
            ++*wanted <= SEARCH_LIMIT)
            identify(results->arena, record);
    }
}

static void explain(struct results *results, const struct record *record, size_t gpu)
{
    const struct check_options *options = results->options;
    struct gpu_result *gpu_result = &record->gpu_results[gpu];
    struct finding finding = {
        .library = record->library,
        .module = gpu_result->example,
        .module_is_typical = gpu_result->state == LIBRARY_MISSING,
        .device = options->machine.devices[gpu],
        .target = options->targets[gpu],
    };
    finding.library.state = gpu_result->state;
    /* A partly loading library in a wheel or other package file gets advice to rebuild. It probably has a stale object,
     * and the user who checks a package file is probably its builder. */
    finding.library.built_locally |= record->member && !record->installed && gpu_result->state == LIBRARY_PARTIAL;
    finding_explain(results->arena, &options->machine, &finding);
    gpu_result->why = finding.why;
    gpu_result->fix = finding.fix;
}

void add_owners_and_advice(struct results *results)
{
    size_t wanted = 0;
    for (size_t i = 0; i < results->record_count; i++)
        results->records[i].library.path = results->records[i].path;
    identify_some(results, true, &wanted);
    if (results->options->json)
        identify_some(results, false, &wanted);
    if (wanted > SEARCH_LIMIT)
        owners_from_listings(results);

    for (size_t i = 0; i < results->record_count; i++)
        for (size_t gpu = 0; results->records[i].gpu_results && gpu < results->options->machine.device_count; gpu++)
            if (results->records[i].gpu_results[gpu].fails)
                explain(results, &results->records[i], gpu);
}
