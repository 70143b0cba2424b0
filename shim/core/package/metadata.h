/* Reads the formats in which package managers keep their records. */
#pragma once

#include "base/arena.h"
#include "base/source.h"

enum list_format {
    LIST_LINES, /* one entry on each line */
    LIST_CSV,   /* a wheel's RECORD */
    LIST_CONDA, /* a file in conda-meta */
};

/* Returns whether to go on. `entry` is never empty, and `size` is 0 if the list gives none. */
typedef bool list_visitor(void *context, const char *entry, uint64_t size);

/* Visits the entries in order. A list can have megabytes, so it is read in pieces, and only forwards. False if memory
 * ran out. */
bool list_read(const struct source *source, enum list_format format, list_visitor *visit, void *context);

/* The same, but faster, because it may leave out the entries that do not contain `name`. That may be NULL. */
bool list_search(const struct source *source, enum list_format format, const char *name, list_visitor *visit,
                 void *context);

/* The rest of the first line that starts with `key`; or NULL. The text may be NULL. */
const char *line_value(struct arena *arena, const char *text, const char *key);

/* A string in a JSON object; or NULL. The JSON may be NULL. */
const char *json_member(struct arena *arena, const char *json, const char *key);

/* Where pip or uv installed from, when that was not an index. */
struct direct_url {
    const char *source; /* a directory, an archive of source, or a URL as pip takes it; NULL for a wheel */
    bool editable;
};

/* Reads direct_url.json. False if it is not one. */
bool direct_url_read(struct arena *arena, const char *json, size_t length, struct direct_url *url);

/* The quoted value of a line such as "cuda: Optional[str] = '12.9'" in Python source; or NULL. */
const char *python_assignment(struct arena *arena, const char *source, const char *name);
