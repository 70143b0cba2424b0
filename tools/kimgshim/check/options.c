#include "kimgshim/check/options.h"

#include "base/files.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/drivers.h"
#include "kimgshim/check/input/file.h"
#include "kimgshim/check/interpreter.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/driver_option.h"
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
    "  kimgshim check --gpu \"$(ssh node7 nvidia-smi -L)\" /opt/venv/bin/python\n"
    "\n"
    "Says whether the CUDA code in these files will load on those GPUs, without running it.\n"
    "\n"
    "Usage: kimgshim check [OPTION]... [PATH]...\n"
    "\n"
    "A PATH is a library, executable, object, static archive, fatbin, cubin or PTX file; a directory;\n"
    "or a wheel, conda package, tarball or container image archive; - is standard input. A Python\n"
    "interpreter stands for its environment. With no PATH and no --pid, the active Python\n"
    "environment is checked.\n"
    "\n"
    "Options:\n"
    "  --gpu G        sm_86, 86, 8.6 or a name such as \"RTX 3090\"; repeat it, or give a list with\n"
    "                 commas. Also takes the output of nvidia-smi -L or --query-gpu, and the value of\n"
    "                 TORCH_CUDA_ARCH_LIST or CMAKE_CUDA_ARCHITECTURES. The default is this machine's\n"
    "                 GPUs; with none, files are only listed\n"
    "  --driver D     575, r575, 575.57.08, nvidia-smi's output, or the CUDA version that it serves,\n"
    "                 12.9. The default is this machine's driver, or with --gpu one that is new enough\n"
    "  --pid PID      check the files that this running process has loaded\n"
    "  --files        list each file's verdict instead of each package's\n"
    "  --kernels      list the kernels that lack an image\n"
    "  --strict       also fail on a limited package, on code that needs compiling from PTX, on\n"
    "                 anything passed over unread, and when there is no device code or no GPU\n"
    "  --ignore GLOB  leave out matching files and directories; may be repeated\n"
    "  --json         print JSON instead of text\n"
    "  -h, --help     print this help\n"
    "\n"
    "Exit status:\n"
    "  0  everything loads\n"
    "  1  something cannot load, or fails under --strict\n"
    "  2  bad usage, or a file or process could not be read or understood\n";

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

static bool read_pid(const char *text, struct check_options *options)
{
    enum {
        MOST_DIGITS = 9
    };
    unsigned pid = 0;
    const char *rest = parse_number(text + strspn(text, " "), MOST_DIGITS, &pid); /* ps pads with spaces */
    if (!rest || *rest || !pid) {
        print_usage_error("check", "--pid takes the number of one process, such as 4127, not '%s'", text);
        return false;
    }
    if (options->pid) {
        print_usage_error("check", "--pid can be given only once");
        return false;
    }
    options->pid = (int)pid;
    return true;
}

