/* Every step can work. For each GPU, driver, installer and release in the catalog, the printed step is read as a user's
 * tools would read it, and what it would install or build is judged. */
#include "support/unit.h"

#include "advice/advice.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/drivers.h"
#include "catalog/torch_wheels.h"
#include "support/findings.h"
#include "support/images.h"

#include <ctype.h>
#include <stdio.h>

struct site {
    unsigned gpus[2]; /* the first fails; the second may be 0 */
    unsigned driver;
};

static const struct {
    enum installer installer;
    enum manager manager;
    const char *uv_project, *command;
} installers[] = {
    {INSTALLER_PIP, MANAGER_NONE, NULL, " -m pip install "},
    {INSTALLER_UV, MANAGER_NONE, NULL, "uv pip install --python /env/"},
    {INSTALLER_UV, MANAGER_NONE, "/project", "uv pip install --python /env/"},
    {INSTALLER_UV, MANAGER_PIXI, NULL, "pixi "},
};

static struct arena arena;
static size_t steps_judged;

#define require(condition, step) ((condition) ? (void)0 : give_up(#condition, site, step))

static void give_up(const char *condition, const struct site *site, const char *step)
{
    fail_msg("not %s on sm_%u and sm_%u with CUDA %u: %s", condition, site->gpus[0], site->gpus[1], site->driver, step);
}

static bool serves(unsigned driver, unsigned sm)
{
    return driver >= sm_first_cuda(sm) && (!sm_last_cuda(sm) || driver <= sm_last_cuda(sm)) &&
           sm_under_cuda(sm, driver) == sm;
}

/* Each GPU is visited alone, and beside an old and a new one, under each driver that serves them. */
static void for_each_site(void (*visit)(const struct site *site))
{
    static const unsigned companions[] = {0, 70, 120};
    size_t count;
    steps_judged = 0;
    for (const struct gpu_arch *arch = gpu_archs(&count); count--; arch++) {
        for (const struct driver_release *driver = driver_for_cuda(0); driver;
             driver = driver_for_cuda(driver->cuda + 1)) {
            for (size_t i = 0; i < COUNT_OF(companions) && serves(driver->cuda, arch->sm); i++) {
                unsigned other = companions[i];
                if (!other || (other != arch->sm && serves(driver->cuda, other) && !sm_needs_arm(arch->sm)))
                    visit(&(struct site){{arch->sm, other}, driver->cuda});
                arena_free(&arena);
            }
        }
    }
    assert_true(steps_judged > 1000);
}

static bool loads(const char *images, unsigned toolkit, unsigned sm, unsigned driver)
{
    if (!*images)
        return false;
    struct module module = module_of_names(&arena, images, toolkit);
    return judge_module(&module, &(struct target){.sm = sm, .cuda = driver}).cause == CAUSE_NONE;
}

/* Empty if the code loads. */
static struct strings steps_for(const struct site *site, struct library library, size_t installer, const char *images,
                                unsigned toolkit)
{
    struct device devices[] = {{.index = -1, .sm = site->gpus[0]}, {.index = -1, .sm = site->gpus[1]}};
    struct report report = {.driver.cuda = site->driver, .devices = devices, .device_count = site->gpus[1] ? 2 : 1};
    if (!*images || loads(images, toolkit, site->gpus[0], site->driver))
        return (struct strings){0};
    struct finding finding = finding_of(&arena, images, site->gpus[0], site->driver);
    finding.kernel = NULL;
    finding.module = module_of_names(&arena, images, toolkit);
    finding.library = library;
    finding.library.installer = installers[installer].installer;
    finding.library.manager = installers[installer].manager;
    finding.library.uv_project = installers[installer].uv_project;
    finding_explain(&arena, &report, &finding);
    bool bypasses_lock = false, mentions_lock = false;
    for (size_t i = 0; i < finding.fix.count; i++) {
        bypasses_lock |= installers[installer].uv_project && strstr(finding.fix.items[i], "uv pip install");
        mentions_lock |= strstr(finding.fix.items[i], "--no-sync") != NULL;
    }
    require(bypasses_lock == mentions_lock, finding.fix.items[0]);
    return finding.fix;
}

static const char *after(const char *step, const char *words)
{
    return strstr(step, words) ? strstr(step, words) + strlen(words) : NULL;
}

/* Whether the step says that it leaves this GPU out. */
static bool excuses(const char *step, unsigned sm)
{
    return cuda_of_version(after(step, " but not ")) == sm;
}

