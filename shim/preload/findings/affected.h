/* The library scan, which finds the loaded libraries with kernels that lack an image. */
#pragma once

#include "base/clock.h"
#include "model/report.h"

/* Fills report->affected for the GPUs of the report's findings, and the state of each finding's library if that is not
 * yet known. A multi-architecture library that can run lacks some images on purpose, so it is listed only if a finding
 * names it. At the deadline the scan stops, sets report->scan_unfinished, and marks its counts as incomplete. */
void libraries_scan(struct arena *arena, struct report *report, struct deadline deadline);
