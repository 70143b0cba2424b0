#include "support/unit.h"

#include "base/util.h"
#include "findings/save.h"
#include "host/process.h"
#include "kimgshim/common/read_report.h"
#include "loaded/peek.h"
#include "output/json.h"
#include "support/images.h"
#include "support/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>

static struct report example_report(struct arena *arena, const char *path)
{
    struct finding *finding = arena_alloc(arena, 1, sizeof *finding);
    *finding = (struct finding){
        .error = 209,
        .library.path = path,
        .kernel = "_Z3addPf",
        .module = module_of_names(arena, "sm_80,sm_90a,compute_90", 129),
        .device.sm = 75,
        .target = {.sm = 75, .cuda = 129, .jit_forced = true},
        .cause = CAUSE_GPU_TOO_OLD,
    };
    finding->module.images[0].has_kernel = PRESENCE_NO;
    struct report report = {.findings = finding, .finding_count = 1, .process = {.host = "node", .pid = 1}};
    strings_add(arena, &report.environment, arena_printf(arena, "CUDA_HOME=%s", path));
    return report;
}

static struct report read_saved(struct scratch *scratch, const char *name)
{
    struct report report;
    assert_null(
        report_read_file(&scratch->arena, arena_printf(&scratch->arena, "%s/%s", scratch->directory, name), &report));
    return report;
}

static int count_files(const char *directory)
{
    DIR *listing = opendir(directory);
    int count = -2;
    while (listing && readdir(listing))
        count++;
    if (listing)
        closedir(listing);
    return count;
}

static void what_is_saved_is_read_back(void **state)
{
    struct scratch *scratch = *state;
    struct report saved = example_report(&scratch->arena, "/lib.so");
    struct module part = module_of_names(&scratch->arena, "compute_80", 129);
    saved.findings->module.parts = &part;
    saved.findings->module.part_count = 1;
    assert_int_equal(report_save(&saved, scratch->directory, &(struct report_file){0}), 0);

    struct report read = read_saved(scratch, "kimgshim-node-1.json");
    const struct module *module = &read.findings->module;
    assert_true(read.findings->target.jit_forced && read.findings->target.cuda == 129);
    assert_true(module->images[0].has_kernel == PRESENCE_NO && module->images[1].suffix == 'a');
    assert_int_equal(module->parts[0].images[0].version, 808);
    json_t *before = json_of_report(&saved), *after = json_of_report(&read);
    assert_true(json_equal(before, after));
    json_decref(before);
    json_decref(after);
}

/* Every member of these records is set, and none is zero. They are listed by position, so that a new member of any of
 * the structs stops this file from compiling until it has a value here. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"
/* clang-format off */
static const char *one_string[] = {"A=1"};
static struct image images[] = {{.kind = IMAGE_PTX, .sm = 80}};
static struct module parts[] = {{MODULE_PTX, images, 1, NULL, 0, "cut short"}};
static struct stack_frame native_stack[] = {{"/lib.so", "launch", 16}};
static struct python_frame python_stack[] = {{"train.py", "step", 7}};
static struct device devices[] = {{1, 86, "RTX 3090"}};
static struct affected affected[] = {{"/lib.so", 86, 3, true, {one_string, 1}, 2}};
static struct component components[] = {{"cudart", "/libcudart.so.12", "12.9"}};
#define FULL_LIBRARY \
    {"/lib.so", "0a1b", "ops", "1.0", INSTALLER_UV, LIBRARY_PARTIAL, "/env", "/env/bin/python", "/target", \
     "/source", "/source/build", "/cmake", "/source/setup.py", "/other", "2.5.1", 118, true, true, true, true, true, true, true, \
     true, MANAGER_PIXI, "/pixi.toml", "/project", true, false, false, false, false, NULL, NULL, {0}}
static struct finding full_finding = {
    SEVERITY_WARNING, 209, "cudaErrorNoKernelImageForDevice", "cudaLaunchKernel", 130, true, true, FULL_LIBRARY,
    "libops.so.1", "/loader.so", "/sibling.so", {"NVRTC", 128, "sm_121", true, FULL_LIBRARY, NULL}, "libnvidia-gpucomp",
    "_Z3addPf", "table", {one_string, 1}, {MODULE_PTX, images, 1, parts, 1, "cut short"},
    {1, 86, "RTX 3090"}, {86, 129, true, true, true}, 7, "train.py", "step", python_stack, 1, native_stack, 1,
    ORIGIN_FILE, 0, CAUSE_NOT_BUILT, "add(float*)", "a reason", {one_string, 1}};
static const struct report full_report = {
    {"575.57.08", "/libcuda.so.1", 129}, devices, 1, &full_finding, 1, affected, 1, false, "0.1.0", 1,
    {"aarch64", "Orin", "36.4.3", "/env/bin/python", "Ubuntu", "6.1", "docker", true},
    {"node", 1, {true, 3}, "slurm", "/home/me", {one_string, 1}}, {one_string, 1}, components, 1, NULL, {NULL, 0},
    false, false, false, false};
/* clang-format on */
#pragma GCC diagnostic pop

static bool is_address(const void *word)
{
    char byte;
    return peek(word, &byte, 1) == 1;
}

/* Compares two structs word by word, so that no member can be forgotten. Pointers need only both be set. */
static void assert_same_words(const char *name, const void *saved, const void *read, size_t size)
{
    for (size_t offset = 0; offset < size; offset += sizeof(void *)) {
        const void *before, *after;
        memcpy(&before, (const char *)saved + offset, sizeof before);
        memcpy(&after, (const char *)read + offset, sizeof after);
        if (before != after && !(is_address(before) && is_address(after)))
            fail_msg("saving loses the member at offset %zu of struct %s", offset, name);
    }
}

