/* Reads the arguments of `kimgshim find`. */
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/find/find.h"
#include "kimgshim/gpus/gpus.h"

static const char help[] =
    "Example:\n"
    "  kimgshim find onnxruntime-gpu --gpu B200\n"
    "  kimgshim find 'torch>=2.4' --gpu V100,A100 --driver 535\n"
    "\n"
    "Names the newest release of a Python package that has code for those GPUs, and\n"
    "the command that installs it. Your pip or uv downloads a few of its wheels, one\n"
    "at a time, and each is read and removed. Nothing is installed or built.\n"
    "\n"
    "Usage: kimgshim find [OPTION]... REQUIREMENT\n"
    "\n"
    "Options:\n"
    "  --gpu G        as for 'kimgshim check'; the default is this machine's GPUs\n"
    "  --driver D     as for 'kimgshim check'; the default is this machine's driver,\n"
    "                 or with --gpu one that is new enough\n" PYTHON_OPTION_HELP "  --indexes-of FILE\n"
    "                 search the indexes that this requirements file names\n"
    "  --target DIR   print the install command for this folder, as pip's --target\n"
    "  --needs FILE   pass over releases in which this library cannot run, even if\n"
    "                 the rest does\n"
    "  --needs-all FILE\n"
    "                 the same if any of its kernels cannot\n" LIMIT_OPTION_HELP
    "  --all          read every release that is newer than the answer\n"
    "  --refresh      download again, and do not use what earlier runs recorded\n"
    "  --json         print JSON instead of text\n"
    "  -h, --help     print this help\n"
    "\n"
    "Exit status:\n"
    "  0  a release was found\n"
    "  1  none was found\n"
    "  2  bad usage, no wheel to read, or a download failed or passed the limit\n";

static void read_requirement(char **arguments, struct find_question *question)
{
    if (!arguments[0])
        fail_usage("no package given, as in 'kimgshim find onnxruntime-gpu --gpu B200'");
    if (arguments[1])
        fail_usage("it takes one requirement, and '%s' is a second; quote one that has spaces", arguments[1]);
    if (ends_with(arguments[0], ".whl") || !requirement_parse(question->arena, arguments[0], &question->wanted))
        fail_usage("'%s' is not a package's name or a requirement such as 'torch>=2.4,<2.8'", arguments[0]);
}

void find_options_read(int argc, char **argv, struct find_question *question)
{
    static const struct option known[] = {
        {"gpu", required_argument, NULL, 'g'},
        {"driver", required_argument, NULL, 'd'},
        {"python", required_argument, NULL, 'p'},
        {"target", required_argument, NULL, 't'},
        {"indexes-of", required_argument, NULL, 'i'},
        {"limit", required_argument, NULL, 'l'},
        {"needs", required_argument, NULL, 'n'},
        {"needs-all", required_argument, NULL, 'N'},
        {"all", no_argument, NULL, 'a'},
        {"refresh", no_argument, NULL, 'r'},
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct gpu_request gpus = {0};
    question->limit = read_limit(DEFAULT_LIMIT);
    for (int option; (option = next_option(argc, argv, ":h", known, help)) != -1;) {
        const char *error = option == 'i' ? requirements_read(question->arena, optarg, &question->index_files) : NULL;
        if (error)
            fail("%s", error);
        if (option == 'g')
            gpus_request(&gpus, optarg);
        else if (option == 'd')
            gpus_request_driver(&gpus, optarg);
        else if (option == 'p')
            take_once("--python", &question->python);
        else if (option == 't')
            take_once("--target", &question->target);
        else if (option == 'l')
            question->limit = read_limit(optarg);
        else if (option == 'n')
            xstrings_add(question->arena, &question->needed, file_name_of(optarg), NULL);
        else if (option == 'N')
            xstrings_add(question->arena, &question->needed_in_full, file_name_of(optarg), NULL);
        question->all |= option == 'a';
        question->refresh |= option == 'r';
        question->json |= option == 'j';
    }
    read_requirement(argv + optind, question);
    gpus_choose(question->arena, &gpus, &question->gpus);
    if (question->gpus.no_gpu)
        fail_usage("%s; name a GPU, as in --gpu \"RTX 3090\"", question->gpus.no_gpu);
}
