#include "support/unit.h"

#include "advice/advice.h"
#include "base/util.h"
#include "output/message.h"
#include "support/findings.h"

#include <limits.h>

static struct arena arena;
static const struct report bare_report;

static void print_finding(struct text *out, const char *title, const struct report *report, struct finding finding)
{
    finding_explain(&arena, report, &finding);
    text_addf(out, "# %s (%s)\n", title, cause_name(finding.cause));
    message_write(out, report, &finding, 4127, false);
}

static struct finding failing_with(struct finding finding, int error, const char *name)
{
    finding.error = error;
    finding.error_name = name;
    return finding;
}

static void print_unknown_kernels(struct text *out)
{
    struct finding finding = finding_of(&arena, "sm_70,sm_75", 86, 132);
    finding.kernel = "_ZN3cub17CUB_200802_SM_75011EmptyKernelIvEEvv";
    print_finding(out, "Thrust's dummy", &bare_report, finding);
    finding.kernel = NULL;
    finding.symbol = "_ZN3ops5tableE";
    finding.call = "cudaMemcpyToSymbol";
    print_finding(out, "a variable", &bare_report, finding);
    finding.symbol = NULL;
    finding.call = "cuLibraryGetModule";
    strings_add(&arena, &finding.candidates, "_Z3addPf");
    print_finding(out, "one candidate", &bare_report, finding);
    for (int i = 1; i < 6; i++)
        strings_add(&arena, &finding.candidates, arena_printf(&arena, "_Z5step%dPf", i));
    print_finding(out, "many candidates", &bare_report, finding);
    finding.module_is_typical = true;
    finding.severity = SEVERITY_WARNING;
    finding.call = finding.error_name = NULL;
    print_finding(out, "a load that only the driver's log shows", &bare_report, finding);
    finding.suspected = true;
    finding.error = 0;
    print_finding(out, "a suspect", &bare_report, finding);
}

static void print_other_origins(struct text *out)
{
    struct component components[] = {{"nvrtc", "/env/lib/libnvrtc.so.11.8.89", "11.8.89"}};
    struct report report = {.components = components, .component_count = 1};
    struct finding finding = finding_of(&arena, "sm_90@11.8", 120, 132);
    finding.origin = ORIGIN_RUN_TIME;
    finding.call = "cuModuleLoadData";
    finding.error_name = "CUDA_ERROR_NO_BINARY_FOR_GPU";
    print_finding(out, "made by the loaded NVRTC", &report, finding);
    finding.module.images[0].toolkit = 124;
    print_finding(out, "made by another compiler than the loaded one", &report, finding);
    finding.module.images[0].toolkit = 129;
    finding.library.path = NULL;
    print_finding(out, "made for the wrong GPU, by an unknown caller", &bare_report, finding);

    finding.origin = ORIGIN_FILE;
    finding.module.format = MODULE_CUBIN;
    finding.loader = "/app/server";
    finding.library.path = "/app/kernels.cubin";
    print_finding(out, "a loaded file", &bare_report, finding);
    finding.module = (struct module){.format = MODULE_UNRECOGNISED, .corruption = "not an image"};
    print_finding(out, "a file that is no image", &bare_report, failing_with(finding, 200, "CUDA_ERROR_INVALID_IMAGE"));
}

static void a_missing_fact_keeps_its_line_and_gives_its_reason(void **state)
{
    (void)state;
    struct text out = {0};
    print_unknown_kernels(&out);
    print_other_origins(&out);

    struct finding finding = failing_with(finding_of(&arena, "sm_86", 86, 132), 200, "cudaErrorInvalidKernelImage");
    finding.module.corruption = "fatbin entry at 0x1f40 claims 8192 bytes, 512 remain";
    print_finding(&out, "a file that was cut short", &bare_report, finding);
    print_finding(&out, "a refusal against the rules", &bare_report, finding_of(&arena, "sm_86", 86, 132));
    print_finding(&out, "a loader that is too old", &bare_report,
                  failing_with(finding_of(&arena, "sm_86", 86, 134), 227, "cudaErrorInsufficientLoaderVersion"));
    print_finding(&out, "a build that may have named no architecture", &bare_report,
                  finding_of(&arena, "sm_52", 86, 132));

    finding = finding_of(&arena, "sm_75,sm_120", 90, 132);
    finding.module.images[1].kind = IMAGE_OTHER;
    print_finding(&out, "an image of an unknown kind", &bare_report, finding);
    finding.module = (struct module){0};
    finding.library.path = NULL;
    print_finding(&out, "neither library nor images", &bare_report, finding);
    print_finding(&out, "an unknown GPU", &bare_report, finding_of(&arena, "sm_75", 0, 0));

    struct affected affected[] = {{.path = "/app/libops.so", .sm = 140, .count = 12, .count_complete = true},
                                  {.path = "/app/libbig.so", .sm = 140},
                                  {.path = "/app/libelsewhere.so", .sm = 75, .count = 9, .count_complete = true}};
    struct report report = {.affected = affected, .affected_count = COUNT_OF(affected)};
    print_finding(&out, "an incomplete count, and a GPU newer than the tables", &report,
                  finding_of(&arena, "sm_90,sm_120", 140, 150));
    affected[0] = (struct affected){.path = "/app/libops.so", .sm = 140, .modules = 30};
    affected[1].modules = 4;
    report.scan_unfinished = true;
    print_finding(&out, "no time to count kernels", &report, finding_of(&arena, "sm_90,sm_120", 140, 150));
    assert_matches_file(&out, "missing-facts.txt");
}

