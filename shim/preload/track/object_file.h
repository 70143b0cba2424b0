/* The file of a loaded object. */
#pragma once

#include "base/clock.h"
#include "loaded/link_map.h"
#include "loaded/program_headers.h"

/* It must not be moved while it is open. */
struct object_file {
    struct source source; /* its reads fail once the deadline has passed */
    bool expired;         /* a read failed for that reason, so whatever was made from the file is incomplete */
    struct deadline deadline;
    struct source unlimited;
    struct program_headers segments;
    uintptr_t bias;
};

/* False if the file cannot be read, or has been replaced since it was loaded. After success, call object_file_close. */
bool object_file_open(const struct object *object, const char *path, struct deadline deadline,
                      struct object_file *file);
void object_file_close(const struct object_file *file);

/* Where a loaded address lies in the file; false if it is not from the file. */
bool object_file_offset(const struct object_file *file, const void *address, uint64_t *offset);

/* Whether an address in the object is in its zero-filled data, whose contents the program wrote. Reads no file. */
bool object_zero_fills(const struct object *object, const void *address);
