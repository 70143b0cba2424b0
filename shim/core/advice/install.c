/* Advice to install another build of a package. */
#include "advice/advice.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/drivers.h"
#include "catalog/torch_wheels.h"

const char *owner_title(const struct advice_context *context)
{
    const struct library *library = context->library;
    if (context->project->name)
        return context->project->name;
    return library->package ? library->package : library->path ? file_name_of(library->path) : "the library";
}

bool from_python_package(const struct library *library)
{
    return library->package && installed_by_python(library);
}

const char *manifest_title(const struct library *library)
{
    return library->manifest ? library->manifest : "pixi's manifest";
}

static void add_jetpack_release(struct text *out, const char *l4t)
{
    unsigned jetpack = jetpack_for_l4t(major_of_version(l4t));
    if (jetpack)
        text_addf(out, "JetPack %u", jetpack);
    else
        text_add(out, "your JetPack release");
    if (l4t)
        text_addf(out, " (Jetson Linux %s)", l4t);
}

void advise_jetpack(struct fix_list *fixes, const struct advice_context *context)
{
    const struct project *project = context->project;
    if (fixes->replaces_package || !(sm_is_jetson(context->sm) || context->report->machine.jetson))
        return;
    struct text *words = &fixes->step.words;
    fixes->step.needs = NEEDS_CHANGE;
    text_addf(words, "install the %s build made for ", owner_title(context));
    add_jetpack_release(words, context->report->machine.l4t);
    if (project->is_pytorch) {
        text_add(words, ", or rebuild with ");
        setting_write(words, &project->setting, &context->wanted, true);
        fixes->rebuilds = true;
    } else if (!project->closed_source) {
        text_add(words, ", if there is one");
    }
    if (toolkit_cannot_target(context->toolkit, context->sm)) {
        text_addf(words, "; capability %u.%u needs ", DOTTED(context->sm));
        add_toolkits_for(words, context->sm);
    } else if (from_python_package(context->library) && same_string(context->report->machine.cpu, "aarch64")) {
        text_add(words, "; ordinary aarch64 wheels are built for servers");
    }
}

void advise_jetpack_if_downloaded(struct fix_list *fixes, const struct advice_context *context)
{
    if (!context->library->unclaimed || !sm_is_jetson(context->sm))
        return;
    text_add(&fixes->step.words, "if you downloaded it, take the build made for ");
    add_jetpack_release(&fixes->step.words, context->report->machine.l4t);
    text_add(&fixes->step.words, " instead");
}

/* The build is named because conda's solver would otherwise choose a CPU build, or one for CUDA 12.0, which installs
 * beside any CUDA 12. conda-forge is named because PyTorch's own channel ended at CUDA 12.4. pixi takes its channels
 * from the manifest. */
static void add_conda_pytorch(struct text *out, const struct library *library, const struct gpu_arch *arch)
{
    text_addf(out, "%s 'pytorch=*=%s*'", library->manager == MANAGER_PIXI ? "" : " -c conda-forge",
              torch_conda_build(arch->first_toolkit));
}

void advise_conda_builds(struct fix_list *fixes, const struct advice_context *context)
{
    const struct library *library = context->library;
    if (library->installer != INSTALLER_CONDA || !library->package ||
        !toolkit_cannot_target(library->cuda, context->sm))
        return;
    const struct gpu_arch *arch = gpu_arch_of(context->sm);
    /* A program loads NVIDIA's libraries by names that include the major release. The solver moves only conda's own
     * packages along, so it would remove a library that one of pip's still needs. */
    unsigned nearest = library->cuda > arch->first_toolkit ? arch->last_toolkit : arch->first_toolkit;
    bool changes_major = nearest / 10 != library->cuda / 10;
    if (context->project->closed_source && !library->torch && changes_major)
        return;
    fixes->step.needs = changes_major ? NEEDS_MAJOR_UNUSED : 0;
    text_addf(&fixes->step.words, "move the environment from CUDA %u.%u to builds for ", DOTTED(library->cuda));
    add_toolkits_for(&fixes->step.words, context->sm);
    struct text *command = begin_change(&fixes->step, library);
    add_install_command(command, library);

    if (library->torch || context->project->is_pytorch)
        add_conda_pytorch(command, library, arch);
    /* cudatoolkit ended with CUDA 11. */
    if (!context->project->is_pytorch && !same_string(library->package, "cudatoolkit"))
        add_argument(command, "%s", library->package);
    /* Builds for a later major release than the driver's would not start. */
    unsigned driver = context->finding->target.cuda;
    if (library->cuda > arch->first_toolkit)
        add_argument(command, "cuda-version<%u", arch->last_toolkit / 10 + 1);
    else if (driver >= arch->first_toolkit)
        add_argument(command, "cuda-version>=%u.%u,<%u", DOTTED(arch->first_toolkit), driver / 10 + 1);
    else
        add_argument(command, "cuda-version>=%u.%u", DOTTED(arch->first_toolkit));
    fixes->offers_build = true;
}

