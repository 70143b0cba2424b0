#include "kimgshim/check/options.h"

#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/drivers.h"
#include "kimgshim/check/input/file.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/gpu_option.h"
#include "kimgshim/common/program.h"

#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Example:\n"
    "  kimgshim check --gpu \"RTX 5090\" .venv\n"
    "  kimgshim check --gpu 8.0,8.6,9.0 --driver 570 dist/*.whl\n"
    "\n"
    "Says whether the CUDA code in these files will load on those GPUs, without running it.\n"
    "\n"
    "Usage: kimgshim check [OPTION]... [PATH]...\n"
    "\n"
    "A PATH is a library, executable, object, static archive, fatbin, cubin or PTX file; a folder;\n"
    "or a wheel, conda package, tarball or container image archive; - is standard input. The\n"
    "default is the active Python environment.\n"
    "\n"
    "Options:\n"
    "  --gpu G        sm_86, 86, 8.6 or a name such as \"RTX 3090\"; repeat it, or give a list with\n"
    "                 commas. The default is this machine's GPUs; with none, files are only listed\n"
    "  --driver D     575, 575.57.08, or the CUDA version that it serves, 12.9. The default is this\n"
    "                 machine's driver, or with --gpu the newest for each GPU\n"
    "  --kernels      list the kernels that lack an image\n"
    "  --ignore GLOB  leave out matching files and folders; may be repeated\n"
    "  --json         print JSON instead of text\n"
    "  -h, --help     print this help\n"
    "\n"
    "Exit status:\n"
    "  0  everything loads\n"
    "  1  something cannot load\n"
    "  2  bad usage, or a file could not be read or understood\n";

struct choices {
    struct gpu_choice gpus[4 * CHECK_GPU_LIMIT];
    size_t gpu_count;
    const char *driver;
};

static bool read_gpus(const char *list, struct choices *choices)
{
    struct text error = {0};
    bool read = gpu_parse_list(list, choices->gpus, COUNT_OF(choices->gpus), &choices->gpu_count, &error);
    if (!read)
        print_usage_error("check", "%s", text_str(&error));
    text_free(&error);
    return read;
}

static enum options_outcome read_options(struct arena *arena, int argc, char **argv, struct check_options *options,
                                         struct choices *choices)
{
    static const struct option known[] = {
        {"gpu", required_argument, NULL, 'g'},
        {"driver", required_argument, NULL, 'd'},
        {"ignore", required_argument, NULL, 'i'},
        {"kernels", no_argument, NULL, 'k'},
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        switch (option) {
        case 'g':
            if (!read_gpus(optarg, choices))
                return OPTIONS_INVALID;
            break;
        case 'd':
            choices->driver = optarg;
            break;
        case 'i': {
            size_t length = strlen(optarg);
            while (length > 1 && optarg[length - 1] == '/')
                optarg[--length] = '\0';
            strings_add(arena, &options->ignore, optarg);
            break;
        }
        case 'k':
            options->kernels = true;
            break;
        case 'j':
            options->json = true;
            break;
        case 'h':
            fputs(help, stdout);
            return OPTIONS_HELP_PRINTED;
        default:
            print_option_error("check", option, argv);
            return OPTIONS_INVALID;
        }
    }
    for (int i = optind; i < argc; i++)
        strings_add(arena, &options->paths, argv[i]);
    return OPTIONS_READY;
}

/* Container images seldom activate their environment; they only put its Python first on PATH. */
static const char *environment_on_path(struct arena *arena)
{
    const char *python = find_program(arena, "python3");
    if (!python || !ends_with(python, "/bin/python3"))
        return NULL;
    const char *prefix = arena_strndup(arena, python, strlen(python) - strlen("/bin/python3"));
    return prefix && *prefix && directory_is_environment(prefix) ? prefix : NULL;
}

