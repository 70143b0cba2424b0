#include "catalog/architectures.h"
#include "catalog/drivers.h"
#include "catalog/libraries.h"
#include "kimgshim/check/check.h"

#include <inttypes.h>

enum {
    KERNELS_NAMED = 3,             /* without --kernels */
    CODE_VERSION_OF_CUDA_13 = 108, /* its libraries still hold some older cubins */
    SAMPLE_LIMIT = 4 << 20,        /* bytes unpacked only to learn a toolkit */
};

/* One file while it is judged. */
struct hearing {
    const struct request *request;
    struct code *code;
    struct inventory *inventory;
    const struct source *source; /* NULL if the bytes are gone */
    bool optional;               /* an environment is healthy without it */
    bool strict;                 /* every module must load */
};

static void refuse_huge_images(struct arena *arena, struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->count && !inventory->trouble; i++) {
        const struct module *module = &inventory->items[i].module;
        for (size_t k = 0; k < module->image_count; k++) {
            const struct image *image = &module->images[k];
            char name[IMAGE_NAME_SIZE];
            if (image->payload_size > IMAGE_SIZE_LIMIT && !inventory->trouble)
                inventory->trouble = arena_printf(
                    arena, "%s image at 0x%" PRIx64 " claims %" PRIu64 " bytes unpacked, over the limit of 1 GiB",
                    image_name(image, name), image->offset, image->payload_size);
        }
    }
}

static unsigned toolkit_of(const struct module *module)
{
    for (size_t i = 0; i < module->image_count; i++)
        if (module->images[i].toolkit)
            return module->images[i].toolkit;
    return 0;
}

static void open_cheapest_cubin(const struct hearing *hearing)
{
    struct inventory *inventory = hearing->inventory;
    struct inventory_item *cheapest = NULL;
    for (size_t i = 0; i < inventory->count; i++) {
        struct inventory_item *item = &inventory->items[i];
        const struct image *image = module_fullest_image(&item->module);
        if (toolkit_of(&item->module))
            return;
        if (image && image->kind == IMAGE_CUBIN && !item->opened &&
            (!cheapest || inventory_cost(item) < inventory_cost(cheapest)))
            cheapest = item;
    }
    if (cheapest && hearing->source && inventory_cost(cheapest) <= SAMPLE_LIMIT)
        inventory_open(&hearing->code->arena, hearing->source, inventory, cheapest);
}

/* Machine code needs a driver of its toolkit's major release, which entry headers do not give. Unopened modules are
 * taken to be no older than the oldest toolkit seen in the file. */
static void learn_toolkits(const struct hearing *hearing)
{
    const struct inventory *inventory = hearing->inventory;
    unsigned oldest = 0;
    open_cheapest_cubin(hearing);
    for (size_t i = 0; i < inventory->count; i++) {
        unsigned toolkit = toolkit_of(&inventory->items[i].module);
        if (toolkit && (!oldest || toolkit < oldest))
            oldest = toolkit;
    }
    for (size_t i = 0; i < inventory->count; i++) {
        const struct module *module = &inventory->items[i].module;
        for (size_t k = 0; k < module->image_count; k++) {
            struct image *image = &module->images[k];
            if (image->kind == IMAGE_CUBIN && !image->toolkit &&
                (image->version >= CODE_VERSION_OF_CUDA_13 || oldest < 130))
                image->toolkit = oldest;
        }
    }
}

static struct library_verdict judge(const struct hearing *hearing, struct arena *arena, const struct target *target,
                                    bool naming)
{
    struct library_verdict verdict;
    uint64_t budget = naming ? UINT64_MAX : 0;
    judge_inventory(arena, hearing->source, hearing->inventory, hearing->code->dispatches, target, &budget, &verdict);
    return verdict;
}

static bool fails(const struct library_verdict *verdict)
{
    return verdict->state == LIBRARY_MISSING || (verdict->state == LIBRARY_PARTIAL && !verdict->lacking_only_specific);
}

/* The first driver under which a file that loads still does; 0 if any driver for this GPU will do. */
static unsigned oldest_driver(const struct hearing *hearing, struct target target)
{
    const struct gpu_arch *arch = gpu_arch_of(target.sm);
    unsigned first = arch ? arch->first_toolkit : target.cuda, low = first, high = target.cuda;
    while (low < high) {
        target.cuda = low + (high - low) / 2;
        struct library_verdict verdict = judge(hearing, &hearing->code->arena, &target, false);
        if (fails(&verdict))
            low = target.cuda + 1;
        else
            high = target.cuda;
    }
    return low > first ? low : 0;
}

/* 0 unless every module could be read. */
static size_t count_kernels(const struct hearing *hearing)
{
    size_t count = 0;
    for (size_t i = 0; i < hearing->inventory->count; i++) {
        struct inventory_item *item = &hearing->inventory->items[i];
        if (hearing->source)
            inventory_open(&hearing->code->arena, hearing->source, hearing->inventory, item);
        if (item->has_kernels == PRESENCE_UNKNOWN && module_fullest_image(&item->module))
            return 0;
        count += item->kernels.count;
    }
    return count;
}

