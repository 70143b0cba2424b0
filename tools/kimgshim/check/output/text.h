/* The parts of the text output. */
#pragma once

#include "kimgshim/check/judge/advise.h"
#include "kimgshim/check/judge/packages.h"
#include "kimgshim/check/output/kernels.h"
#include "kimgshim/common/page.h"

/* text_table.c: the table of packages, or of environments if there are several. */
void print_table(struct page *page, const struct results *results);

/* text_packages.c: that table, and the findings. */
void print_packages(struct page *page, const struct results *results);
void print_compiler_failure(struct page *page, const struct results *results, const struct record *record, size_t gpu,
                            gpu_set gpus);

/* text_coverage.c: the answers to --gpu all and to --baseline. */
void print_coverage(struct page *page, const struct results *results);
void print_comparison(struct page *page, const struct results *results);

/* "7.5-9.0, 12.0", or "". It is only for hardware->every_gpu. */
const char *gpu_ranges(struct arena *arena, const struct hardware *hardware, gpu_set gpus);

/* text_files.c: the same for each file, under --files; and each file's images, where there is no GPU. */
void print_files(struct page *page, const struct results *results);
void print_listing(struct page *page, const struct results *results);

/* text_notes.c: the GPUs that the driver does not support, what was assumed about it, and what was not read. */
void print_unsupported_gpus(struct page *page, const struct hardware *hardware);
void print_driver_notes(struct page *page, const struct results *results);
void print_unread(struct page *page, const struct results *results);

/* text_parts.c has the rest. */
const char *plural(size_t count, const char *one, const char *many);

/* If only one directory or archive was given, its own name is omitted, since it would repeat on every row. */
const char *shorter_path(const struct results *results, const char *path, const char *short_path);
const char *short_path(const struct results *results, const struct record *record);

/* Prints the text and frees it. */
void print_part(struct page *page, struct text *text);

void print_line(struct page *page, const char *label, const char *value);
void print_driver(struct page *page, unsigned cuda);
void print_named_driver(struct page *page, const struct hardware *hardware, size_t gpu);
void print_images(struct page *page, const struct module *module);

/* Prints "sm_80, sm_90", or with `labels` "sm_80 (A100), sm_90". */
void print_gpus(struct page *page, const struct hardware *hardware, gpu_set gpus, bool labels);

/* Prints every GPU, with each driver that was not assumed. */
void print_hardware(struct page *page, const struct hardware *gpus);

void print_cell(struct page *page, enum style style, const struct hardware *hardware, size_t gpu, const char *text);
void print_table_head(struct page *page, const struct hardware *hardware, const char *title);

/* "torch 2.5.1", or the path of a file that is in no package. */
const char *package_title(const struct results *results, const struct checked_package *package);
void print_package_name(struct page *page, const struct results *results, const struct checked_package *package);

/* Prints the first few of a list's items, and then "and N more". Starts as {.page = page}. */
struct short_list {
    struct page *page;
    size_t count, shown;
    size_t start; /* of the list in the line */
    struct strings names;
};

/* Counts one more item, and returns whether the caller should print it. */
bool short_list_next(struct short_list *list);

/* Counts and prints a name, unless an earlier call had the same. */
void short_list_add(struct short_list *list, struct arena *arena, const char *name);
void short_list_end(const struct short_list *list);

/* Each of these prints whole lines about one file on one GPU. */
void print_library(struct page *page, const struct record *record, size_t gpu);
void print_kernels(struct page *page, const struct results *results, const struct named_kernels *missing);

/* The lines from "library:" to "cause:". `gpus` are those named as needed. */
void print_facts(struct page *page, const struct results *results, const struct record *record, size_t gpu,
                 gpu_set gpus);
void print_fix(struct page *page, const struct strings *fix);
