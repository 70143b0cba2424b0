#include "kimgshim/check/options.h"

#include "base/files.h"
#include "base/util.h"
#include "base/version.h"
#include "kimgshim/check/input/interpreter.h"
#include "kimgshim/check/input/names.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/requirement.h"
#include "kimgshim/download/python.h"
#include "kimgshim/gpus/gpus.h"
#include "kimgshim/process/program.h"

#include <strings.h>

static const char help[] = "Example:\n"
                           "  kimgshim check --gpu \"RTX 5090\" .venv\n"
                           "  kimgshim check --gpu 8.0,8.6,9.0 --driver 570 dist/*.whl\n"
                           "  kimgshim check --gpu \"$(ssh node7 nvidia-smi -L)\" /opt/venv/bin/python\n"
                           "  kimgshim check --gpu V100 -r requirements.txt\n"
                           "  kimgshim check --gpu V100 --driver 535 --gpu H100 --driver 590 /opt/envs/*\n"
                           "  kimgshim check --gpu all dist/*.whl\n"
                           "  kimgshim check --baseline old.whl new.whl\n"
                           "\n"
                           "Says whether the CUDA code in these files will load on those GPUs, without\n"
                           "running it.\n"
                           "\n"
                           "Usage: kimgshim check [OPTION]... [PATH | REQUIREMENT]...\n"
                           "\n"
                           "A PATH is a library, executable, object, static archive, fatbin, cubin or PTX\n"
                           "file; a directory; or a wheel, conda package, tarball or container image\n"
                           "archive; - is standard input. A Python interpreter stands for its environment.\n"
                           "With no PATH and no --pid, the active Python environment is checked.\n"
                           "\n"
                           "For a REQUIREMENT, such as 'torch==2.5.1' or 'torch>=0', your pip or uv\n"
                           "downloads the wheels that fit it, with those of their dependencies. Nothing is\n"
                           "installed or built.\n"
                           "\n"
                           "Options:\n"
                           "  --gpu G        sm_86, 86, 8.6 or a name such as \"RTX 3090\"; repeat it, or give\n"
                           "                 a list with commas. Also takes the output of nvidia-smi -L or\n"
                           "                 --query-gpu, and the value of TORCH_CUDA_ARCH_LIST or\n"
                           "                 CMAKE_CUDA_ARCHITECTURES. The default is this machine's GPUs;\n"
                           "                 with none, files are only listed\n"
                           "  --gpu all      print a table of the GPUs that each package covers\n"
                           "  --driver D     575, r575, 575.57.08, nvidia-smi's output, or the CUDA version\n"
                           "                 that it serves, 12.9. The default is this machine's driver, or\n"
                           "                 with --gpu one that is new enough. Of several, each belongs to\n"
                           "                 the GPUs before it\n"
                           "  --baseline OLD\n"
                           "                 fail only where a package serves a GPU in OLD, a path or a\n"
                           "                 requirement, and no longer does; without --gpu, on every GPU\n"
                           "  --pid PID      check the files that this running process has loaded, under its\n"
                           "                 CUDA variables\n"
                           "  -r, --requirement FILE\n"
                           "                 check the requirements in this file; may be repeated\n"
                           "  --no-deps      leave out the dependencies of requirements\n" PYTHON_OPTION_HELP
                           "  --files        list each file's verdict instead of each package's\n"
                           "  --kernels      list the kernels that lack an image, or are stubs\n"
                           "  --strict       also fail on a limited package, on code that needs compiling\n"
                           "                 from PTX, on anything passed over unread, and when there is no\n"
                           "                 device code or no GPU\n"
                           "  --ignore GLOB  leave out matching files and directories; may be repeated\n"
                           "  --json         print JSON instead of text\n"
                           "  -h, --help     print this help\n"
                           "\n"
                           "Exit status:\n"
                           "  0  everything loads\n"
                           "  1  something cannot load, or fails under --strict\n"
                           "  2  bad usage, or a file or process could not be read or understood, or a\n"
                           "     download failed\n";

