#include "kimgshim/check/open_budget.h"

#include "verdict/library.h"

enum {
    ALWAYS_OPENED = 16 * 1024, /* large enough for nvcc's link module, and nearly every other without kernels */
    TOOLKIT_BUDGET = 4 << 20,

    /* A module is opened while the total stays within the limit for its sort, so that the more useful sorts are left
     * with room. Whether a small module that cannot load has any kernels decides the verdict. The names in a large one
     * go into the message. The names in those that load are only counted. */
    LIMIT_FOR_SMALL_FAILING = 64 << 20,
    LIMIT_FOR_LARGE_FAILING = 48 << 20,
    LIMIT_FOR_LOADING = 32 << 20,
    IMAGE_LIMIT = 16 << 20, /* one image is in memory twice, as stored and decompressed */

    /* A library such as PyTorch's has too many kernels to name. Smaller limits save time and memory there, and still
     * leave room for a stale object. */
    LARGE_FILE = 64 << 20,
    LARGE_FILE_DIVISOR = 8,
    IMAGE_LIMIT_IN_LARGE_FILE = 2 << 20,
};

struct open_budget open_budget_of(const struct check_options *options, uint64_t file_size)
{
    return (struct open_budget){.options = options,
                                .large_file = file_size != SOURCE_SIZE_UNKNOWN && file_size > LARGE_FILE};
}

static bool take(uint64_t *spent, uint64_t cost, uint64_t limit)
{
    if (*spent > limit || cost > limit - *spent)
        return false;
    *spent += cost;
    return true;
}

static bool toolkit_matters(const struct check_options *options, const struct module *module)
{
    for (size_t gpu = 0; gpu < options->machine.device_count; gpu++)
        for (size_t i = 0; i < module->image_count; i++)
            if (image_toolkit_matters(&module->images[i], &options->targets[gpu]))
                return true;
    return false;
}

static bool fails_somewhere(const struct check_options *options, const struct module *module)
{
    for (size_t gpu = 0; gpu < options->machine.device_count; gpu++)
        if (judge_module(module, &options->targets[gpu]).cause != CAUSE_NONE)
            return true;
    return false;
}

bool open_budget_take_for_toolkit(struct open_budget *budget, const struct inventory_item *item)
{
    const struct image *image = module_fullest_image(&item->module);
    /* The first module may exceed the budget, because a file whose modules are all large has a toolkit too. */
    uint64_t limit = budget->for_toolkits ? TOOLKIT_BUDGET : IMAGE_SIZE_LIMIT;
    return image && open_budget_may_need(budget, image) && toolkit_matters(budget->options, &item->module) &&
           take(&budget->for_toolkits, image_unpacked_size(image), limit);
}

bool open_budget_may_need(const struct open_budget *budget, const struct image *image)
{
    uint64_t size = image_unpacked_size(image) > image->stored_size ? image_unpacked_size(image) : image->stored_size;
    if (budget->options->kernels)
        return image->stored_size <= IMAGE_SIZE_LIMIT;
    return size <= (budget->large_file ? IMAGE_LIMIT_IN_LARGE_FILE : IMAGE_LIMIT);
}

static bool take_for_names(struct open_budget *budget, const struct module *module, uint64_t cost)
{
    bool small = cost <= LARGEST_WITHOUT_KERNELS, fails = fails_somewhere(budget->options, module);
    uint64_t limit = !fails ? LIMIT_FOR_LOADING : small ? LIMIT_FOR_SMALL_FAILING : LIMIT_FOR_LARGE_FAILING;
    if (budget->large_file && !(fails && small))
        limit /= LARGE_FILE_DIVISOR;
    return (fails || small || !budget->skipped_large) && take(&budget->for_names, cost, limit);
}

bool open_budget_take(struct open_budget *budget, const struct inventory_item *item)
{
    const struct image *image = module_fullest_image(&item->module);
    if (!image)
        return false;
    uint64_t cost = image_unpacked_size(image);
    if (open_budget_may_need(budget, image) &&
        (budget->options->kernels || open_budget_take_for_toolkit(budget, item) || cost <= ALWAYS_OPENED ||
         take_for_names(budget, &item->module, cost)))
        return true;
    /* Until one module has been opened, the next is worth opening for the file's toolkit. */
    budget->skipped_large |= budget->for_names > 0;
    return false;
}
