/* Reads the records that package managers keep. They can have megabytes, so they are searched and not parsed.
 * PRESENCE_UNKNOWN means that memory ran out. */
#pragma once

#include "image/module.h"

/* A wheel's RECORD. `file` is relative to site-packages; *size is what the record gives for it, or 0. */
enum presence wheel_record_lists(const struct source *record, const char *file, uint64_t *size);

/* A file in conda-meta. `file` is relative to the environment. */
enum presence conda_record_lists(const struct source *record, const char *file);

/* One of dpkg's .list files. `path` is absolute. */
enum presence dpkg_record_lists(const struct source *record, const char *path);

/* The version of a package in dpkg's status file, or NULL. */
const char *dpkg_status_version(struct arena *arena, const struct source *status, const char *package);

/* Where pip or uv installed from, when that was not an index. */
struct direct_url {
    const char *source; /* a directory, an archive of source, or a URL as pip takes it; NULL for a wheel */
    bool editable;
};

/* Reads direct_url.json. False if it is not one. */
bool direct_url_read(struct arena *arena, const char *json, size_t length, struct direct_url *url);

/* The quoted value of a line such as "cuda: Optional[str] = '12.9'" in Python source; or NULL. */
const char *python_assignment(struct arena *arena, const char *source, const char *name);
