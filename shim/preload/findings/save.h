/* Saves a report in a file. */
#pragma once

#include "model/report.h"

/* Identifies the file that a process last saved. Starts as {0}, and may be kept across fork. */
struct report_file {
    unsigned number;
    uint64_t inode, modified;
};

/* Writes DIRECTORY/kimgshim-HOST-PID.json, whole or not at all, making the directory if need be. It replaces only the
 * file that `file` remembers: if another process has the name, "-2", "-3" and so on follow the pid. Returns 0 or an
 * errno. */
int report_save(const struct report *report, const char *directory, struct report_file *file);