#define assert_same_members(tag, saved, read) assert_same_words(#tag, saved, read, sizeof(struct tag))

/* If a member were not saved, `kimgshim report` would give other advice than the shim did. */
static void every_member_of_a_finding_is_saved(void **state)
{
    struct scratch *scratch = *state;
    assert_int_equal(report_save(&full_report, scratch->directory, &(struct report_file){0}), 0);
    struct report read = read_saved(scratch, "kimgshim-node-1.json");
    assert_same_members(report, &full_report, &read);
    assert_same_members(finding, &full_finding, read.findings);
    assert_same_members(stack_frame, native_stack, read.findings->stack);
    assert_same_members(python_frame, python_stack, read.findings->python_stack);
    assert_same_members(device, devices, read.devices);
    assert_same_members(affected, affected, read.affected);
    assert_same_members(component, components, read.components);

    json_t *before = json_of_report(&full_report), *after = json_of_report(&read);
    assert_true(json_equal(before, after));
    json_decref(before);
    json_decref(after);
}

static void any_bytes_in_a_name_survive(void **state)
{
    struct scratch *scratch = *state;
    char every_byte[256] = {0};
    for (int byte = 1; byte < 256; byte++)
        every_byte[byte - 1] = (char)byte;
    const char *names[] = {every_byte, "\xef\xbf\xbd", "\xef\xbf\275ff", "\xed\xa0\x80", "\xc3", "\\xff", "zo\xc3\xab"};
    struct report_file file = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct report saved = example_report(&scratch->arena, names[i]);
        assert_int_equal(report_save(&saved, scratch->directory, &file), 0);
        struct report read = read_saved(scratch, "kimgshim-node-1.json");
        assert_string_equal(read.findings->library.path, names[i]);
        assert_string_equal(report_variable(&read, "CUDA_HOME"), names[i]);
    }
    assert_int_equal(count_files(scratch->directory), 1);
}

static void processes_with_the_same_host_and_pid_keep_their_own_files(void **state)
{
    struct scratch *scratch = *state;
    struct report_file first = {0}, second = {0};
    struct report a = example_report(&scratch->arena, "/a"), b = example_report(&scratch->arena, "/b");
    assert_int_equal(report_save(&a, scratch->directory, &first), 0);
    assert_int_equal(report_save(&b, scratch->directory, &second), 0);
    b.findings->library.path = "/b again";
    assert_int_equal(report_save(&b, scratch->directory, &second), 0);

    /* A forked child inherits what its parent remembers. */
    struct report_file inherited = first;
    a.process.pid = 2;
    assert_int_equal(report_save(&a, scratch->directory, &inherited), 0);

    assert_string_equal(read_saved(scratch, "kimgshim-node-1.json").findings->library.path, "/a");
    assert_string_equal(read_saved(scratch, "kimgshim-node-1-2.json").findings->library.path, "/b again");
    assert_int_equal(read_saved(scratch, "kimgshim-node-2.json").process.pid, 2);
    assert_int_equal(count_files(scratch->directory), 3);
}

static void directories_are_made_and_a_host_name_cannot_leave_them(void **state)
{
    struct scratch *scratch = *state;
    struct report report = example_report(&scratch->arena, "/a");
    report.process.host = "../x y";
    const char *directory = arena_printf(&scratch->arena, "%s/a//b/", scratch->directory);
    assert_int_equal(report_save(&report, directory, &(struct report_file){0}), 0);
    assert_string_equal(read_saved(scratch, "a/b/kimgshim-.._x_y-1.json").process.host, "../x y");
    assert_int_equal(report_save(&report, scratch_write(scratch, "file", ""), &(struct report_file){0}), ENOTDIR);
}

static void a_limit_on_file_size_gives_an_error_and_no_signal(void **state)
{
    struct scratch *scratch = *state;
    struct report report = example_report(&scratch->arena, "/a");
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, before.rlim_max}), 0);
    int error = report_save(&report, scratch->directory, &(struct report_file){0});
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(error, EFBIG);
    assert_int_equal(count_files(scratch->directory), 0);
}

static long until_failure, blocks_in_use;

static void *failing_malloc(size_t size)
{
    if (--until_failure == 0)
        return NULL;
    blocks_in_use++;
    return malloc(size);
}

static void counting_free(void *block)
{
    blocks_in_use -= block != NULL;
    free(block);
}

static void each_failed_allocation_of_jansson_leaves_no_file(void **state)
{
    struct scratch *scratch = *state;
    struct report report = example_report(&scratch->arena, "/\xff");
    json_set_alloc_funcs(failing_malloc, counting_free);
    long failing = 0;
    int error;
    do {
        until_failure = ++failing;
        error = report_save(&report, scratch->directory, &(struct report_file){0});
        assert_int_equal(error, until_failure > 0 ? 0 : ENOMEM);
        assert_int_equal(count_files(scratch->directory), error == 0);
        assert_int_equal(blocks_in_use, 0);
    } while (error);
    json_set_alloc_funcs(malloc, free);
    assert_true(failing > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(what_is_saved_is_read_back),
        scratch_test(every_member_of_a_finding_is_saved),
        scratch_test(any_bytes_in_a_name_survive),
        scratch_test(processes_with_the_same_host_and_pid_keep_their_own_files),
        scratch_test(directories_are_made_and_a_host_name_cannot_leave_them),
        scratch_test(a_limit_on_file_size_gives_an_error_and_no_signal),
        scratch_test(each_failed_allocation_of_jansson_leaves_no_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
