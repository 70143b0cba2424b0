#include "support/unit.h"

#include "base/util.h"
#include "catalog/drivers.h"
#include "kimgshim/gpus/gpu_option.h"
#include "support/images.h"
#include "verdict/verdict.h"

#include <stdio.h>
#include <stdlib.h>

static struct arena arena;

static unsigned cuda_of(const char *text)
{
    struct driver_release release;
    assert_true(driver_parse(text, &release));
    return release.cuda;
}

static unsigned sm_of(const char *text)
{
    struct gpu_choice gpu;
    struct text error = {0};
    assert_true(gpu_parse(text, &gpu, &error));
    return gpu.sm;
}

/* Returns how many results the row holds. */
static size_t check_recorded_row(char *row, const unsigned *gpus)
{
    const char *driver = strsep(&row, "\t"), *toolkit = strsep(&row, "\t"), *images = strsep(&row, "\t");
    struct module module = module_of_names(&arena, images, cuda_of(toolkit));
    size_t results = 0;
    for (const char *result; (result = strsep(&row, "\t\n")) && *result; gpus++) {
        if (same_string(result, "-"))
            continue;
        struct verdict verdict = judge_module(&module, &(struct target){.sm = *gpus, .cuda = cuda_of(driver)});
        long expected = same_string(result, "crash") ? LOAD_INVALID_IMAGE : strtol(result, NULL, 10);
        if (verdict.error != expected || (verdict.cause == CAUSE_NONE) != !expected || verdict.cause == CAUSE_UNKNOWN)
            fail_msg("%s from CUDA %s on sm_%u, driver %s: the driver says %s, the rules %d (%s)", images, toolkit,
                     *gpus, driver, result, verdict.error, cause_name(verdict.cause));
        results++;
    }
    return results;
}

static void the_rules_give_every_recorded_result_of_the_driver(void **state)
{
    (void)state;
    FILE *file = fopen(TESTS_DIR "/unit/data/driver-verdicts.tsv", "re");
    assert_non_null(file);
    char line[512];
    unsigned gpus[32] = {0};
    size_t results = 0;
    while (fgets(line, sizeof line, file)) {
        if (starts_with(line, "driver\t")) {
            char *rest = line + strlen("driver\ttoolkit\timages\t");
            for (size_t i = 0; rest && *rest; i++)
                gpus[i] = sm_of(strsep(&rest, "\t\n"));
        } else if (line[0] != '#') {
            results += check_recorded_row(line, gpus);
        }
    }
    fclose(file);
    assert_int_equal(results, 2310);
}

static void assert_cause(const struct module *module, struct target target, const char *cause, long error)
{
    struct verdict verdict = judge_module(module, &target);
    assert_string_equal(verdict.cause ? cause_name(verdict.cause) : "loads", cause);
    assert_int_equal(verdict.error, error);
}

static void each_cause_has_a_scenario(void **state)
{
    (void)state;
    static const struct {
        const char *images;
        struct target target;
        const char *cause;
        long error;
    } scenarios[] = {
        {"sm_86", {.sm = 86, .cuda = 132, .jit_forced = true}, "jit-forced", 209},
        {"sm_86,compute_80", {.sm = 86, .cuda = 132, .jit_forced = true}, "loads", 0},
        {"sm_75", {.sm = 86, .cuda = 132, .jit_forced = true}, "gpu-too-new", 209},
        {"compute_80", {.sm = 86, .cuda = 132, .jit_disabled = true}, "jit-disabled", 223},
        {"compute_80", {.sm = 86, .cuda = 132, .jit_missing = true}, "jit-missing", 221},
        {"sm_80,compute_80", {.sm = 86, .cuda = 132, .jit_missing = true}, "loads", 0},
        {"compute_80,compute_90a", {.sm = 120, .cuda = 129}, "ptx-shadowed", 218},
        {"sm_80@13.2,compute_80@13.2", {.sm = 90, .cuda = 131}, "ptx-too-new", 222},
        {"sm_80@13.0", {.sm = 80, .cuda = 129}, "driver-too-old", 200},
        {"sm_80", {.sm = 80, .cuda = 114}, "driver-too-old", 200},
        {"sm_80,sm_90", {.sm = 87, .cuda = 129}, "jetson", 209},
        {"sm_87", {.sm = 89, .cuda = 129}, "gpu-too-new", 209},
        {"sm_80,sm_90a,sm_100a", {.sm = 103, .cuda = 132}, "arch-specific", 209},
        {"sm_90a", {.sm = 120, .cuda = 132}, "gpu-too-new", 209},
        {"sm_37@11.1,sm_50@11.1,compute_37@11.1", {.sm = 35, .cuda = 114}, "gpu-too-old", 209},
        {"sm_80,sm_90,sm_100,sm_120", {.sm = 110, .cuda = 132}, "not-built", 209},
        {"sm_80", {.sm = 0, .cuda = 132}, "unknown", 209},
        /* GPUs and drivers that are newer than the tables. */
        {"sm_120", {.sm = 125, .cuda = 150}, "loads", 0},
        {"sm_120,compute_120f", {.sm = 140, .cuda = 150}, "arch-specific", 209},
        {"sm_120,compute_90", {.sm = 140, .cuda = 150}, "loads", 0},
    };
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct module module = module_of_names(&arena, scenarios[i].images, 129);
        assert_cause(&module, scenarios[i].target, scenarios[i].cause, scenarios[i].error);
    }
}

