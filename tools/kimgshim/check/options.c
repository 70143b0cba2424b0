#include "kimgshim/check/options.h"

#include "base/files.h"
#include "base/util.h"
#include "base/version.h"
#include "kimgshim/check/input/file.h"
#include "kimgshim/check/input/interpreter.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/download/python.h"
#include "kimgshim/download/requirement.h"
#include "kimgshim/gpus/gpus.h"
#include "kimgshim/process/program.h"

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
    "  kimgshim check --gpu V100 -r requirements.txt\n"
    "\n"
    "Says whether the CUDA code in these files will load on those GPUs, without running it.\n"
    "\n"
    "Usage: kimgshim check [OPTION]... [PATH | REQUIREMENT]...\n"
    "\n"
    "A PATH is a library, executable, object, static archive, fatbin, cubin or PTX file; a directory;\n"
    "or a wheel, conda package, tarball or container image archive; - is standard input. A Python\n"
    "interpreter stands for its environment. With no PATH and no --pid, the active Python\n"
    "environment is checked.\n"
    "\n"
    "For a REQUIREMENT, such as 'torch==2.5.1' or 'torch>=0', your pip or uv downloads the wheels\n"
    "that fit it, with those of their dependencies. Nothing is installed or built.\n"
    "\n"
    "Options:\n"
    "  --gpu G        sm_86, 86, 8.6 or a name such as \"RTX 3090\"; repeat it, or give a list with\n"
    "                 commas. Also takes the output of nvidia-smi -L or --query-gpu, and the value of\n"
    "                 TORCH_CUDA_ARCH_LIST or CMAKE_CUDA_ARCHITECTURES. The default is this machine's\n"
    "                 GPUs; with none, files are only listed\n"
    "  --driver D     575, r575, 575.57.08, nvidia-smi's output, or the CUDA version that it serves,\n"
    "                 12.9. The default is this machine's driver, or with --gpu one that is new enough\n"
    "  --pid PID      check the files that this running process has loaded, under its CUDA variables\n"
    "  -r, --requirement FILE\n"
    "                 check the requirements in this file; may be repeated\n"
    "  --no-deps      leave out the dependencies of requirements\n" PYTHON_OPTION_HELP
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
    "  2  bad usage, or a file or process could not be read or understood, or a download failed\n";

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
                                         struct gpu_request *gpus)
{
    static const struct option known[] = {
        {"gpu", required_argument, NULL, 'g'},
        {"driver", required_argument, NULL, 'd'},
        {"ignore", required_argument, NULL, 'i'},
        {"pid", required_argument, NULL, 'p'},
        {"kernels", no_argument, NULL, 'k'},
        {"files", no_argument, NULL, 'f'},
        {"strict", no_argument, NULL, 's'},
        {"json", no_argument, NULL, 'j'},
        {"requirement", required_argument, NULL, 'r'},
        {"no-deps", no_argument, NULL, 'n'},
        {"python", required_argument, NULL, 'y'},
        {"p", required_argument, NULL, 'p'}, /* short for --pid, although --python starts alike */
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, ":hr:", known, NULL)) != -1;) {
        switch (option) {
        case 'g':
            if (!gpus_request(gpus, optarg))
                return OPTIONS_INVALID;
            break;
        case 'd':
            gpus->driver = optarg;
            break;
        case 'r':
            strings_add(arena, &options->requirement_files, optarg);
            break;
        case 'n':
            options->no_dependencies = true;
            break;
        case 'y':
            options->python = optarg;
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

static bool use_active_environment(struct arena *arena, struct check_options *options)
{
    const char *prefix = activated_environment();
    if (!prefix)
        prefix = environment_on_path(arena);
    if (!prefix) {
        print_usage_error("check", "no path given and no Python environment is active (VIRTUAL_ENV, CONDA_PREFIX, "
                                   "PATH); name one, as in 'kimgshim check .venv'");
        return false;
    }
    options->active_environment = true;
    options->python_path = getenv_nonempty("PYTHONPATH");
    interpreter_add_environment(arena, prefix, &options->paths);
    return !arena->exhausted;
}

/* A bare name is taken for a path, so that a mistyped path downloads nothing. */
static bool is_requirement(const char *argument)
{
    return !path_exists(argument) && (strpbrk(argument, "<=>") || ends_with(argument, "]")) && !strchr(argument, '/');
}

static bool add_requirement(struct arena *arena, const char *argument, struct check_options *options)
{
    if (requirement_parse(arena, argument, &(struct requirement){0}))
        return strings_add(arena, &options->requirements, argument);
    print_usage_error("check", "'%s' is neither a file nor a requirement such as 'torch==2.5.1'", argument);
    return false;
}

/* A Python interpreter is replaced by the paths of its environment. */
static bool choose_paths(struct arena *arena, char **arguments, struct check_options *options)
{
    if (!*arguments && options->python && !options->requirement_files.count)
        arguments = memcpy(xcalloc(arena, 2, sizeof *arguments), &options->python, sizeof options->python);
    if (!*arguments)
        return options->pid || options->requirement_files.count || use_active_environment(arena, options);
    bool any_interpreter = false, any_other_environments = false;
    for (; *arguments; arguments++) {
        bool is_interpreter = path_is_interpreter(*arguments);
        bool added = is_interpreter               ? interpreter_add_paths(arena, *arguments, &options->paths)
                     : is_requirement(*arguments) ? add_requirement(arena, *arguments, options)
                                                  : strings_add(arena, &options->paths, *arguments);
        if (!added)
            return false;
        any_interpreter |= is_interpreter;
        any_other_environments |= path_exists(path_in(arena, *arguments, "envs"));
    }
    /* The flag makes the walk skip conda's "envs", which must not happen in a directory that the user named. */
    options->active_environment = any_interpreter && !any_other_environments;
    options->python_path = any_interpreter ? getenv_nonempty("PYTHONPATH") : NULL;
    return true;
}

enum options_outcome options_read(struct arena *arena, int argc, char **argv, struct check_options *options)
{
    *options = (struct check_options){0};
    struct gpu_request gpus = {.command = "check"};
    enum options_outcome outcome = read_options(arena, argc, argv, options, &gpus);
    if (outcome != OPTIONS_READY)
        return outcome;
    bool ready = choose_paths(arena, argv + optind, options) && gpus_choose(arena, &gpus, options);
    if (arena->exhausted)
        out_of_memory();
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
