/* Turns one file that can seek into a summary. It adds to image/summary.h the code in data sections, static archives
 * and files that are only device code. */
#pragma once

#include "kimgshim/check/scan/compiler.h"
#include "kimgshim/check/scan/format.h"
#include "kimgshim/check/scan/stubs.h"

struct scan_input {
    struct source source;
    enum format format;    /* a host ELF file, a static archive, a thin one, or bare device code */
    const char *path;      /* as it was found */
    const char *real_path; /* where that leads, if it may be a link; else NULL */
    bool on_disk;
};

struct scanned {
    struct summary summary;
    struct run_time_compiler compiler;
    const struct listed_stubs *stubs; /* for each GPU; NULL if they were not looked for */
    const char
        *catalog_name;  /* the name under which the catalog may know the file; NULL for the one it was found under */
    const char *unread; /* why a part of it was not read, or NULL */
    uint64_t unpacked;  /* how many bytes were decompressed for the summary */
};

/* Of a file that has neither kernels nor an error, only its links are put into the arena. */
struct scanned scan_file(struct arena *arena, const struct scan_input *input, struct naming *naming);