static const char *images_of_wheel(const struct site *site, unsigned cuda, unsigned release)
{
    struct text images = {0};
    for (const struct torch_variant *variant = torch_variants; variant->cuda; variant++) {
        const unsigned char *sms = sm_needs_arm(site->gpus[0]) ? variant->aarch64 : variant->x86_64;
        bool matches = variant->cuda == cuda && release >= variant->first_release && release <= variant->last_release;
        for (size_t i = 0; matches && i < TORCH_MOST_ARCHITECTURES && sms[i]; i++)
            text_addf(&images, "%ssm_%u", i ? "," : "", sms[i]);
    }
    return text_to_arena(&arena, &images);
}

static void judge_torch_step(const struct site *site, const char *step, unsigned python, const char *installed)
{
    unsigned cuda = major_of_version(after(step, TORCH_OFFICIAL_INDEX "/cu"));
    bool stays = !strstr(step, "in a new environment");
    struct version version =
        parse_version(after(step, strstr(step, "torch==") ? "torch==" : "from release "), USUAL_DIGITS);
    unsigned number = version.parts[0] * 100 + version.parts[1];
    require(version.count >= 2, step);
    require(!same_string(installed, arena_printf(&arena, "%u.%u.0+cu%u", number / 100, number % 100, cuda)), step);
    for (const struct torch_release *release = torch_releases; release->number; release++)
        if (release->number == number)
            require(stays == (python >= release->oldest_python && python <= release->newest_python), step);
    for (size_t i = 0; i < COUNT_OF(site->gpus) && site->gpus[i]; i++) {
        unsigned sm = site->gpus[i];
        bool runs =
            loads(images_of_wheel(site, cuda, number), cuda, sm, site->driver) && !toolkit_cannot_target(cuda, sm);
        require(runs != excuses(step, sm), step);
    }
    /* Only the label keeps another index from outranking this one. */
    require(!strstr(step, "torch==") || strstr(step, arena_printf(&arena, "+cu%u --index", cuda)), step);
    steps_judged++;
}

/* `start` is the subcommand, with its package if it takes one. */
static void judge_search(const struct site *site, const char *step, const char *start, const char *python)
{
    unsigned low = site->gpus[1] && site->gpus[1] < site->gpus[0];
    const char *second = site->gpus[1] ? arena_printf(&arena, ",%u.%u", DOTTED(site->gpus[!low])) : "";
    require(starts_with(after(step, ": kimgshim "),
                        arena_printf(&arena, "%s --gpu %u.%u%s --driver %u.%u --python %s", start,
                                     DOTTED(site->gpus[low]), second, DOTTED(site->driver), python)),
            step);
}

static void visit_torch_release(const struct site *site, const struct torch_release *release, unsigned cuda)
{
    const char *version = arena_printf(&arena, "%u.%u.0+cu%u", release->number / 100, release->number % 100, cuda);
    const char *images = images_of_wheel(site, cuda, release->number);
    for (size_t i = 0; i < 4 * COUNT_OF(installers); i++) {
        size_t installer = i / 4;
        unsigned python = i % 2 ? release->newest_python : release->oldest_python;
        struct library library = {.path = "/env/libtorch_cuda.so",
                                  .package = "torch",
                                  .torch = version,
                                  .cuda = cuda,
                                  .python = arena_printf(&arena, "/env/python3.%u", python),
                                  .pinned = i & 2};
        struct strings steps = steps_for(site, library, installer, images, cuda);
        for (size_t k = 0; k < steps.count; k++) {
            if (strstr(steps.items[k], ": kimgshim fix "))
                judge_search(site, steps.items[k], "fix", library.python);
            if (!strstr(steps.items[k], TORCH_OFFICIAL_INDEX))
                continue;
            /* A command must disturb no other package, and must outlast the next `uv run`. */
            if (strstr(steps.items[k], "torch=="))
                require(strstr(steps.items[k], installers[installer].command) && !library.pinned &&
                            !installers[installer].uv_project,
                        steps.items[k]);
            judge_torch_step(site, steps.items[k], python, version);
        }
    }
}

static void visit_torch(const struct site *site)
{
    for (const struct torch_variant *variant = torch_variants; variant->cuda; variant++)
        for (const struct torch_release *release = torch_releases; release->number; release++)
            if (release->number >= variant->first_release && release->number <= variant->last_release)
                visit_torch_release(site, release, variant->cuda);
}

static void another_pytorch_exists_for_the_python_and_runs_on_every_gpu(void **state)
{
    (void)state;
    for_each_site(visit_torch);
}

