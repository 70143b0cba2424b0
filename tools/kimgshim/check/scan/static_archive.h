/* Adds the objects of a static archive to one scan. Both functions return why some member was not read, or NULL. */
#pragma once

#include "kimgshim/check/scan/scan.h"

const char *static_archive_scan(struct file_scan *scan, struct results *results, const struct input *input);

/* A thin archive holds only the paths of its objects. */
const char *thin_archive_scan(struct file_scan *scan, const struct input *input);
