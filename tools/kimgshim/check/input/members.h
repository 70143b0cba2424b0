/* Remembers which records each member of an archive gave, and under which names the member still exists. A later member
 * may take a name, as after `tar --append`, and a hard link adds one. */
#pragma once

#include "kimgshim/check/input/archive_reader.h"

/* Starts as {0}. */
struct members {
    struct arena arena;
    struct member_name *by_name;
    struct stored_file *first, *last; /* only those that gave records */
};

/* Notes a member of any type, which gave the records from `first_record` on. */
void members_note(struct members *members, const struct results *results, const struct member *member,
                  size_t first_record);

/* Supersedes the records of files that have no name left, and renames those that have only a hard link's name. */
void members_settle(const struct members *members, struct results *results, const char *archive_path);

/* How a layer's files appear in one image. */
struct view {
    const char *path; /* of the image, as printed */
    const char *platform;
    bool (*hides)(const void *context, const char *name); /* may be NULL */
    const void *context;
};

/* Adds a copy of the records of each file that is visible in the view. */
void members_copy(const struct members *members, struct results *results, const struct view *view);

/* Supersedes the records that the members gave, but not their copies. Returns whether any was more than metadata. */
bool members_supersede(const struct members *members, struct results *results);

void members_free(struct members *members, struct results *results);

/* Whether the record is still in force, and is about device code or a file that may hold some. */
bool record_matters(const struct record *record);
