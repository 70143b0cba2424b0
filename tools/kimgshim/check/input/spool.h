/* A spool lets a stream, such as a compressed member of an archive, be read like a file. It takes bytes from the stream
 * as they are needed, and keeps them in memory and then in an unlinked file under TMPDIR. If that file cannot be
 * written, the rest stays in memory. */
#pragma once

#include "base/arena.h"
#include "base/source.h"

#include <sys/types.h>

#define SPOOL_LIMIT (UINT64_C(8) << 30) /* the largest library seen has 1.84 GB */

/* Gives the next bytes: how many, 0 at the end, or a negative number on failure. */
typedef ssize_t spool_supplier(void *context, void *buffer, size_t size);

/* Starts as {supplier, context, .fd = -1}. */
struct spool {
    spool_supplier *supplier;
    void *context;
    int fd;
    unsigned char *buffer;
    size_t capacity;

    /* The file has the stream from `file_start` to `buffer_start`, and the buffer has it from there to `end`. */
    uint64_t file_start, buffer_start, end;
    uint64_t needed_from;
    bool ended, failed; /* the supplier's */
    int trouble;        /* ENOMEM, or EFBIG for SPOOL_LIMIT; or 0 */
    int file_error;     /* the errno with which the file failed, or 0 */
};

/* Empties the spool for the supplier's next stream, and returns its source. `size` may be SOURCE_SIZE_UNKNOWN. */
struct source spool_start(struct spool *spool, uint64_t size);

/* Lets the spool drop the bytes before this offset of its source. They then read as zeros. */
void spool_forget(struct spool *spool, const struct source *source, uint64_t offset);

/* Takes the rest of the stream, and gives the source its true size. False if the supplier failed or there was trouble.
 */
bool spool_finish(struct spool *spool, struct source *source);

/* Puts `trouble` into words. */
const char *spool_explain(struct arena *arena, const struct spool *spool);

void spool_free(struct spool *spool);
