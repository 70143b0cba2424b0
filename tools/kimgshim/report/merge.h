/* Merges the findings of many processes. Each is judged again, and equal findings form a group. */
#pragma once

#include "kimgshim/report/list_cache.h"
#include "kimgshim/report/redact.h"
#include "model/report.h"
#include "output/json.h"

/* One process that had a group's finding. */
struct occurrence {
    struct rank rank;
    const char *host; /* NULL if it is not known */
    size_t serial;    /* a number that identifies the process within the summary */
};

struct group {
    struct example *example; /* the report that is shown for the group: that of the lowest rank */
    size_t finding_index;
    enum cause saved_cause; /* the cause in the file; the finding holds the cause as worked out now */
    struct occurrence *occurrences;
    size_t occurrence_count;
    struct strings gpu_names, drivers; /* every distinct one among the occurrences */

    /* Set by summary_finish. */
    const struct report *report;
    const struct finding *finding;
    struct strings hosts;

    const char *key;
    UT_hash_handle hh;
};

/* Starts as {0}. */
struct job_summary {
    struct group *groups; /* a uthash table; after summary_finish, hh.next leads through it with errors first */
    size_t process_count;
    size_t unread_count; /* files that could not be read; the caller counts them */
    bool merged_before;  /* one of the reports stood for several processes, whose ranks are no longer known */
    bool names_hidden;
    struct host *hosts;
    struct list_cache cache;
    struct arena arena;
};

/* Adds the report in these bytes. Returns NULL, or what is wrong with it; that lives as long as the summary. */
const char *summary_add(struct job_summary *summary, const char *bytes, size_t size);

/* Sorts the groups into an order that does not depend on that of the files. */
void summary_finish(struct job_summary *summary, bool hide);

void summary_free(struct job_summary *summary);
