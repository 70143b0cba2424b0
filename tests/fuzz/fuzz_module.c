/* What a program passes to the driver: a fatbin with its compressed payloads, a cubin, or PTX. */
#include "support/fuzz.h"

#include "verdict/stub.h"

/* Imitates an image in a program's memory: CUDA gets no length, so reads succeed until the bytes end. */
static size_t read_until_end(const struct source *source, uint64_t position, void *buffer, size_t length)
{
    return source_read_some(source->context, position, buffer, length);
}

static void judge_stubs(struct arena *arena, const struct source *source, const struct module *module,
                        const struct target *target)
{
    size_t chosen;
    if (!chosen_image(module, target, &chosen))
        return;
    struct stubs stubs = stubs_find(arena, source, module, chosen, NULL);
    stubs_compare(source, &stubs, chosen);
    for (size_t i = 0; i < stubs.count; i++) {
        enum body body = stubs.items[i].module.images[chosen].body;
        REQUIRE(body_is_stub(body));
        REQUIRE(judge_stub(&stubs.items[i], target) != STUB_FAULT || body_is_fatal(body));
    }
    if (stubs.count)
        stubs_find(arena, source, module, chosen, stubs.items->kernel);
}

static void read_and_judge(const struct source *source)
{
    struct arena arena = {0};
    struct module module, copy;
    struct strings kernels = {0};
    REQUIRE(module_read(&arena, source, 0, &module) && module_copy(&arena, &module, &copy));
    module_kernels(&arena, source, &copy, &kernels);
    module_has_managed_variable(source, &copy);
    for (size_t i = 0; i < copy.image_count; i++)
        module_inspect(&arena, source, &copy.images[i], kernels.count ? kernels.items[0] : NULL);

    static const struct target targets[] = {
        {.sm = 75, .cuda = 114}, {.sm = 87, .cuda = 129, .jit_disabled = true}, {.sm = 121, .jit_forced = true}};
    for (const struct target *target = targets; target < targets + 3; target++) {
        struct verdict verdict = judge_module(&copy, target);
        REQUIRE(!copy.corruption || verdict.cause == CAUSE_BAD_IMAGE);
        for (size_t i = 0; i < copy.image_count; i++)
            REQUIRE(image_rejection_reason(&copy.images[i], target, &verdict));
        judge_stubs(&arena, source, &copy, target);
    }
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct source bytes = source_of_bytes(data, size);
    read_and_judge(&bytes);
    read_and_judge(&(struct source){.read = read_until_end, .context = &bytes, .size = SOURCE_SIZE_UNKNOWN});
    return 0;
}
