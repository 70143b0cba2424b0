#include "output/phrases.h"

#include "base/demangle.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/drivers.h"
#include "output/schema.h"
#include "output/title.h"

enum {
    HEADLINE_NAME_LIMIT = 80,
    BRIEF_NAME_LIMIT = 32,
};

/* A key that sorts images by architecture. It is never 0. */
static uint64_t rank_of(const struct image *image)
{
    return ((uint64_t)image->sm + 1) << 8 | (unsigned char)image->suffix;
}

static const struct image *next_in(const struct module *module, enum image_kind kind, uint64_t after,
                                   const struct image *next)
{
    for (size_t i = 0; i < module->image_count; i++) {
        const struct image *image = &module->images[i];
        if (image->kind == kind && rank_of(image) > after && (!next || rank_of(image) < rank_of(next)))
            next = image;
    }
    return next;
}

static const struct image *next_image(const struct module *module, enum image_kind kind, uint64_t after)
{
    const struct image *next = next_in(module, kind, after, NULL);
    for (size_t i = 0; i < module->part_count; i++)
        next = next_in(&module->parts[i], kind, after, next);
    return next;
}

void phrase_images(struct text *out, const struct module *module)
{
    enum {
        MOST_LISTED = 48 /* of one kind; only a corrupt file has more */
    };
    static const char *const titles[] = {
        [IMAGE_CUBIN] = "machine code for",    [IMAGE_PTX] = "PTX for",
        [IMAGE_TILE] = "Tile IR for",          [IMAGE_LTO] = "link-time code for",
        [IMAGE_OTHER] = "unreadable code for",
    };
    size_t start = out->length;
    for (size_t i = 0; i < COUNT_OF(image_kind_order); i++) {
        enum image_kind kind = image_kind_order[i];
        const struct image *image = next_image(module, kind, 0);
        if (image)
            text_addf(out, "%s%s", out->length > start ? "; " : "", titles[kind]);
        char name[IMAGE_NAME_SIZE];
        for (size_t count = 0; image && count < MOST_LISTED; count++, image = next_image(module, kind, rank_of(image)))
            text_addf(out, " %s", image_name(image, name));
        text_add(out, image ? " ..." : "");
    }
    bool readable = !module->corruption && module->format != MODULE_UNRECOGNISED;
    if (out->length == start)
        text_add(out, readable ? "no images" : "nothing readable");
    else if (!readable)
        text_add(out, "; the rest is unreadable");
    else if (!next_image(module, IMAGE_PTX, 0) && !next_image(module, IMAGE_OTHER, 0))
        text_add(out, "; no PTX");
}

void phrase_owner(struct text *out, const struct library *library)
{
    const char *tool = installer_name(library->installer);
    if (library->package)
        text_addf(out, "%s%s%s%s%s%s", library->package, library->version ? " " : "",
                  library->version ? library->version : "", tool ? ", " : "", tool ? tool : "",
                  library->editable ? ", editable" : "");
    else if (library->installer == INSTALLER_RPM)
        text_add(out, "probably in an rpm package");
    else if (library->source || library->cmake_build)
        text_add(out, "your own build");
    else if (library->unclaimed)
        text_add(out, "in no package");
}

void phrase_driver(struct text *out, unsigned cuda)
{
    const struct driver_release *release = driver_for_cuda(cuda);
    if (release)
        text_addf(out, "driver %u (CUDA %u.%u)", release->branch, DOTTED(cuda));
    else
        text_addf(out, "a driver for CUDA %u.%u", DOTTED(cuda));
}

const char *headline_start(const struct finding *finding)
{
    switch (finding->cause) {
    case CAUSE_BAD_IMAGE:
        return "damaged kernel image";
    case CAUSE_STUB_KERNEL:
        return "only a stub";
    case CAUSE_UNKNOWN:
    case CAUSE_NONE:
        if (finding->error == LOAD_NO_BINARY)
            return "the driver found no kernel image";
        return finding->error ? "the driver refused the kernel image" : "unreadable kernel image";
    default:
        return cause_is_in(finding->cause, OBSTACLE_CAUSES) ? "no kernel image can load" : "no kernel image";
    }
}

