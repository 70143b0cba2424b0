/* Turns the tree of inputs into the list of records. */
#include "kimgshim/check/input/names.h"
#include "kimgshim/check/judge/archive_files.h"
#include "kimgshim/check/judge/links.h"
#include "kimgshim/check/judge/owners.h"

/* A file while the tree is walked. */
struct visit {
    struct record record;        /* only what says where the file is */
    const struct top_entry *top; /* the file on disk that it is, or lies in */
    bool tolerant;
};

static void add_unread(struct results *results, const struct record *where, const char *why)
{
    ARENA_APPEND(results->arena, results->unread, results->unread_count,
                 (struct unread_file){where->path, where->short_path, why});
}

static void add_file(struct results *results, const struct visit *visit, const struct contents *contents)
{
    const struct scanned *code = &contents->code;
    struct record record = visit->record;
    if (contents->unread)
        add_unread(results, &record, contents->unread);
    record.links = code->summary.links;
    record.compiler = code->compiler;
    if (record.compiler.name)
        ARENA_APPEND(results->arena, results->records, results->record_count, record);

    record.compiler = (struct run_time_compiler){0};
    record.summary = summary_has_kernels(&code->summary) ? &code->summary : NULL;
    record.stubs = code->stubs;
    record.library.links_libtorch = links_libtorch(&code->summary.links);
    record.catalog_name = code->catalog_name ? code->catalog_name : record.path;
    record.error = code->summary.error ? code->summary.error : contents->error;
    if (record.error && visit->tolerant && !(record.summary && code->summary.error)) {
        add_unread(results, &record, UNREAD_DAMAGED);
        record.error = NULL;
    }
    if (record.summary || record.error)
        ARENA_APPEND(results->arena, results->records, results->record_count, record);
    else if (record.links.needed.count && !code->compiler.name)
        ARENA_APPEND(results->arena, results->linkers, results->linker_count, record);
}

/* Each file has the name of its argument or archive so far, and only some of those proved to be environments. */
static void keep_if_environment(const struct results *results, const char **name)
{
    *name = *name && strings_contain(&results->environments, *name) ? *name : NULL;
}

static struct visit visit_of_member(struct arena *arena, const struct visit *archive, const struct tree *tree,
                                    const char *name)
{
    struct visit member = *archive;
    struct record *record = &member.record;
    const char *path = record->path, *label = tree->label ? tree->label : "";
    bool is_argument = !record->member && !*archive->top->name;
    record->path = arena_printf(arena, "%s%s!/%s", path, label, name);
    record->member = record->path + strlen(record->path) - strlen(name);
    record->short_path = is_argument && !*label ? record->member : record->path + (record->short_path - path);
    record->platform = tree->platform ? tree->platform : record->platform;
    record->named = false;
    return member;
}

/* A file with several names is listed under the first that is not left out. Its kept text serves under each name, since
 * each may be in another environment. `shared` is the place of the archive's parent, if it has no place of its own. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth of archives is limited */
static void add_contents(struct results *results, struct visit visit, const struct contents *contents,
                         struct place *shared)
{
    struct arena *arena = results->arena;
    visit.tolerant |= contents->tolerant;
    visit.record.installed = contents->installed;
    const char *environment = visit.record.environment;
    if (contents->installed && environment && !strings_contain(&results->environments, environment))
        strings_add(arena, &results->environments, environment);
    if (contents->kept && name_shows_package(visit.record.path))
        installed_add(results, &visit.record, contents->kept);
    for (const struct tree *tree = contents->trees; tree; tree = tree->next) {
        struct place *place = shared ? shared : place_of_archive(arena, visit.record.path, tree);
        for (size_t i = 0, listed = 0; i < tree->count; i++) {
            const struct tree_entry *entry = &tree->entries[i];
            struct visit member = visit_of_member(arena, &visit, tree, entry->name);
            member.record.place = place;
            if (!contents->installed && (tree->is_root || !visit.record.member))
                member.record.environment = place->archive;
            if (entry->contents->kept)
                place_add_file(arena, place, entry);
            bool is_record = entry->contents->kept && name_shows_package(entry->name);
            if ((!is_record && (entry->file == listed || !contents_are_listed(entry->contents))) ||
                (name_in_conda_cache(entry->name) && !same_string(entry->contents->unread, UNREAD_CONDA_CACHE)))
                continue;
            if (path_is_ignored(&results->request->ignore, member.record.path, visit.top->argument)) {
                results->files_ignored += !entry->ignored && !is_record && contents_matter(entry->contents);
                continue;
            }
            listed = entry->file;
            add_contents(results, member, entry->contents, tree->is_debian ? place : NULL);
        }
    }
    add_file(results, &visit, contents);
}

void results_list(struct results *results, const struct inputs *inputs)
{
    struct place *disk = arena_alloc(results->arena, 1, sizeof *disk);
    results->environments = inputs->environments;
    results->files_seen = inputs->files_seen;
    results->files_ignored = inputs->files_ignored;
    for (size_t i = 0; i < inputs->count; i++) {
        const struct top_entry *entry = &inputs->entries[i];
        struct record record = {entry->path,
                                *entry->name ? entry->name : entry->path,
                                .environment = entry->environment,
                                .place = disk,
                                .named = entry->named,
                                .loaded = entry->loaded};
        add_contents(results, (struct visit){record, .top = entry}, entry->contents, NULL);
    }
    links_drop_unrelated(results);
    struct record *file;
    for (size_t i = 0; (file = results_file(results, i)); i++)
        keep_if_environment(results, &file->environment);
    installed_merge(results);
    for (size_t i = 0; i < results->installed_count; i++)
        keep_if_environment(results, &results->installed[i].environment);
    owners_assign(results);
}
