/* Finds the package that owns each checked file, and then adds the advice. In an archive the metadata may come before
 * or after the files that it lists. */
#pragma once

#include "kimgshim/check/results.h"

struct owner {
    const char *package, *version;
    enum installer installer;
};

/* Starts as {0}. */
struct owners {
    struct arena arena;
    struct claim *claims;
    size_t claim_count;
    /* Set if the archive is itself one package. */
    const struct owner *wheel, *conda;
    size_t wheels;
};

/* Reads the member if it is package metadata, and returns whether it was. */
bool owners_read(struct owners *owners, const struct input *input);

/* Whether a file in a directory is pip's or conda's list of one package's files. */
bool owners_listed_in(const char *path);

/* Reads results->listings once, and sets the owners of the files on disk that have not been identified. */
void owners_from_listings(struct results *results);

/* Sets the owners of the records from `first` on, unless they have one. Frees `owners`. */
void owners_finish(struct owners *owners, struct results *results, size_t first);

/* Fills in owners, reasons and fixes, once all the records are there. */
void add_owners_and_advice(struct results *results);