static char *repeated(const char *start, char filler, size_t length)
{
    char *string = arena_alloc(&arena, length + 1, 1);
    memset(string, filler, length);
    for (size_t i = 0; start[i]; i++)
        string[i] = start[i];
    return string;
}

static void a_message_fits_one_write_whatever_the_names(void **state)
{
    (void)state;
    for (size_t length = 20; length < 20000; length = length * 5 / 4) {
        struct finding finding = finding_of(&arena, "sm_75", 86, 132);
        const char *path = repeated("/\033[2J/", length % 2 ? '\n' : 'x', length);
        finding.kernel = finding.device.name = finding.call = finding.library.path = path;
        finding.library.package = finding.library.source = finding.library.setuptools_build = path;
        finding.library.other_copy = finding.library.pinned_in = path;
        finding.library.built_locally = true;
        finding_explain(&arena, &bare_report, &finding);
        struct text out = {0};
        message_write(&out, &bare_report, &finding, 4194304, false);
        assert_in_range(out.length, 1, PIPE_BUF);
        assert_null(strchr(text_str(&out), '\033'));
        assert_non_null(strstr(text_str(&out), "\n  fix:     add 8.6 to any fixed list of architectures in "));
        /* A command is shown whole or not at all. */
        const char *removal = strstr(text_str(&out), "rm -rf");
        assert_true(!removal || strstr(removal, "--no-build-isolation"));
        text_free(&out);
    }
}

static void colour_adds_nothing_but_escape_sequences(void **state)
{
    (void)state;
    struct finding finding = finding_of(&arena, "sm_75", 86, 132);
    struct text plain = {0}, coloured = {0}, stripped = {0};
    finding_explain(&arena, &bare_report, &finding);
    message_write(&plain, &bare_report, &finding, 1, false);
    message_write(&coloured, &bare_report, &finding, 1, true);
    for (const char *at = text_str(&coloured); *at; at++) {
        if (*at == '\033')
            at = strchr(at, 'm');
        else
            text_add_bytes(&stripped, at, 1);
    }
    assert_true(coloured.length > plain.length);
    assert_string_equal(text_str(&stripped), text_str(&plain));
    text_free(&plain);
    text_free(&coloured);
    text_free(&stripped);
}

static void the_error_text_is_short_and_safe_as_a_format(void **state)
{
    (void)state;
    static const char cuda_text[] = "no kernel image is available for execution on the device";
    char out[ERROR_TEXT_SIZE];
    struct finding finding = finding_of(&arena, "sm_75", 86, 132);
    finding_explain(&arena, &bare_report, &finding);
    message_error_text(out, cuda_text, &finding);
    assert_string_equal(out + strlen(cuda_text), " [sm_86, libops.so, scale<float>]");

    for (size_t length = 4; length < 300; length++) {
        finding.kernel_name = finding.library.path = repeated("%n\n", 'x', length);
        for (size_t own = 0; own < ERROR_TEXT_SIZE; own += 9) {
            const char *text = repeated("", 'e', own);
            memset(out, 1, sizeof out);
            message_error_text(out, text, &finding);
            assert_non_null(memchr(out, '\0', sizeof out));
            assert_true(starts_with(out, text));
            assert_null(strpbrk(out, "%\n"));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {

        cmocka_unit_test(a_missing_fact_keeps_its_line_and_gives_its_reason),
        cmocka_unit_test(a_message_fits_one_write_whatever_the_names),
        cmocka_unit_test(colour_adds_nothing_but_escape_sequences),
        cmocka_unit_test(the_error_text_is_short_and_safe_as_a_format),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
