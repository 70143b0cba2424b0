#include "support/unit.h"

#include "base/util.h"
#include "catalog/architectures.h"
#include "catalog/drivers.h"
#include "kimgshim/common/gpu_option.h"

static void gpus_are_read_as_people_type_them(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        unsigned sm;
    } typed[] = {
        {"sm_86", 86},
        {"SM86", 86},
        {"86", 86},
        {"8.6", 86},
        {"8.6+PTX", 86},
        {"compute_80", 80},
        {"sm_90a", 90},
        {"12.0", 120},
        {"14.2", 142},
        {"RTX 3090", 86},
        {"rtx3090", 86},
        {"3090", 86},
        {"2080ti", 75},
        {"NVIDIA GeForce RTX 3090", 86},
        {"NVIDIA GeForce RTX 4070 Ti SUPER", 89},
        {"NVIDIA A100-SXM4-80GB", 80},
        {"NVIDIA H100 80GB HBM3", 90},
        {"Tesla V100-PCIE-16GB", 70},
        {"Tesla K40m", 35},
        {"Tesla M40 24GB", 52},
        {"GTX 960M", 50},
        {"GTX 960", 52},
        {"a6000", 86},
        {"Quadro P4000", 61},
        {"Quadro RTX 6000", 75},
        {"RTX 8000", 75},
        {"NVIDIA RTX 6000 Ada Generation", 89},
        {"NVIDIA B300 SXM6 AC", 103},
        {"GB200", 100},
        {"NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", 120},
        {"NVIDIA GB10", 121},
        {"Orin", 87},
        {"Jetson AGX Orin", 87},
        {"Jetson Orin Nano", 87},
        {"Jetson Nano", 53},
        {"Xavier NX", 72},
        {"Thor", 110},
        {"NVIDIA GeForce RTX 3060 Laptop GPU", 86},
        {"NVIDIA GH200 480GB", 90},
        {"T4", 75},
        {"L40S", 89},
    };
    for (size_t i = 0; i < COUNT_OF(typed); i++) {
        struct gpu_choice gpu = {0};
        struct text error = {0};
        if (!gpu_parse(typed[i].text, &gpu, &error) || gpu.sm != typed[i].sm)
            fail_msg("%s gave sm_%u; %s", typed[i].text, gpu.sm, text_str(&error));
    }
}

static void every_example_in_the_table_is_a_known_name(void **state)
{
    (void)state;
    size_t count;
    for (const struct gpu_arch *arch = gpu_archs(&count); count--; arch++) {
        struct gpu_choice gpu = {0};
        struct text error = {0};
        if (arch->example && (!gpu_parse(arch->example, &gpu, &error) || gpu.sm != sm_canonical(arch->sm)))
            fail_msg("%s gave sm_%u; %s", arch->example, gpu.sm, text_str(&error));
    }
}

/* C drops the NUL of a string that exactly fills its array, without a warning. */
static void every_product_fits_its_array(void **state)
{
    (void)state;
    size_t count, products = 0;
    for (const struct gpu_arch *arch = gpu_archs(&count); count--; arch++)
        for (const gpu_product *name = arch->products; **name; name++, products++)
            assert_non_null(memchr(*name, '\0', sizeof *name));
    assert_true(products > 100);
}

static void assert_refused(const char *list, const char *beginning)
{
    struct gpu_choice gpus[2];
    size_t count = 0;
    struct text error = {0};
    assert_false(gpu_parse_list(list, gpus, COUNT_OF(gpus), &count, &error));
    text_truncate(&error, strlen(beginning));
    assert_string_equal(text_str(&error), beginning);
    text_free(&error);
}

static void an_unknown_or_ambiguous_name_gets_the_nearest_ones(void **state)
{
    (void)state;
    assert_refused("RTX 3091", "'RTX 3091' is not a known GPU; nearest: RTX 3090 (8.6);");
    assert_refused("RTX 6000", "'RTX 6000' could be more than one GPU: RTX 6000 Ada (8.9), Quadro RTX 6000 (7.5);");
    assert_refused("GT 730", "'GT 730' could be more than one GPU: GT 730 (3.5), GT 730 (2.1);");
    assert_refused("Radeon", "'Radeon' is not a known GPU; give a name");
    assert_refused("nvidia", "'nvidia' is not a known GPU; give a name");
    assert_refused("8.6, 8.5 ", "'8.5' is not the capability of any GPU; nearest: 8.0, 8.6");
    assert_refused(" ,", "no GPU is named");
    assert_refused("75,80,86", "at most 2 GPUs");
}

static void lists_take_commas_and_semicolons(void **state)
{
    (void)state;
    struct gpu_choice gpus[4];
    size_t count = 0;
    assert_true(gpu_parse_list("7.5; rtx 5090 ,sm_80,", gpus, COUNT_OF(gpus), &count, &(struct text){0}));
    assert_int_equal(count, 3);
    assert_int_equal(gpus[0].sm, 75);
    assert_string_equal(gpus[1].product, "RTX 5090");
    assert_int_equal(gpus[2].sm, 80);
}

static void drivers_are_read_by_branch_or_by_cuda_version(void **state)
{
    (void)state;
    struct driver_release release;
    const char *same[] = {"575", "575.57.08", "575.57", "12.9", "12.9.1"},
               *bad[] = {"", "12", "10.7", "r", "1.2.3.4", "99"};
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        assert_true(driver_parse(same[i], &release));
        assert_memory_equal(&release, (&(struct driver_release){575, 129, 808}), sizeof release);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(driver_parse(bad[i], &release));
    assert_true(driver_parse("576.02", &release));
    assert_int_equal(release.cuda, 129);
    assert_true(driver_parse("15.1", &release));
    assert_int_equal(release.cuda, 151);
    assert_int_equal(cuda_of_ptx_isa(805), 125);
    assert_int_equal(cuda_of_ptx_isa(1001), 141);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gpus_are_read_as_people_type_them),
        cmocka_unit_test(every_example_in_the_table_is_a_known_name),
        cmocka_unit_test(every_product_fits_its_array),
        cmocka_unit_test(an_unknown_or_ambiguous_name_gets_the_nearest_ones),
        cmocka_unit_test(lists_take_commas_and_semicolons),
        cmocka_unit_test(drivers_are_read_by_branch_or_by_cuda_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
