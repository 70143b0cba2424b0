/* A module as a running program gives it to CUDA: an address or a path, without a length. These functions read memory
 * with peek, so an address may be invalid. */
#pragma once

#include "loaded/objects.h"
#include "model/finding.h"
#include "track/object_file.h"

struct module_ref {
    enum code_origin origin;
    const char *path;    /* of the library or file that holds it; NULL for ORIGIN_RUN_TIME */
    const void *address; /* of the module itself, not its wrapper; NULL for ORIGIN_FILE */
    struct module module;
    bool is_scratch; /* the file was written during this run, or has no name, so it is no use to name it */
};

/* Reads the module's headers at `image`, which may be a fatbin wrapper. If `image` is NULL, reads the file at `path`.
 * False if there is nothing to read, or memory ran out. */
bool module_ref_read(struct arena *arena, const void *image, const char *path, struct module_ref *ref);

/* Sets the origin and path of a module that is in memory, from the object that holds its address. */
void module_ref_find_origin(struct arena *arena, struct module_ref *ref);

/* Makes no system call. */
bool module_ref_copy(struct arena *arena, const struct module_ref *ref, struct module_ref *copy);

/* Appends the module's kernels. False if that would decompress too much, or if its bytes are no longer available. */
bool module_ref_kernels(struct arena *arena, const struct module_ref *ref, struct strings *kernels);

/* Opens the module's bytes; call source_close afterwards. False if they are gone: a program may free or overwrite an
 * image once it is loaded. */
bool module_ref_open(struct arena *arena, const struct module_ref *ref, struct source *source);

/* Reads a module's headers through the object's file. For many modules this is faster than module_ref_read, because
 * their pages are not in memory. */
bool module_read_through_file(struct arena *arena, const struct object_file *file, const void *wrapper,
                              struct module *module);
