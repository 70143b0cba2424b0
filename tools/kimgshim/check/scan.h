/* The device code of one file, gathered for judging. A static archive gathers that of all its members. */
#pragma once

#include "image/inventory.h"
#include "kimgshim/check/results.h"

struct object {
    const char *name;
    size_t first_item; /* in `standard` */
};

struct code {
    struct arena arena;
    bool dispatches;
    bool names_wanted; /* of a file that streams, the kernels must be named while they pass */
    bool streamed;     /* the bytes are gone */
    bool links_libtorch;
    struct source source;
    void *buffer; /* holds `source`, if a small file was taken into memory */
    /* The second has what lies outside the standard sections, and counts only if the first has no kernels. */
    struct inventory standard, outside;
    struct object *objects;
    size_t object_count;
};

void code_start(struct code *code, const struct survey *survey, const struct input *input);
void code_free(struct code *code);

/* Adds a host ELF file: the file itself, or with `object` a member of it. */
void code_add_elf(struct code *code, const struct input *input, const char *object);

/* Adds a file that is fatbins, a cubin or PTX. False if it is none of them. */
bool code_add_bare(struct code *code, const struct input *input);
