/* What is known of one wheel, from reading it now or in an earlier run. */
#pragma once

#include "kimgshim/check/judge/results.h"
#include "kimgshim/download/installer.h"

struct wheel {
    const char *name;
    struct published_release published;
    const char *requirement; /* that selects exactly this wheel */

    bool read, remembered;       /* the second if an earlier run read it */
    struct results files;        /* its records and linkers, which are not judged */
    struct strings requirements; /* those of its METADATA */
    uint64_t size;               /* of the download; 0 if it came from uv's cache */
};

/* The wheel of one release in a list that is newest first. It is not read yet. */
struct wheel wheel_of_release(struct arena *arena, const char *name, const struct release_list *releases, size_t index);

/* Fills in the wheel from an earlier run's record, if there is one. */
void wheel_recall(const struct downloader *downloader, struct wheel *wheel);

/* Downloads the wheel, reads it, and records that for later runs. */
struct trouble wheel_read(struct downloader *downloader, struct wheel *wheel);

/* Appends copies of the wheel's records and linkers, so that they can be judged. */
void wheel_add_files(const struct wheel *wheel, struct results *results);

/* The bound that selects exactly this release, where `other` may be at hand too: "==1.2". `other` may be NULL. */
const char *exact_bound(struct arena *arena, const char *version, const char *other);

/* Whether the catalog expects the release to fail. That only orders a search. */
bool release_is_doubted(const struct hardware *hardware, const struct python_environment *python, const char *name,
                        const char *version);

/* Adds a line for each GPU that comes with an Arm processor, unless the wheels are for one. */
void warn_of_arm_gpus(const struct downloader *downloader, const struct hardware *hardware, const char *subcommand,
                      struct strings *warnings);
