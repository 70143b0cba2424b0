/* Recognises a file's format by its first bytes. */
#pragma once

#include "base/source.h"

enum format {
    FORMAT_OTHER,
    FORMAT_HOST_ELF,
    FORMAT_BARE,            /* device code with no host code around it */
    FORMAT_FOREIGN_ELF,     /* 32-bit or big-endian */
    FORMAT_FOREIGN_PROGRAM, /* for Windows or macOS */
    FORMAT_SCRIPT,
    FORMAT_STATIC_ARCHIVE,
    FORMAT_THIN_ARCHIVE,
    FORMAT_ZIP,
    FORMAT_TAR,
    FORMAT_DEBIAN_PACKAGE,
    FORMAT_COMPRESSED,  /* a tarball or a single file */
    FORMAT_UNSUPPORTED, /* an archive or a file system that we cannot read */
};

enum {
    HEAD_SIZE = 512 /* a tar header */
};

struct head {
    char bytes[HEAD_SIZE];
    size_t size;
    enum format format;
    int filter;              /* for FORMAT_COMPRESSED, libarchive's code for the compression */
    const char *unsupported; /* for FORMAT_UNSUPPORTED, a clause that names the format */
};

/* Reads and recognises the bytes at `offset`. Returns head->format. */
enum format head_read(struct head *head, const struct source *source, uint64_t offset);

enum format format_of(const struct source *source);

/* Whether input/archive.c reads this format. */
bool format_is_archive(enum format format);

/* For a program or an object that we cannot parse: false only if a search finds no sign of device code in it. */
bool may_hold_device_code(const struct source *source);
