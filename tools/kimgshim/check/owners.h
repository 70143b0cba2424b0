/* Which package owns each member of an archive, by the metadata that passes with them in any order. */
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
    /* The archive is itself one package. */
    const struct owner *wheel, *conda;
    size_t wheels;
};

/* Takes the member if it is such metadata. */
bool owners_read(struct owners *owners, const struct input *input);

/* Whether a file in a folder is pip's or conda's list of one package's files. */
bool owners_listed_in(const char *path);

/* Reads the survey's listings, once, and gives owners to its files on disk that have not been identified. */
void owners_from_listings(struct results *results);

/* Gives the survey's records from `first` on their owners, unless they have one. Frees `owners`. */
void owners_finish(struct owners *owners, struct results *results, size_t first);

/* Fills in owners, reasons and fixes, once all the records are there. */
void add_owners_and_advice(struct results *results);
