/* kimgshim fix: finds one set of releases with which a whole environment runs on given GPUs, and can install it.
 *
 * environment.c reads what is installed, plan.c has the rounds of the search, commands.c and output.c print the result,
 * and apply.c carries it out. */
#include "base/util.h"
#include "catalog/torch_wheels.h"
#include "kimgshim/check/judge/advise.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/fix/plan.h"

enum {
    EXIT_NO_PLAN = 1
};

static const char help[] =
    "Example:\n"
    "  kimgshim fix --apply\n"
    "  kimgshim fix --gpu \"GTX 1080 Ti\" --driver 575 -r requirements.txt\n"
    "\n"
    "Prints one plan with which all the packages of a Python environment run on those\n"
    "GPUs. Your pip or uv resolves it, and every wheel in it is read. Without\n"
    "--apply, nothing changes.\n"
    "\n"
    "Usage: kimgshim fix [OPTION]...\n"
    "\n"
    "Options:\n"
    "  --apply        carry the plan out and check it; on a terminal, ask first\n"
    "  --gpu G        as for 'kimgshim check'; the default is this machine's GPUs\n"
    "  --driver D     as for 'kimgshim check'; the default is this machine's driver,\n"
    "                 or with --gpu one that is new enough\n" PYTHON_OPTION_HELP "  -r, --requirement FILE\n"
    "                 plan for this file in an empty environment; with --apply, add\n"
    "                 it to this one\n" LIMIT_OPTION_HELP "  --json         print JSON instead of text\n"
    "  -h, --help     print this help\n"
    "\n"
    "Environment:\n"
    "  " TORCH_INDEX_VARIABLE "  a mirror of " TORCH_OFFICIAL_INDEX "\n"
    "\n"
    "Exit status:\n"
    "  0  there is a plan, or nothing to do; with --apply, the check passes\n"
    "  1  there is no plan, or something still fails\n"
    "  2  bad usage, or a download or an install failed or passed the limit\n";

struct fix_options {
    const char *python;
    uint64_t limit;
    bool apply, json;
};