static enum options_outcome read_options(struct arena *arena, int argc, char **argv, struct check_options *options,
                                         struct choices *choices)
{
    static const struct option known[] = {
        {"gpu", required_argument, NULL, 'g'},    {"driver", required_argument, NULL, 'd'},
        {"ignore", required_argument, NULL, 'i'}, {"pid", required_argument, NULL, 'p'},
        {"kernels", no_argument, NULL, 'k'},      {"files", no_argument, NULL, 'f'},
        {"strict", no_argument, NULL, 's'},       {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},         {0},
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
        case 'p':
            if (!read_pid(optarg, options))
                return OPTIONS_INVALID;
            break;
        case 'k':
            options->kernels = true;
            break;
        case 'f':
            options->files = true;
            break;
        case 's':
            options->strict = true;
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
    interpreter_add_environment(arena, prefix, &options->paths);
    return !arena->exhausted;
}

/* A Python interpreter is replaced by the paths of its environment. */
static bool choose_paths(struct arena *arena, char **arguments, struct check_options *options)
{
    if (!*arguments)
        return options->pid || use_active_environment(arena, options);
    bool any_interpreter = false, any_other_environments = false;
    for (; *arguments; arguments++) {
        bool is_interpreter = path_is_interpreter(*arguments);
        if (!is_interpreter)
            strings_add(arena, &options->paths, *arguments);
        else if (!interpreter_add_paths(arena, *arguments, &options->paths))
            return false;
        any_interpreter |= is_interpreter;
        any_other_environments |= path_exists(path_in(arena, *arguments, "envs"));
    }
    /* The flag makes the walk skip conda's "envs", which must not happen in a directory that the user named. */
    options->active_environment = any_interpreter && !any_other_environments;
    return true;
}

/* GPUs with one capability count as one, under the first of their names. */
static bool add_device(struct check_options *options, struct device device, const char *label)
{
    struct report *machine = &options->machine;
    size_t i = 0;
    while (i < machine->device_count && machine->devices[i].sm != device.sm)
        i++;
    if (i == CHECK_GPU_LIMIT) {
        print_usage_error("check", "more than %d different GPUs", CHECK_GPU_LIMIT);
        return false;
    }
    if (i == machine->device_count)
        machine->devices[machine->device_count++] = device;
    if (!options->gpu_labels[i] && label && *label)
        options->gpu_labels[i] = label;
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
    for (const struct gpu_choice *gpu = choices->gpus; added && gpu < choices->gpus + choices->gpu_count; gpu++)
        added = add_device(options, (struct device){-1, gpu->sm, gpu->product}, gpu_choice_label(arena, gpu));
    for (size_t i = 0; added && !options->no_gpu && i < probed.device_count; i++)
        added = add_device(options, probed.devices[i], gpu_short_name(arena, probed.devices[i].name));
    if (!options->machine.device_count && !options->no_gpu)
        options->no_gpu = "the driver sees no GPU";
    return added;
}

static enum driver_support support_for(unsigned sm, unsigned cuda)
{
    if (sm_last_cuda(sm) && cuda > sm_last_cuda(sm))
        return DRIVER_DROPPED_GPU;
    return cuda < sm_first_cuda(sm) ? DRIVER_PREDATES_GPU : DRIVER_SERVES_GPU;
}

static bool use_named_driver(struct arena *arena, const char *given, struct check_options *options)
{
    struct driver_release release;
    const char *version = driver_option_read(arena, given, &release);
    if (!version) {
        print_usage_error("check", "'%s' is not %s driver version, such as 575, 575.57.08 or 12.9", given,
                          strchr(given, '\n') ? "one" : "a");
        return false;
    }
    bool is_branch = major_of_version(version) == release.branch;
    const struct driver_update *update = is_branch ? driver_update_in(release.branch) : NULL;
    if (update && update->release.cuda != release.cuda)
        print_error_line("note: taking driver %s to serve CUDA %u.%u; from %u.%u it serves %u.%u, and --driver also "
                         "takes the CUDA version",
                         version, DOTTED(release.cuda), release.branch, update->first_minor,
                         DOTTED(update->release.cuda));
    options->machine.driver = (struct driver){.cuda = release.cuda, .version = is_branch ? version : NULL};
    for (size_t i = 0; i < options->machine.device_count; i++) {
        unsigned sm = options->machine.devices[i].sm;
        options->driver_open_ended[i] = release.branch > driver_newest()->branch && !sm_last_cuda(sm);
        if (!options->driver_open_ended[i])
            options->driver_support[i] = support_for(sm, release.cuda);
    }
    return true;
}

static bool choose_driver(struct arena *arena, const char *given, struct check_options *options)
{
    if (given && !use_named_driver(arena, given, options))
        return false;
    options->driver_assumed = !given && options->gpus_named;
    for (size_t i = 0; i < options->machine.device_count; i++) {
        struct target *target = &options->targets[i];
        target->sm = options->machine.devices[i].sm;
        target->cuda = options->machine.driver.cuda;
        if (options->driver_assumed) {
            unsigned last = sm_last_cuda(target->sm);
            target->cuda = last ? last : driver_newest()->cuda;
            options->driver_open_ended[i] = !last;
        }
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
    bool ready = choose_paths(arena, argv + optind, options) && choose_devices(arena, &choices, options) &&
                 choose_driver(arena, choices.driver, options);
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