static void add_subject(struct text *out, const struct finding *finding, enum name_length length)
{
    struct arena arena = {0};
    const char *label = finding->symbol && !finding->kernel ? "variable" : "kernel";
    const char *name = finding->kernel_name ? finding->kernel_name : finding->kernel;
    if (!name)
        name = name_demangle(&arena, finding->symbol);
    /* If the module has only one kernel, that must be the one that cannot run. */
    if (!name && finding->candidates.count == 1 && !finding->module_is_typical)
        name = name_demangle(&arena, finding->candidates.items[0]);
    if (name && !name_is_probe(name)) {
        text_addf(out, ", %s ", label);
        size_t start = out->length;
        name_shorten(out, name, HEADLINE_NAME_LIMIT);
        if (length == NAME_BRIEF && out->length - start > BRIEF_NAME_LIMIT)
            text_truncate(out, start + strcspn(out->data + start, "<"));
    }
    arena_free(&arena);
}

static void add_place(struct text *out, const struct finding *finding)
{
    const struct compiler *compiler = &finding->compiler;
    struct text title = {0};
    bool titled = title_of_finding(&title, finding);
    if (cause_is_in(finding->cause, COMPILER_CAUSES)) {
        text_addf(out, ", because %s %u.%u", compiler->name, DOTTED(compiler->release));
        if (!same_string(text_str(&title), compiler->name))
            text_addf(out, " (%s)", text_str(&title));
        text_add(out, finding->cause == CAUSE_COMPILER_TOO_OLD ? " is too old" : " is too new");
    } else if (finding->origin == ORIGIN_RUN_TIME) {
        text_add(out, " in run-time code");
        if (compiler->name && compiler->used)
            text_addf(out, " from %s %u.%u%s", compiler->name, DOTTED(compiler->release), titled ? "," : "");
        text_addf(out, "%s%s", titled ? " loaded by " : "", text_str(&title));
    } else {
        text_addf(out, " in %s", titled ? text_str(&title) : "an unknown library");
    }
    text_free_part(out, &title);
}

void phrase_headline(struct text *out, const struct finding *finding, enum name_length length)
{
    if (finding->jit_seconds)
        text_addf(out, "the driver has spent %u s compiling PTX", finding->jit_seconds);
    else
        text_add(out, headline_start(finding));
    if (finding->target.sm)
        text_addf(out, " for sm_%u", finding->target.sm);
    else
        text_add(out, " for this GPU");
    add_place(out, finding);
    add_subject(out, finding, length);
    if (finding->cause == CAUSE_STUB_KERNEL)
        text_addf(out, ", which %s", body_in_words(finding_body(finding)));
    if (finding->runtime)
        text_addf(out, ", whose CUDA %u runtime is newer than the driver", finding->runtime / 10);
    text_add(out, finding->suspected ? " (suspected)" : "");
}

static bool is_listed(const struct rejected_image *list, size_t count, const struct image *image)
{
    for (size_t i = 0; i < count; i++) {
        const struct image *other = &list[i].image;
        if (other->kind == image->kind && other->sm == image->sm && other->suffix == image->suffix)
            return true;
    }
    return false;
}

struct rejected_image *rejected_images(struct arena *arena, const struct finding *finding, size_t *count)
{
    const struct module *module = &finding->module;
    struct verdict verdict = judge_module(module, &finding->target);
    struct rejected_image *list = NULL;
    *count = 0;
    for (size_t part = 0; part <= module->part_count; part++) {
        const struct module *holder = part ? &module->parts[part - 1] : module;
        for (size_t i = 0; i < holder->image_count; i++) {
            const struct image *image = &holder->images[i];
            if (part && image != verdict.image && is_listed(list, *count, image))
                continue;
            const char *why = image_rejection_reason(image, &finding->target, &verdict);
            if (!ARENA_APPEND(arena, list, *count, (struct rejected_image){*image, why}))
                return list;
        }
    }
    return list;
}