/* What a build makes of the numbers in its setting, as read in each project's source. */
static const char *images_of_build(const char *package, const char *step, const char *list)
{
    struct text images = {0};
    if (same_string(package, "flash-attn-3"))
        return "sm_80,sm_90a";
    for (const char *at = list; *at && !(at[0] == ' ' && (isupper((unsigned char)at[1]) || is_in(at[1], "/(upx")));
         at++) {
        if (!isdigit((unsigned char)*at) || isdigit((unsigned char)at[-1]) || at[-1] == '.')
            continue;
        unsigned sm = at[strspn(at, "0123456789")] == '.' ? cuda_of_version(at) : major_of_version(at);
        bool from_main = strstr(step, "main branch");
        if (same_string(package, "flash-attn") && !from_main && sm != 80 && sm != 90 && sm != 100 && sm != 120)
            continue;
        if (same_string(package, "transformer-engine") && sm > 100 && sm != 101 && sm != 110 && sm != 120)
            continue;
        text_addf(&images, "%ssm_%u", images.length ? "," : "", sm);
        if (from_main)
            text_addf(&images, ",compute_%u", sm);
    }
    return text_to_arena(&arena, &images);
}

/* Where the step names no toolkit, the user keeps the one that built the code. Where it does, any that it allows must
 * target the GPU, and the oldest is tried. */
static void judge_build_step(const struct site *site, const char *package, const char *step, const char *list,
                             unsigned toolkit)
{
    const char *range = after(step, "(needs CUDA ");
    unsigned first = cuda_of_version(range), last = range && strstr(range, " to ") == strchr(range, ' ')
                                                        ? cuda_of_version(after(range, " to "))
                                                        : first;
    for (size_t i = 0; i < COUNT_OF(site->gpus) && site->gpus[i]; i++) {
        unsigned sm = site->gpus[i];
        if (i && excuses(step, sm))
            continue;
        require(!toolkit_cannot_target(range ? first : toolkit, sm) && !toolkit_cannot_target(last, sm), step);
        require((range ? last : toolkit) / 10 <= site->driver / 10, step);
        unsigned used = range ? first : toolkit;
        require(
            loads(images_of_build(package, step, list), used < site->driver ? used : site->driver, sm, site->driver),
            step);
    }
    steps_judged++;
}

static void visit_project(const struct site *site, const struct project *project, size_t installer, bool own_build)
{
    const char *package = arena_strndup(&arena, project->packages, strcspn(project->packages, " *"));
    unsigned toolkit = own_build ? 124 : 130;
    struct library library = {.path = "/env/ops.so",
                              .package = package,
                              .version = "3.0",
                              .python = "/env/python3.12",
                              .built_locally = own_build,
                              .source = own_build ? "/src" : NULL};
    struct strings steps =
        steps_for(site, library, installer, site->gpus[0] / 10 == 8 ? "sm_75,sm_90" : "sm_80,sm_86", toolkit);
    for (size_t i = 0; i < steps.count; i++) {
        const char *step = steps.items[i], *search = after(step, ": kimgshim f");
        const char *list = project->setting.item ? after(step, project->setting.before) : NULL;
        if (search) {
            /* `fix` cannot change pixi's environments. */
            bool plans = installers[installer].manager != MANAGER_PIXI;
            require(i == 0 && !own_build && !project->no_wheels, step);
            judge_search(site, step, plans ? "fix" : arena_printf(&arena, "find %s", package), "/env/python3.12");
        } else if (list && strstr(step, " for capabilit")) {
            require(strstr(step, project->name), step);
            require(!strstr(step, "install") || strstr(step, installers[installer].command), step);
            judge_build_step(site, package, step, list, own_build ? toolkit : site->driver);
        }
    }
}

static void visit_projects(const struct site *site)
{
    for (const struct project *project = known_projects; project->name; project++)
        for (size_t i = 0; i < 2 * COUNT_OF(installers); i++)
            visit_project(site, project, i / 2, i % 2);
}

static void a_search_or_a_build_is_of_the_package_at_fault_and_serves_every_gpu(void **state)
{
    (void)state;
    for_each_site(visit_projects);
}