/* VIRTUAL_ENV comes first, because a virtual environment that is active inside a conda one is the one in use. */
static bool use_active_environment(struct arena *arena, struct check_options *options)
{
    const char *prefix = getenv_nonempty("VIRTUAL_ENV");
    if (!prefix)
        prefix = getenv_nonempty("CONDA_PREFIX");
    if (!prefix)
        prefix = environment_on_path(arena);
    if (!prefix) {
        print_usage_error("check", "no path given and no Python environment is active (VIRTUAL_ENV, CONDA_PREFIX, "
                                   "PATH); name one, as in 'kimgshim check .venv'");
        return false;
    }
    options->active_environment = true;
    return strings_add(arena, &options->paths, prefix);
}

static bool add_device(struct check_options *options, struct device device)
{
    struct report *machine = &options->machine;
    for (size_t i = 0; i < machine->device_count; i++)
        if (machine->devices[i].sm == device.sm)
            return true;
    if (machine->device_count == CHECK_GPU_LIMIT) {
        print_usage_error("check", "more than %d different GPUs", CHECK_GPU_LIMIT);
        return false;
    }
    machine->devices[machine->device_count++] = device;
    return true;
}

static bool choose_devices(struct arena *arena, const struct choices *choices, struct check_options *options)
{
    struct report probed = {0};
    options->gpus_named = choices->gpu_count > 0;
    if (!options->gpus_named)
        options->no_gpu = probe_machine(arena, &probed);
    options->machine.driver = probed.driver;
    options->machine.devices = arena_alloc(arena, CHECK_GPU_LIMIT, sizeof *options->machine.devices);
    bool added = options->machine.devices != NULL;
    for (size_t i = 0; added && i < choices->gpu_count; i++)
        added = add_device(options, (struct device){-1, choices->gpus[i].sm, choices->gpus[i].product});
    for (size_t i = 0; added && !options->no_gpu && i < probed.device_count; i++)
        added = add_device(options, probed.devices[i]);
    if (!options->machine.device_count && !options->no_gpu)
        options->no_gpu = "the driver sees no GPU";
    return added;
}

static unsigned newest_driver_for(unsigned sm)
{
    const struct gpu_arch *arch = gpu_arch_of(sm);
    const struct driver_release *last = arch && arch->last_driver ? driver_for_branch(arch->last_driver) : NULL;
    return (last ? last : driver_newest())->cuda;
}

static bool choose_driver(struct arena *arena, const char *given, struct check_options *options)
{
    struct driver_release release;
    if (given && !driver_parse(given, &release)) {
        print_usage_error("check", "'%s' is not a driver version, such as 575, 575.57.08 or 12.9", given);
        return false;
    }
    struct report *machine = &options->machine;
    if (given) {
        bool is_branch = major_of_version(given) >= 100;
        machine->driver =
            (struct driver){.cuda = release.cuda, .version = is_branch ? arena_strdup(arena, given) : NULL};
    }
    options->driver_assumed = !given && options->gpus_named;
    for (size_t i = 0; i < machine->device_count; i++) {
        struct target *target = &options->targets[i];
        target->sm = machine->devices[i].sm;
        target->cuda = options->driver_assumed ? newest_driver_for(target->sm) : machine->driver.cuda;
        if (!options->gpus_named)
            target_read_environment(target);
    }
    return true;
}

enum options_outcome options_read(struct arena *arena, int argc, char **argv, struct check_options *options)
{
    *options = (struct check_options){0};
    struct choices choices = {0};
    enum options_outcome outcome = read_options(arena, argc, argv, options, &choices);
    if (outcome != OPTIONS_READY)
        return outcome;
    bool ready = (options->paths.count || use_active_environment(arena, options)) &&
                 choose_devices(arena, &choices, options) && choose_driver(arena, choices.driver, options);
    return ready ? OPTIONS_READY : OPTIONS_INVALID;
}

bool options_ignore(const struct check_options *options, const char *path, size_t from)
{
    for (size_t i = 0; i < options->ignore.count; i++) {
        const char *pattern = options->ignore.items[i];
        if (fnmatch(pattern, path, FNM_LEADING_DIR) == 0)
            return true;
        for (const char *name = path + from; name; name = strchr(name, '/')) {
            name += strspn(name, "/");
            if (fnmatch(pattern, name, FNM_LEADING_DIR) == 0)
                return true;
        }
    }
    return false;
}