static struct fix_options read_options(int argc, char **argv, struct plan *plan)
{
    static const struct option known[] = {
        {"gpu", required_argument, NULL, 'g'},
        {"driver", required_argument, NULL, 'd'},
        {"python", required_argument, NULL, 'p'},
        {"requirement", required_argument, NULL, 'r'},
        {"limit", required_argument, NULL, 'l'},
        {"apply", no_argument, NULL, 'a'},
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct fix_options options = {.limit = read_limit(DEFAULT_LIMIT)};
    struct gpu_request gpus = {0};
    for (int option; (option = next_option(argc, argv, ":hr:", known, help)) != -1;) {
        if (option == 'g')
            gpus_request(&gpus, optarg);
        else if (option == 'd')
            gpus_request_driver(&gpus, optarg);
        else if (option == 'p')
            take_once("--python", &options.python);
        else if (option == 'r')
            strings_add(plan->arena, &plan->files, optarg);
        else if (option == 'l')
            options.limit = read_limit(optarg);
        options.apply |= option == 'a';
        options.json |= option == 'j';
    }
    if (argv[optind])
        fail_usage("it takes only options, and '%s' is none; --python names an environment, and -r a file",
                   argv[optind]);
    gpus_choose(plan->arena, &gpus, &plan->gpus);
    if (plan->gpus.no_gpu)
        fail_usage("%s; name a GPU, as in --gpu \"RTX 3090\"", plan->gpus.no_gpu);
    plan->into_empty = plan->files.count && !options.apply;
    return options;
}

/* Returns NULL, or an error. */
static const char *read_files(struct plan *plan)
{
    struct requirement_lines *lines = &plan->lines;
    const char *error = NULL;
    for (size_t i = 0; i < plan->files.count && !error; i++)
        error = requirements_read(plan->arena, plan->files.items[i], lines);
    bool any_applies = !plan->files.count;
    for (size_t i = 0; i < lines->requirements.count; i++) {
        struct requirement line;
        bool is_named = requirement_parse(plan->arena, lines->requirements.items[i], &line);
        if (is_named && !marker_holds(line.marker, plan->downloader.python.markers, ""))
            continue;
        any_applies = true;
        if (is_named)
            want_line(plan, &line);
    }
    error = error         ? error
            : any_applies ? downloader_use_settings(&plan->downloader, lines)
                          : why_nothing_to_read(plan->arena, lines);
    if (!error && lines->from_source.count && !plan->into_empty)
        return "--apply builds nothing, and the file has lines that need a build; run the plan's commands instead";
    if (!error && lines->from_source.count)
        xstrings_addf(plan->arena, &plan->notes,
                      "%zu of the lines need a build, so they and their requirements are not part of the plan",
                      lines->from_source.count);
    return error;
}

/* A mirror whose URL may hold a secret is printed as its variable. */
static void hide_mirror(struct downloader *downloader)
{
    const char *mirror = getenv_nonempty(TORCH_INDEX_VARIABLE);
    if (mirror && !same_string(downloader_shown(downloader, mirror), mirror))
        xstrings_add(downloader->arena, &downloader->expansions, "${" TORCH_INDEX_VARIABLE "}", mirror, NULL);
}

static const char *prepare(struct plan *plan)
{
    const struct python_environment *python = &plan->downloader.python;
    if (python->home.manager == MANAGER_PIXI && !plan->into_empty)
        return "pixi manages this environment, and would undo a plan; kimgshim check and kimgshim find give its "
               "commands";
    warn_of_arm_gpus(&plan->downloader, &plan->gpus, "fix", &plan->notes);
    plan->torch = member_named(plan, "torch");
    const char *error = read_files(plan);
    hide_mirror(&plan->downloader);
    return error ? error : downloader_keep(&plan->downloader).message;
}

static int fix(struct plan *plan, struct fix_options options)
{
    struct results judged = {0};
    struct plan_commands commands = {0};
    const char *hopeless = why_driver_cannot_serve(plan->arena, &plan->gpus);
    plan->error = prepare(plan);
    if (hopeless && !plan->error) {
        add_unresolved(plan, "the driver", hopeless, NULL, 0);
    } else if (!plan->error) {
        if (!plan->into_empty) {
            environment_judge(plan, &plan->environment, &judged);
            environment_read(plan, &judged);
        }
        bool renames = needs_other_name(plan, &judged) && switch_names(plan);
        bool passes = !plan->files.count && !renames && check_passes(&judged) && !torch_lacks_compiler(plan, &judged);
        if (!passes)
            plan_make(plan);
        if (!passes && !plan->error && !plan->blocked)
            commands = commands_of(plan);
        if (has_plan(&commands) && !plan->into_empty)
            python_add_remarks(plan->arena, &plan->downloader.python, &plan->notes);
        mark_wanted(plan); /* the reasons depend on the extras in use */
    }
    if (!options.json && !plan->error)
        plan_print_text(plan, &commands, plan->judged.hardware ? &plan->judged : &judged, options.apply);
    bool succeeds = !plan->unresolved_count;
    if (options.apply && has_plan(&commands))
        succeeds = plan_apply(plan, &commands, options.json);
    if (options.json)
        plan_print_json(plan, &commands);
    if (plan->error)
        print_error_line("%s", plan->error);
    return plan->error ? EXIT_ERROR : succeeds ? 0 : EXIT_NO_PLAN;
}

int fix_main(int argc, char **argv)
{
    struct arena arena = {0};
    struct plan plan = {.arena = &arena};
    struct fix_options options = read_options(argc, argv, &plan);
    int status = EXIT_ERROR;
    if (downloader_open(&arena, options.python, &plan.downloader)) {
        plan.downloader.meter.limit = options.limit;
        status = fix(&plan, options);
    }
    downloader_close(&plan.downloader);
    arena_free(&plan.judged_arena);
    arena_free(&arena);
    return status;
}