static int read_pid(const char *text)
{
    enum {
        MOST_DIGITS = 9
    };
    unsigned pid = 0;
    const char *rest = parse_number(text + strspn(text, " "), MOST_DIGITS, &pid); /* ps pads with spaces */
    if (!rest || *rest || !pid)
        fail_usage("--pid takes the number of one process, such as 4127, not '%s'", text);
    return (int)pid;
}

static const char *without_final_slashes(char *pattern)
{
    for (size_t length = strlen(pattern); length > 1 && pattern[length - 1] == '/';)
        pattern[--length] = '\0';
    return pattern;
}

static void read_options(struct arena *arena, int argc, char **argv, struct check_options *options,
                         struct gpu_request *gpus)
{
    static const struct option known[] = {
        {"gpu", required_argument, NULL, 'g'},    {"driver", required_argument, NULL, 'd'},
        {"ignore", required_argument, NULL, 'i'}, {"baseline", required_argument, NULL, 'b'},
        {"pid", required_argument, NULL, 'p'},    {"kernels", no_argument, NULL, 'k'},
        {"files", no_argument, NULL, 'f'},        {"strict", no_argument, NULL, 's'},
        {"json", no_argument, NULL, 'j'},         {"requirement", required_argument, NULL, 'r'},
        {"no-deps", no_argument, NULL, 'n'},      {"python", required_argument, NULL, 'y'},
        {"help", no_argument, NULL, 'h'},         {0},
    };
    for (int option; (option = next_option(argc, argv, ":hr:", known, help)) != -1;) {
        if (option == 'g' && strcasecmp(optarg, "all") == 0)
            gpus->all = true;
        else if (option == 'g')
            gpus_request(gpus, optarg);
        else if (option == 'd')
            gpus_request_driver(gpus, optarg);
        else if (option == 'r')
            xstrings_add(arena, &options->requirement_files, optarg, NULL);
        else if (option == 'y')
            take_once("--python", &options->python);
        else if (option == 'b')
            take_once("--baseline", &options->baseline);
        else if (option == 'i')
            xstrings_add(arena, &options->inputs.ignore, without_final_slashes(optarg), NULL);
        else if (option == 'p' && gpus->pid)
            fail_usage("--pid can be given only once");
        else if (option == 'p')
            gpus->pid = options->inputs.pid = read_pid(optarg);
        options->no_dependencies |= option == 'n';
        options->kernels |= option == 'k';
        options->files |= option == 'f';
        options->strict |= option == 's';
        options->json |= option == 'j';
    }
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

static void add_paths(struct arena *arena, struct input_request *inputs, const struct strings *paths,
                      const char *argument)
{
    for (size_t i = 0; i < paths->count; i++) {
        strings_add(arena, &inputs->paths, paths->items[i]);
        strings_add(arena, &inputs->arguments, argument);
    }
}

void fail_without_environment(const char *python)
{
    fail_usage("no path given%s%s%s and no Python environment is active; name one, as in 'kimgshim check .venv'",
               python ? ", " : "", python ? python : "", python ? " has no device code," : "");
}

/* A script, such as pyenv's, has to be run to learn which Python it starts. */
static const char *python_on_path(struct arena *arena)
{
    const char *program = find_program(arena, "python3");
    struct python_environment python;
    if (!program || identify_file(arena, program, &(struct elf_identity){0}))
        return program;
    python_open(arena, program, &python);
    program = arena_strdup(arena, python.home.python);
    json_decref(python.answer);
    return program;
}

static void use_active_environment(struct arena *arena, struct check_options *options)
{
    struct input_request *inputs = &options->inputs;
    struct strings paths = {0};
    const char *prefix = activated_environment();
    prefix = prefix ? prefix : environment_on_path(arena);
    const char *of_project = prefix ? NULL : uv_environment_here(arena);
    prefix = path_exists(of_project) ? of_project : prefix;
    const char *python = prefix ? NULL : python_on_path(arena);
    if (prefix)
        interpreter_add_environment(arena, prefix, &paths);
    else if (!python || !interpreter_add_paths(arena, python, &paths))
        fail_without_environment(NULL);
    options->uses_system_python = !prefix;
    inputs->active_environment = true;
    inputs->python_path = getenv_nonempty("PYTHONPATH");
    add_paths(arena, inputs, &paths, prefix ? prefix : python);
}

/* A bare name is taken for a path, so that a mistyped path downloads nothing. */
static bool is_requirement(const char *argument)
{
    return !path_exists(argument) && (strpbrk(argument, "<=>") || ends_with(argument, "]")) && !strchr(argument, '/');
}

/* A Python interpreter is replaced by the paths of its environment. */
static void choose_paths(struct arena *arena, const char *const *arguments, struct check_options *options)
{
    struct input_request *inputs = &options->inputs;
    bool any_interpreter = false, any_other_environments = false;
    for (; *arguments; arguments++) {
        struct strings paths = {0};
        bool is_interpreter = path_is_interpreter(*arguments), names_wheels = is_requirement(*arguments);
        if (names_wheels && !requirement_parse(arena, *arguments, &(struct requirement){0}))
            fail_usage("'%s' is neither a file nor a requirement such as 'torch==2.5.1'", *arguments);
        if (!is_interpreter)
            xstrings_add(arena, names_wheels ? &options->requirements : &paths, *arguments, NULL);
        else if (!interpreter_add_paths(arena, *arguments, &paths))
            finish(EXIT_ERROR);
        add_paths(arena, inputs, &paths, *arguments);
        any_interpreter |= is_interpreter;
        any_other_environments |= path_exists(path_in(arena, *arguments, "envs"));
    }
    /* The flag makes the walk skip conda's "envs", which must not happen in a directory that the user named. */
    inputs->active_environment = any_interpreter && !any_other_environments;
    inputs->python_path = any_interpreter ? getenv_nonempty("PYTHONPATH") : NULL;
}

/* No option is dropped in silence. */
static void require_consistent(const struct check_options *options, const struct gpu_request *gpus, bool has_arguments)
{
    bool downloads = options->requirements.count || options->requirement_files.count ||
                     (options->baseline && is_requirement(options->baseline));
    if (gpus->all && (gpus->count || has_several_drivers(gpus)))
        fail_usage("--gpu all goes with no other --gpu, and with at most one --driver");
    if ((gpus->all || options->baseline) && (options->files || options->kernels))
        fail_usage("--files and --kernels go with neither --gpu all nor --baseline");
    if (options->baseline && !has_arguments && !options->requirement_files.count)
        fail_usage("--baseline needs the old build and then the new one, as in --baseline old.whl new.whl");
    if (options->python && has_arguments && !downloads)
        print_error_line("note: --python is only for requirements; to check its environment too, give it as a path");
}

void options_for_baseline(struct arena *arena, const struct check_options *options, struct check_options *old)
{
    *old = *options;
    old->requirements = old->requirement_files = (struct strings){0};
    old->inputs = (struct input_request){.ignore = options->inputs.ignore, .hardware = &old->hardware};
    choose_paths(arena, (const char *[]){options->baseline, NULL}, old);
}

void options_read(struct arena *arena, int argc, char **argv, struct check_options *options)
{
    *options = (struct check_options){.inputs.hardware = &options->hardware};
    struct gpu_request gpus = {0};
    read_options(arena, argc, argv, options, &gpus);
    bool by_file = options->json || options->files;
    gpus.all |= options->baseline && !gpus.count;
    options->inputs.naming = options->kernels ? NAME_ALL
                             : gpus.all       ? NAME_NOTHING
                             : by_file        ? NAME_FOR_COUNTS
                                              : NAME_IF_CHEAP;
    if (argv[optind] || options->requirement_files.count)
        choose_paths(arena, (const char *const *)argv + optind, options);
    else if (options->python)
        choose_paths(arena, (const char *[]){options->python, NULL}, options);
    else if (!options->inputs.pid)
        use_active_environment(arena, options);
    require_consistent(options, &gpus, argv[optind] != NULL);
    gpus_choose(arena, &gpus, &options->hardware);
}