static const char *object_holding(const struct hearing *hearing, const struct module *module)
{
    const struct code *code = hearing->code;
    for (size_t object = 0, i = 0; hearing->inventory == &code->standard && object < code->object_count; object++) {
        size_t end = object + 1 < code->object_count ? code->objects[object + 1].first_item : code->standard.count;
        for (; i < end; i++)
            if (code->standard.items[i].module.images == module->images)
                return code->objects[object].name;
    }
    return NULL;
}

static void answer_for(const struct hearing *hearing, struct arena *arena, const struct target *target,
                       struct answer *answer)
{
    const struct request *request = hearing->request;
    struct library_verdict verdict = judge(hearing, &hearing->code->arena, target, hearing->strict || request->kernels);
    *answer = (struct answer){.state = verdict.state, .cause = verdict.cause, .fails = fails(&verdict)};
    answer->modules_lacking = verdict.modules_lacking;
    answer->kernels_lacking = verdict.lacking.count;
    if (verdict.state == LIBRARY_PARTIAL)
        answer->kernel_count = count_kernels(hearing);
    if (verdict.cause != CAUSE_NONE) {
        module_copy(arena, &verdict.example, &answer->example);
        answer->object = arena_strdup(arena, object_holding(hearing, &verdict.example));
    }
    for (size_t i = 0; i < verdict.lacking.count && (request->kernels || i < KERNELS_NAMED); i++)
        strings_add(arena, &answer->kernels, verdict.lacking.items[i]);
    if (request->driver_assumed && !hearing->optional && !answer->fails && verdict.state != LIBRARY_UNKNOWN)
        answer->oldest_driver = oldest_driver(hearing, *target);
}

static const char *unknown_image(struct arena *arena, const struct answer *answer)
{
    for (size_t i = 0; i < answer->example.image_count; i++)
        if (answer->example.images[i].kind == IMAGE_OTHER)
            return arena_printf(arena, "the image at 0x%" PRIx64 " is of a kind that kimgshim cannot read",
                                answer->example.images[i].offset);
    return "kimgshim cannot tell whether its code loads";
}

static void fill_record(const struct hearing *hearing, struct arena *arena, struct record *record)
{
    const struct request *request = hearing->request;
    struct module pool;
    record->optional = hearing->optional;
    record->dispatches = hearing->code->dispatches;
    record->pooled = hearing->inventory->pooled;
    record->library.links_libtorch = hearing->code->links_libtorch;
    if (inventory_pool(&hearing->code->arena, hearing->inventory, &pool))
        module_copy(arena, &pool, &record->images);
    record->answers = arena_alloc(arena, request->machine.device_count, sizeof *record->answers);
    for (size_t gpu = 0; record->answers && gpu < request->machine.device_count; gpu++) {
        answer_for(hearing, arena, &request->targets[gpu], &record->answers[gpu]);
        if (record->answers[gpu].state == LIBRARY_UNKNOWN && !record->trouble)
            record->trouble = unknown_image(arena, &record->answers[gpu]);
    }
}

/* Trouble may turn up only while a later GPU is judged, and then spoils every answer. */
static void spoil(const struct request *request, struct record *record, const char *trouble)
{
    record->trouble = trouble;
    for (size_t gpu = 0; record->answers && gpu < request->machine.device_count; gpu++)
        record->answers[gpu] = (struct answer){.state = LIBRARY_UNKNOWN, .cause = CAUSE_UNKNOWN};
}

static bool has_code(const struct hearing *hearing)
{
    bool found = false;
    refuse_huge_images(&hearing->code->arena, hearing->inventory);
    learn_toolkits(hearing);
    inventory_find_kernels(&hearing->code->arena, hearing->source, hearing->inventory, &found);
    return found;
}

void judge_code(struct survey *survey, const struct input *input, struct code *code)
{
    struct hearing hearing = {.request = survey->request, .code = code, .inventory = &code->standard};
    hearing.optional = !input->named && library_is_optional(input->path);
    hearing.source = code->streamed ? NULL : &code->source;
    bool found = has_code(&hearing);
    if (!found && !code->standard.trouble) {
        hearing.inventory = &code->outside;
        found = has_code(&hearing);
    }
    hearing.strict = !code->dispatches && !hearing.inventory->pooled;
    if (!found && !hearing.inventory->trouble && !code->arena.exhausted)
        return;
    struct record *record = survey_add(survey, input);
    if (record && found)
        fill_record(&hearing, survey->arena, record);
    if (record && (hearing.inventory->trouble || code->arena.exhausted))
        spoil(survey->request, record,
              code->arena.exhausted ? "out of memory" : arena_strdup(survey->arena, hearing.inventory->trouble));
}