/* Each place lacks one thing, or several. */
static struct toolkit old_toolkit[] = {{"/old", 118, true}}, idle_toolkit[] = {{"/old", 90, true}, {"/any", 0, false}};
static const struct premises places[] = {
    {.lacks_command = true},
    {.command = "/own/kimgshim", .program = "/own/tool"},
    {.tool = TOOL_PIP},
    {.tool = TOOL_UV},
    {.tool = TOOL_ENSUREPIP},
    {.tool = TOOL_NONE},
    {.system_managed = true},
    {.access = ACCESS_DENIED},
    {.access = ACCESS_READ_ONLY},
    {.access = ACCESS_READ_ONLY, .in_image = true, .image = "/a: b.sif"},
    {.access = ACCESS_ELSEWHERE, .in_image = true},
    {.in_image = true},
    {.lacks_nvcc = true, .lacks_cxx = true, .lacks_cmake = true},
    {.toolkits = old_toolkit, .toolkit_count = 1},
    {.toolkits = idle_toolkit, .toolkit_count = 2},
    {.tied_package = "cupy_cuda11x"},
};

#define IN_VENV .path = "/env/ops.so", .version = "2.7.1", .python = "/env/python3.12"
#define IN_CONDA .version = "1.0", .installer = INSTALLER_CONDA, .environment = "/env", .cuda = 118
static const struct library owners[] = {
    {IN_VENV, .package = "ops", .installer = INSTALLER_PIP},
    {IN_VENV, .package = "cupy_cuda11x", .installer = INSTALLER_UV},
    {IN_VENV, .package = "torch", .installer = INSTALLER_PIP, .torch = "2.7.1+cu126", .cuda = 126},
    {IN_VENV, .package = "torch", .installer = INSTALLER_UV, .torch = "2.7.1+cu128", .cuda = 128},
    {IN_VENV, .package = "flash_attn", .installer = INSTALLER_UV, .links_libtorch = true},
    {IN_VENV, .package = "ops", .installer = INSTALLER_PIP, .source = "/src", .pinned_in = "/src: x/setup.py"},
    {IN_CONDA, .path = "/env/ops.so", .package = "ops"},
    {IN_CONDA, .path = "/env/libcublas.so.11", .package = "cudatoolkit"},
    {.path = "/build/ops", .cmake_build = "/build", .source = "/src"},
    {.path = "/src/ops.so", .links_libtorch = true, .source = "/src"},
    {.path = "/src/ops.so", .links_libtorch = true, .source = "/src", .torch = "2.9.0+cu130", .cuda = 130},
    {.path = "/src/ops.so", .links_libtorch = true, .source = "/src", .torch = "1.12.1+cu102", .cuda = 102},
    {.path = "/u/.cache/torch_extensions/ops/ops.so", .links_libtorch = true},
    {.path = "/app/ops.so", .unclaimed = true},
};

/* Whether one of the simple commands in the line starts with these words, after any variables. */
static bool runs(const char *line, const char *words)
{
    for (const char *at = line; (at = strstr(at, words)); at++)
        if (at == line || (at[-1] == ' ' && at - line > 1 && !starts_with(at - 2, "m ") && !starts_with(at - 2, "v ")))
            return true;
    return false;
}

static void judge_tools(const struct site *site, const struct library *library, const char *words, const char *command)
{
    const struct premises *place = &library->premises;
    const char *step = arena_printf(&arena, "%s: %s", words, command);
    bool searches = strstr(command, "kimgshim f"), by_pip = strstr(command, " -m pip "), by_uv = runs(command, "uv ");
    bool by_conda = runs(command, "conda install"), is_python = library->installer != INSTALLER_CONDA;
    if (searches && place->lacks_command)
        require(strstr(words, "install the kimgshim command"), step);
    if (place->program)
        require(!runs(command, "kimgshim ") && !by_uv && !by_conda, step);
    if (place->tool == TOOL_PIP || place->tool == TOOL_ENSUREPIP)
        require(!by_uv, step);
    if (place->tool == TOOL_UV || place->tool == TOOL_NONE)
        require(!by_pip, step);
    if (place->tool == TOOL_ENSUREPIP && is_python && (by_pip || searches))
        require(starts_with(command, "/env/python3.12 -m ensurepip && "), step);
    if (place->tool == TOOL_NONE && (by_uv || by_conda || searches))
        require(strstr(words, " or put it on PATH"), step);
    if (place->system_managed && strstr(command, "pip install"))
        require(strstr(command, " --break-system-packages"), step);
    if (place->lacks_cmake && runs(command, "cmake "))
        require(strstr(words, "install cmake"), step);
}

