/* Gathers the device code of one file for judging. For a static archive, it gathers that of all the members. */
#pragma once

#include "image/inventory.h"
#include "kimgshim/check/judge/results.h"
#include "kimgshim/check/open_budget.h"
#include "kimgshim/check/scan/compiler.h"

struct archive_object {
    const char *name;
    size_t first_item; /* in `standard` */
};

struct file_scan {
    struct arena arena;
    bool streamed;       /* the bytes cannot be read again */
    bool links_libtorch; /* set only if the file has device code */
    bool kernel_seen;    /* in a static archive, some member is known to have one */
    struct open_budget budget;
    struct compiler_scan compiler; /* for compiler_note */
    struct source source;
    void *buffer; /* holds `source`, if a small file was taken into memory */
    /* `embedded` holds the device code in data sections. It is judged only if `standard` has no kernels. */
    struct inventory standard, embedded;
    struct archive_object *objects;
    size_t object_count;
};

void scan_start(struct file_scan *scan, const struct results *results, const struct input *input);
void scan_free(struct file_scan *scan);

/* Adds a host ELF file: the file itself, or with `object` a member of it. */
void scan_add_elf(struct file_scan *scan, const struct input *input, const char *object);

/* Adds a file that is fatbins or one image. False if it is neither. */
bool scan_add_bare(struct file_scan *scan, const struct input *input);