/* For what `kimgshim find` cannot search: conda's and the system's packages, and downloads. */
void advise_other_build(struct fix_list *fixes, const struct advice_context *context)
{
    const struct library *library = context->library;
    const struct project *project = context->project;
    struct text *words = &fixes->step.words;
    enum cause cause = context->finding->cause;
    bool blocked = cause_is_in(cause, OBSTACLE_CAUSES);
    if (context->finding->origin == ORIGIN_RUN_TIME || fixes->replaces_package || fixes->none_published ||
        fixes->prepares || fixes->searches || fixes->offers_build || sm_is_jetson(context->sm) ||
        (from_python_package(library) && !project->closed_source && !blocked))
        return;
    fixes->step.needs = NEEDS_CHANGE;
    if (blocked) {
        fixes->step.needs |= NEEDS_NEW_BUILD;
        fixes->step.toolkits.last = context->finding->target.cuda;
        text_addf(words, "install a build of %s made with CUDA %u.%u or earlier", owner_title(context),
                  DOTTED(context->finding->target.cuda));
    } else if (release_dropped_gpu(context)) {
        text_addf(words, "install a release of %s before %s, which dropped the GPUs below %u.%u", project->name,
                  project->dropped_in, DOTTED(project->dropped_below));
        if (toolkit_cannot_target(context->toolkit, context->sm) || toolkit_cannot_target(library->cuda, context->sm)) {
            text_add(words, ", in its build for ");
            add_toolkits_for(words, context->sm);
        } else if (library->installer == INSTALLER_CONDA && library->package) {
            add_install_command(begin_change(&fixes->step, library), library);
            add_argument(&fixes->step.command, "%s<%s", library->package, project->dropped_in);
        }
    } else if (toolkit_cannot_target(context->toolkit, context->sm)) {
        text_addf(words,
                  project->closed_source && (from_python_package(library) || library->installer == INSTALLER_CONDA)
                      ? "replace the packages that use %s with builds for "
                      : "install a build of %s made with ",
                  owner_title(context));
        add_toolkits_for(words, context->sm);
    } else {
        text_addf(words, "install %s build of %s, if its publisher has one for capability %u.%u",
                  cause == CAUSE_GPU_TOO_NEW ? "a newer" : "another", owner_title(context), DOTTED(context->sm));
    }
}

static void add_reinstall(struct text *command, const struct library *library)
{
    if (library->manager == MANAGER_PIXI) {
        add_installer(command, library);
        text_addf(command, " clean cache --%s; ", library->installer == INSTALLER_CONDA ? "conda" : "pypi");
        add_pixi_command(command, library, "reinstall");
        add_pixi_name(command, library);
    } else if (library->installer == INSTALLER_CONDA) {
        add_installer(command, library);
        text_add(command, " clean --packages --tarballs; ");
        add_install_command(command, library);
        add_with_value(command, " --force-reinstall", library->package);
    } else {
        add_install_command(command, library);
        text_add(command, " --force-reinstall --no-deps --no-cache-dir");
        add_same_release(command, library);
    }
}

void advise_reinstall(struct fix_list *fixes, const struct advice_context *context)
{
    const struct library *library = context->library;
    struct text *words = &fixes->step.words, *command = &fixes->step.command;
    if (context->finding->origin == ORIGIN_RUN_TIME) {
        text_add(words,
                 "check what the program passes to the driver; if it comes from a cache of kernels, delete that");
        return;
    }
    fixes->step.needs = NEEDS_CHANGE;
    if (library->installer == INSTALLER_RPM) {
        text_add(words, "install an intact copy of the package that this command names");
        add_with_value(command, "rpm -qf", library->path ? library->path : "FILE");
    } else if (!context->prebuilt || !library->package) {
        text_add(words, "build or copy the file again; an interrupted write or a full disk can leave one like this");
    } else if (library->installer == INSTALLER_DPKG) {
        text_add(words, "install an intact copy");
        text_add(command, library->premises.is_root ? "" : "sudo ");
        add_with_value(command, "apt-get install --reinstall", library->package);
    } else if (!installed_by_python(library) && library->installer != INSTALLER_CONDA) {
        text_addf(words, "install an intact copy of %s with %s", library->package,
                  library->installer == INSTALLER_PACMAN ? "pacman"
                  : library->installer == INSTALLER_NIX  ? "Nix"
                                                         : "Spack");
    } else {
        text_add(words, "install an intact copy");
        if (installed_by_python(library) && library->manager != MANAGER_PIXI)
            text_add(words, ", from the index that this one came from");
        add_reinstall(begin_change(&fixes->step, library), library);
    }
}
