/* Reads the members of an archive in order, through libarchive. */
#pragma once

#include "base/text.h"
#include "kimgshim/check/input/reading.h"

enum member_type {
    MEMBER_FILE,
    MEMBER_DIRECTORY,
    MEMBER_HARD_LINK,
    MEMBER_SYMBOLIC_LINK,
    MEMBER_SPECIAL,
    MEMBER_DECOMPRESSED, /* the content of a compressed file that is no tarball; it keeps that file's path */
};

/* A member is valid until the next one is read. */
struct archive_member {
    enum member_type type;
    struct input input; /* its `member` is clean, and relative to the archive's root */
    const char *target; /* a link's target, in the same form */
    bool encrypted;
    bool ignored; /* archive.c sets this if --ignore matches the name */
};

struct archive_reader {
    struct reading *reading;
    const struct input *input;
    struct archive *archive;
    struct spool spool; /* of the current member */
    void *block;
    uint64_t position;
    struct text path, target;
    size_t members_read;
    uint64_t cost; /* about how many bytes will have been unpacked when the next member is reached */
    bool just_skipped, may_be_empty;
    char error[1024]; /* what went wrong and where, or "" */
};

/* Call reader_close whatever the result. */
bool reader_open(struct archive_reader *reader, struct reading *reading, const struct input *input, enum format format);
void reader_close(struct archive_reader *reader);

/* False at the end, after setting `error`, and once the input's budget is spent. */
bool reader_next(struct archive_reader *reader, struct archive_member *member);

/* Call this once a member has been read. If it could not be decompressed, this empties its contents. In a zip file,
 * whose members are compressed separately, it gives them an error; otherwise it sets `error`. */
void reader_confirm(struct archive_reader *reader, const struct input *member, struct contents *contents);

/* These are known once a member has been read. */
bool reader_is_zip(const struct archive_reader *reader);
bool reader_is_tar(const struct archive_reader *reader);
bool reader_is_compressed_tar(const struct archive_reader *reader);
