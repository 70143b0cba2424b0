#include "kimgshim/download/python.h"

#include "advice/steps.h"
#include "base/files.h"
#include "base/util.h"
#include "host/premises.h"
#include "kimgshim/common/env.h"
#include "kimgshim/process/child.h"
#include "kimgshim/process/program.h"
#include "package/environment.h"
#include "package/identify.h"

#define ANSWER_MARK "kimgshim-python "

/* The working directory leaves the path first, so that a file there cannot stand in for a standard module. */
static const char question[] =
    "import sys\n"
    "sys.path[:] = [entry for entry in sys.path if entry]\n"
    "import importlib.util, json, os, platform, site, sysconfig\n"
    "markers = dict(os_name=os.name, sys_platform=sys.platform, platform_machine=platform.machine(),\n"
    "    platform_python_implementation=platform.python_implementation(), platform_release=platform.release(),\n"
    "    platform_system=platform.system(), platform_version=platform.version(),\n"
    "    python_version='%d.%d' % sys.version_info[:2], python_full_version=platform.python_version(),\n"
    "    implementation_name=sys.implementation.name,\n"
    "    implementation_version='%d.%d.%d' % sys.implementation.version[:3])\n"
    "managed = os.path.exists(sysconfig.get_path('stdlib') + '/EXTERNALLY-MANAGED')\n"
    "own = [sysconfig.get_path('purelib'), sysconfig.get_path('platlib')]\n"
    "own += [site.getusersitepackages()] * (sys.prefix == sys.base_prefix)\n"
    "print('" ANSWER_MARK "' + json.dumps(dict(markers=markers, sites=sys.path, program=sys.executable,\n"
    "    own=own, prefix=sys.prefix, pip=bool(importlib.util.find_spec('pip')),\n"
    "    managed=managed and sys.prefix == sys.base_prefix,\n"
    "    platform=str((sysconfig.get_config_var('SOABI'), platform.machine(), platform.libc_ver())))))\n";

const char *uv_environment_here(struct arena *arena)
{
    const char *moved = getenv_nonempty("UV_PROJECT_ENVIRONMENT"), *name = moved ? moved : ".venv";
    for (const char *directory = real_path(arena, "."); directory; directory = parent_of(arena, directory))
        if (path_exists(path_in(arena, directory, "uv.lock")))
            return *name == '/' ? name : path_in(arena, directory, name);
    return NULL;
}

static const char *choose_program(struct arena *arena, const char *given)
{
    const char *choices[] = {given, activated_environment(), uv_environment_here(arena), "python3"};
    size_t i = 0;
    while (!choices[i])
        i++;
    const char *inside = path_in(arena, choices[i], "bin/python");
    return path_exists(inside) ? inside : choices[i];
}

/* An environment that uv made uses uv even if it has pip, because that is where its user configures the index. */
static const char *choose_installer(struct arena *arena, const char *prefix, bool has_pip,
                                    struct python_environment *python)
{
    struct premises *premises = &python->home.premises;
    environment_identify(arena, prefix, &python->home);
    premises_find_access(arena, python->own_sites.count ? python->own_sites.items[0] : NULL, premises);
    struct venv venv = venv_read(&disk_tree, arena, prefix);
    bool wants_uv = !has_pip || python->home.uv_project || venv.made_by_uv;
    if (!wants_uv && !venv.exists && premises->access == ACCESS_DENIED)
        premises->access = ACCESS_WRITABLE; /* pip then installs into the user's site */
    if (wants_uv && premises_find_uv(arena, prefix, premises))
        python->uv = find_program(arena, premises->program);
    if (python->home.manager == MANAGER_PIXI) {
        premises->program = NULL;
        premises_find_installer(arena, &python->home);
    }
    python->home.installer = python->uv ? INSTALLER_UV : INSTALLER_PIP;
    python->project = python->home.uv_project;
    if (!python->uv)
        python->home.uv_project = NULL;
    return python->uv || has_pip ? NULL
                                 : arena_printf(arena,
                                                "%s has no pip, and uv is not on PATH; one of them must do the "
                                                "downloading, so run that Python with -m ensurepip, or install uv",
                                                python->home.python);
}

void python_add_remarks(struct arena *arena, const struct python_environment *python, struct strings *remarks)
{
    struct library home = python->home;
    home.uv_project = python->project;
    add_install_remarks(arena, &home, remarks);
}

const char *python_open(struct arena *arena, const char *given, struct python_environment *python)
{
    *python = (struct python_environment){0};
    const char *name = choose_program(arena, given), *program = find_program(arena, name), *prefix = NULL;
    if (!program)
        return arena_printf(arena, "no Python at '%s'; --python names an interpreter or an environment", name);
    struct strings command = {0};
    xstrings_add(arena, &command, program, "-B", "-c", question, NULL);
    struct child_outcome outcome = child_run(arena, &command, (struct child_options){0});
    const char *answer = child_said(&outcome, ANSWER_MARK "{");
    python->answer = answer ? json_loads(answer + strlen(ANSWER_MARK), 0, NULL) : NULL;
    json_t *sites = NULL;
    int has_pip = 0, managed = 0;
    if (json_unpack(python->answer, "{s:{s:s, s:s}, s:o, s:s, s:s, s:b, s:b, s:s}", "markers", "python_full_version",
                    &python->version, "platform_machine", &python->cpu, "sites", &sites, "program",
                    &python->home.python, "prefix", &prefix, "pip", &has_pip, "managed", &managed, "platform",
                    &python->platform) != 0)
        return arena_printf(arena, "%s does not answer as Python 3 does%s%s", program, outcome.lines.count ? ": " : "",
                            outcome.lines.count ? outcome.lines.items[outcome.lines.count - 1] : "");
    python->markers = json_object_get(python->answer, "markers");
    python->home.premises.system_managed = managed;
    for (size_t i = 0; i < json_array_size(sites); i++)
        xstrings_add(arena, &python->sites, json_string_value(json_array_get(sites, i)), NULL);
    const json_t *own = json_object_get(python->answer, "own");
    for (size_t i = 0; i < json_array_size(own); i++)
        xstrings_add(arena, &python->own_sites, real_path(arena, json_string_value(json_array_get(own, i))), NULL);
    return choose_installer(arena, prefix, has_pip, python);
}
