/* Advice to install another of PyTorch's builds, for PyTorch itself, what comes with it, and its extensions. */
#include "advice/advice.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/torch_wheels.h"
#include "output/phrases.h"

#include <stdlib.h>

static bool comes_in_variants(const struct situation *situation)
{
    return situation->project->torch_wheel && situation->prebuilt;
}

/* Whether replacing PyTorch's wheel is the way to this library, or must come before rebuilding it. */
static bool depends_on_torch_wheel(const struct situation *situation)
{
    const struct library *library = situation->library;
    if (library->installer == INSTALLER_CONDA || library->installer == INSTALLER_DPKG)
        return false;
    /* Thor is the first Jetson that the official wheels are made for. */
    if (sm_is_jetson(situation->sm) && sm_canonical(situation->sm) < 110)
        return false;
    if (project_is_pytorch(situation->project) && !situation->prebuilt)
        return false;
    if (comes_in_variants(situation) && situation->finding->origin != ORIGIN_RUN_TIME)
        return project_is_pytorch(situation->project) || !sm_is_jetson(situation->sm);
    return library->torch && strstr(library->torch, "+cu") && toolkit_cannot_target(library->cuda, situation->sm);
}

static const char *installed_version(const struct situation *situation)
{
    const struct library *library = situation->library;
    return library->torch ? library->torch : project_is_pytorch(situation->project) ? library->version : NULL;
}

static bool needs_aarch64(const struct situation *situation)
{
    return sm_is_jetson(situation->sm) || same_string(situation->report->machine.cpu, "aarch64");
}

static bool choose_wheel(const struct situation *situation, struct torch_wheel *wheel)
{
    const char *version = installed_version(situation), *variant = version ? strstr(version, "+cu") : NULL;
    /* On a simulated Jetson, the installed wheel says nothing about the one for the board's CPU. */
    bool aarch64 = needs_aarch64(situation),
         other_cpu = aarch64 && same_string(situation->report->machine.cpu, "x86_64");
    struct torch_wheel installed = {
        .cuda = variant ? (unsigned)strtoul(variant + strlen("+cu"), NULL, 10) : situation->library->cuda,
        .release = torch_release_of(version),
        .fails = project_is_pytorch(situation->project) && !other_cpu,
    };
    return torch_wheel_for(&situation->finding->target, situation->wanted.sms, situation->wanted.count, aarch64,
                           installed, wheel);
}

/* The 8 of ".../python3.8"; 0 if the name does not say. */
static unsigned python_minor(const struct library *library)
{
    const char *name = library->python ? file_name_of(library->python) : "";
    return starts_with(name, "python3.") ? (unsigned)strtoul(name + strlen("python3."), NULL, 10) : 0;
}

static void add_torch_requirement(struct text *out, const char *version, unsigned release)
{
    unsigned installed = torch_release_of(version);
    if (release == installed && version[strspn(version, "0123456789.")] != 'a' && !strstr(version, "dev"))
        add_argument(out, "torch==%.*s", (int)strcspn(version, "+"), version);
    else if (installed && release > installed)
        add_argument(out, "torch>=%u.%u", release / 100, release % 100);
    else
        add_argument(out, "torch==%u.%u.*", release / 100, release % 100);
}

static void add_command(struct text *out, const struct situation *situation, struct torch_wheel wheel)
{
    const struct library *library = situation->library;
    unsigned needed = torch_oldest_python(wheel.release);
    if (python_minor(library) && python_minor(library) < needed) {
        text_addf(out, ", in a new environment with Python 3.%u or later: pip install", needed);
    } else {
        text_add(out, ": ");
        add_install_command(out, library);
        text_add(out, " --force-reinstall");
    }
    add_torch_requirement(out, installed_version(situation), wheel.release);
    /* Left behind, these would refuse to import beside another release or variant. */
    if (library->with_torchvision || same_string(situation->project->name, "torchvision"))
        text_add(out, " torchvision");
    if (library->with_torchaudio || same_string(situation->project->name, "torchaudio"))
        text_add(out, " torchaudio");
    text_addf(out, " --index-url " TORCH_INDEX "cu%u", wheel.cuda);
}

static void name_wheel(struct text *step, const struct situation *situation, struct torch_wheel wheel, bool extension)
{
    text_addf(step, "%sinstall PyTorch's cu%u build%s, which covers capability %u.%u (that needs ",
              extension ? "first " : "", wheel.cuda, needs_aarch64(situation) ? " for aarch64" : "",
              DOTTED(situation->sm));
    add_toolkits_for(step, situation->sm);
    text_add(step, ")");
    if (wheel.lacks)
        text_addf(step, " but not %u.%u", DOTTED(wheel.lacks));
    if (!project_is_pytorch(situation->project) && !extension)
        text_addf(step, " and brings its own %s",
                  situation->finding->origin == ORIGIN_RUN_TIME ? "compiler" : owner_title(situation));
    /* A copy outside any package, such as a LibTorch download, is not replaced by pip. */
    if (from_python_package(situation->library) || situation->library->torch)
        add_command(step, situation, wheel);
}

void advise_torch_wheel(struct plan *plan, const struct situation *situation)
{
    const struct library *library = situation->library;
    bool extension =
        library->links_libtorch && !comes_in_variants(situation) && !project_is_pytorch(situation->project);
    bool depends = depends_on_torch_wheel(situation);
    struct torch_wheel wheel;
    if (depends && choose_wheel(situation, &wheel)) {
        name_wheel(&plan->step, situation, wheel, extension);
        plan->replaces_package = !extension;
        plan->prepares = extension;
    } else if (extension && library->installer != INSTALLER_CONDA && library->torch &&
               toolkit_cannot_target(library->cuda, situation->sm)) {
        text_add(&plan->step, "first install a PyTorch built with ");
        add_toolkits_for(&plan->step, situation->sm);
        text_addf(&plan->step, "; this one has CUDA %u.%u, and its extensions must match it", DOTTED(library->cuda));
        plan->prepares = true;
    } else if (depends && project_is_pytorch(situation->project)) {
        plan->none_published = situation->sm < TORCH_OLDEST_SM;
    }
}