static void judge_compilers(const struct site *site, const struct library *library, const char *step)
{
    const struct premises *place = &library->premises;
    bool asks = strstr(step, "install the toolkit of CUDA ");
    if (place->lacks_nvcc)
        require(asks && strstr(step, "install a C++ compiler"), step);
    if (place->toolkits == old_toolkit && !asks)
        require(!toolkit_cannot_target(old_toolkit->release, site->gpus[0]), step);
    if (place->toolkits == idle_toolkit && toolkit_cannot_target(idle_toolkit->release, site->gpus[0]))
        require(strstr(step, "export CUDA_HOME=/any ") || strstr(step, "put /any/bin first on PATH"), step);
    if (library->pinned_in)
        require(strstr(step, "list of architectures in /src"), step);
}

static void judge_in_place(const struct site *site, const struct library *library, const struct strings *steps,
                           unsigned toolkit)
{
    const struct premises *place = &library->premises;
    bool changes = false, names_image = false;
    for (size_t i = 0; i < steps->count; i++) {
        const char *step = steps->items[i], *command = after(step, ": ");
        const char *words = arena_strndup(&arena, step, command ? (size_t)(command - step) - 2 : strlen(step));
        command = command ? command : "";
        bool writes = strstr(command, " install ") || strstr(command, "rm -r") || strstr(command, "--build") ||
                      strstr(command, "setup.py");
        require(!*command || is_in(*command, "/cekpru"), step); /* a program, and not the rest of a path */
        require(!strstr(step, "12.9 to 12.9") && !strstr(step, "11.8 to 11.8"), step);
        require(!strstr(step, " to 10.9") && !strstr(step, " to 11.9") && !strstr(step, " to 13.9"), step);
        require(i || (!starts_with(step, "or ") && !starts_with(step, "then ")), step);
        judge_tools(site, library, words, command);
        if (strstr(words, " for capabilit") ? !strstr(words, "if its publisher")
                                            : strstr(words, "compiled again") != NULL)
            judge_compilers(site, library, step);
        if (writes && place->access)
            require(strstr(words, place->in_image ? "in the definition of the " : "or in an environment of your own"),
                    step);
        /* Another major release of CUDA takes the place of libraries that other packages load by name. */
        if (strstr(command, "'cuda-version>=1") && !strstr(command, ">=11"))
            require(!strstr(library->path, "cublas") && (!place->tied_package || strstr(words, "replace pip's cupy")),
                    step);
        if (strstr(words, " made with CUDA ") && strstr(words, " or earlier"))
            require(cuda_of_version(after(words, " made with CUDA ")) < toolkit, step);
        changes |= writes || strstr(command, "kimgshim f");
        names_image |= strstr(words, "in the definition of the ") || strstr(words, "the container's image too");
        steps_judged++;
    }
    if (changes && place->in_image && library->package)
        require(names_image, steps->items[0]);
}

static void visit_places(const struct site *site)
{
    static const struct {
        const char *images;
        unsigned toolkit;
    } builds[] = {{"sm_75,sm_80", 118}, {"compute_75", 129}, {"compute_80,compute_90a", 124}};
    struct device device = {.index = -1, .sm = site->gpus[0]};
    struct report report = {.driver.cuda = site->driver, .devices = &device, .device_count = 1};
    for (size_t i = 0; !site->gpus[1] && i < COUNT_OF(builds) * COUNT_OF(owners) * COUNT_OF(places); i++) {
        size_t build = i % COUNT_OF(builds), rest = i / COUNT_OF(builds);
        if (loads(builds[build].images, builds[build].toolkit, device.sm, site->driver))
            continue;
        struct finding finding = finding_of(&arena, builds[build].images, device.sm, site->driver);
        finding.kernel = NULL;
        finding.module = module_of_names(&arena, builds[build].images, builds[build].toolkit);
        finding.library = owners[rest % COUNT_OF(owners)];
        finding.library.premises = places[rest / COUNT_OF(owners)];
        if (!finding.library.python && finding.library.premises.tool != TOOL_NONE)
            finding.library.premises.tool = TOOL_OWN; /* the others concern only pip and uv */
        finding_explain(&arena, &report, &finding);
        bool is_torch = same_string(finding.library.package, "torch");
        judge_in_place(site, &finding.library, &finding.fix, is_torch ? finding.library.cuda : builds[build].toolkit);
    }
}

static void a_step_can_be_followed_in_the_place_where_it_is_printed(void **state)
{
    (void)state;
    for_each_site(visit_places);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_pytorch_exists_for_the_python_and_runs_on_every_gpu),
        cmocka_unit_test(a_search_or_a_build_is_of_the_package_at_fault_and_serves_every_gpu),
        cmocka_unit_test(a_step_can_be_followed_in_the_place_where_it_is_printed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