static void only_the_chosen_image_must_hold_the_kernel(void **state)
{
    (void)state;
    struct module module = module_of_names(&arena, "sm_75,sm_80,compute_75", 129);
    module.images[0].has_kernel = PRESENCE_NO;
    assert_cause(&module, (struct target){.sm = 75}, "kernel-not-in-image", 0);
    assert_cause(&module, (struct target){.sm = 86}, "loads", 0);
}

static void what_cannot_be_read_is_never_called_missing(void **state)
{
    (void)state;
    struct module module = module_of_names(&arena, "sm_75,sm_80", 129);
    module.images[1].kind = IMAGE_OTHER;
    assert_cause(&module, (struct target){.sm = 90}, "unknown", 209);
    assert_cause(&module, (struct target){.sm = 75}, "loads", 0);
    module.corruption = "cut short";
    assert_cause(&module, (struct target){.sm = 90}, "bad-image", 200);
}

static void an_older_driver_skips_concatenated_images(void **state)
{
    (void)state;
    struct module module = module_of_names(&arena, "sm_80,compute_90,compute_86", 130);
    module.images[0].concatenated = module.images[1].concatenated = true;
    assert_cause(&module, (struct target){.sm = 80, .cuda = 131}, "driver-too-old", 209);
    assert_cause(&module, (struct target){.sm = 80, .cuda = 132}, "loads", 0);
    assert_ptr_equal(judge_module(&module, &(struct target){.sm = 90, .cuda = 131}).image, &module.images[2]);
    assert_ptr_equal(judge_module(&module, &(struct target){.sm = 90, .cuda = 132}).image, &module.images[1]);
}

static void tile_ir_loads_only_where_nvidia_says_so(void **state)
{
    (void)state;
    struct module module = module_of_names(&arena, "sm_90,compute_90", 133);
    module.images[1] = (struct image){.kind = IMAGE_TILE, .sm = 90, .version = 1303};
    assert_cause(&module, (struct target){.sm = 120, .cuda = 133}, "loads", 0);
    assert_cause(&module, (struct target){.sm = 120, .cuda = 132}, "unknown", 209);
    assert_cause(&module, (struct target){.sm = 120, .cuda = 133, .jit_disabled = true}, "unknown", 209);
    assert_cause(&module, (struct target){.sm = 120, .cuda = 129}, "driver-too-old", 209);
    assert_cause(&module, (struct target){.sm = 86, .cuda = 133}, "unknown", 209);
    assert_cause(&module, (struct target){.sm = 75, .cuda = 133}, "gpu-too-old", 209);
}

static void a_device_linked_module_loads_if_every_part_does(void **state)
{
    (void)state;
    struct module module = module_of_names(&arena, "sm_75", 129);
    struct module parts[] = {module_of_names(&arena, "sm_75,compute_75", 129), module_of_names(&arena, "sm_75", 129)};
    module.parts = parts;
    module.part_count = 1;
    assert_cause(&module, (struct target){.sm = 90}, "loads", 0);
    assert_cause(&module, (struct target){.sm = 90, .jit_disabled = true}, "jit-disabled", 223);
    module.part_count = 2;
    assert_cause(&module, (struct target){.sm = 90}, "gpu-too-new", 209);
}

static void headers_alone_show_most_formats_that_are_too_new(void **state)
{
    (void)state;
    struct module module = module_of_names(&arena, "sm_80,sm_120", 130);
    module.images[0].toolkit = module.images[1].toolkit = 0;
    assert_cause(&module, (struct target){.sm = 80, .cuda = 129}, "driver-too-old", 200);
}

static void each_image_is_chosen_or_has_a_rejection_reason(void **state)
{
    (void)state;
    struct module module = module_of_names(&arena, "sm_75,sm_80,sm_86,sm_90", 129);
    struct target target = {.sm = 89};
    struct verdict verdict = judge_module(&module, &target);
    const char *reasons[] = {"for an older GPU", "usable, but the driver picks another", "chosen", "for a newer GPU"};
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        assert_string_equal(image_rejection_reason(&module.images[i], &target, &verdict), reasons[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rules_give_every_recorded_result_of_the_driver),
        cmocka_unit_test(each_cause_has_a_scenario),
        cmocka_unit_test(only_the_chosen_image_must_hold_the_kernel),
        cmocka_unit_test(what_cannot_be_read_is_never_called_missing),
        cmocka_unit_test(an_older_driver_skips_concatenated_images),
        cmocka_unit_test(tile_ir_loads_only_where_nvidia_says_so),
        cmocka_unit_test(a_device_linked_module_loads_if_every_part_does),
        cmocka_unit_test(headers_alone_show_most_formats_that_are_too_new),
        cmocka_unit_test(each_image_is_chosen_or_has_a_rejection_reason),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
