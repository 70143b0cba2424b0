#include "kimgshim/check/input/interpreter.h"

#include "base/files.h"
#include "base/util.h"
#include "image/inventory.h"
#include "kimgshim/check/input/names.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/process/program.h"
#include "package/environment.h"

#include <sys/stat.h>

static const char stem[] = "python";

bool path_is_interpreter(const char *path)
{
    const char *name = file_name_of(path);
    if (!starts_with(name, stem))
        return false;
    const char *version = name + strlen(stem), *flags = version + strspn(version, "0123456789.");
    bool named_so = flags == version ? !*flags : !flags[strspn(flags, "dmt")];
    /* A dangling link counts, because an environment that was copied from another machine can still be checked. */
    struct stat status;
    return named_so && lstat(path, &status) == 0 && !(stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

static void add_path(struct arena *arena, struct strings *paths, const char *path)
{
    if (path && !strings_contain(paths, path))
        strings_add(arena, paths, *path ? path : "/");
}

/* The directory above the program's own. The program is not resolved, because its link leads out of a virtual
 * environment. The user's spelling is kept where it means the same directory. */
static const char *prefix_of(struct arena *arena, const char *program)
{
    const char *prefix = parent_of(arena, parent_of(arena, clean_path(arena, program)));
    const char *typed = parent_of(arena, parent_of(arena, program));
    return prefix && same_string(real_path(arena, typed), prefix) ? typed : prefix;
}

/* The name of the directory in lib, such as "python3.13t", for a program's name; NULL if that has no minor version. */
static const char *library_name_of(struct arena *arena, const char *name)
{
    if (!name || !starts_with(name, stem) || !strchr(name, '.'))
        return NULL;
    size_t length = strlen(stem) + strspn(name + strlen(stem), "0123456789.");
    return arena_printf(arena, "%.*s%s", (int)length, name, name[length] == 't' ? "t" : "");
}

static void add_user_site(struct arena *arena, struct strings *paths, const char *library_name)
{
    const char *user_base = getenv_nonempty("PYTHONUSERBASE");
    if (!getenv_nonempty("PYTHONNOUSERSITE"))
        sites_add_under(&disk_tree, arena, paths, user_base ? user_base : path_in(arena, getenv("HOME"), ".local"),
                        library_name);
}

/* Conda's Python, unlike a venv's, imports from the user site before its own packages. */
static void add_prefix(struct arena *arena, struct strings *paths, const char *prefix)
{
    add_path(arena, paths, prefix);
    const char *program = real_path(arena, path_in(arena, prefix, "bin/python"));
    if (program && !venv_read(&disk_tree, arena, prefix).exists)
        add_user_site(arena, paths, library_name_of(arena, file_name_of(program)));
}

/* Adds what a Python outside any virtual environment imports from. False if the prefix has no packages. */
static bool add_installation(struct arena *arena, struct strings *paths, const char *prefix, const char *library_name)
{
    if (prefix && directory_is_environment(prefix)) {
        add_prefix(arena, paths, prefix);
        return true;
    }
    if (!sites_add_under(&disk_tree, arena, paths, prefix, library_name))
        return false;
    add_user_site(arena, paths, library_name);
    return true;
}

const char *interpreter_add_system_packages(struct arena *arena, const char *prefix, struct strings *paths)
{
    const char *home = venv_read(&disk_tree, arena, prefix).shared_home;
    if (!home)
        return NULL;
    /* The base's program is preferred to `home`, which may be a directory of links. */
    const char *base = real_path(arena, path_in(arena, prefix, "bin/python")), *own = real_path(arena, prefix);
    const char *base_prefix = parent_of(arena, parent_of(arena, base));
    if (!base_prefix || same_string(base_prefix, own))
        base_prefix = parent_of(arena, real_path(arena, home));
    if (!base_prefix)
        return home;
    struct strings names = directory_list(arena, path_in(arena, prefix, "lib"), stem, "");
    add_installation(arena, paths, base_prefix, names.count == 1 ? library_name_of(arena, names.items[0]) : NULL);
    return NULL;
}

void interpreter_add_environment(struct arena *arena, const char *prefix, struct strings *paths)
{
    add_prefix(arena, paths, prefix);
    const char *missing = interpreter_add_system_packages(arena, prefix, paths);
    if (missing)
        print_error_line("%s also uses the packages of the Python in %s, which is missing", prefix, missing);
    add_path(arena, paths, missing); /* the walk then records the error */
}

static bool has_device_code(struct arena *arena, const char *path)
{
    struct source source;
    if (!source_open(path, &source))
        return false;
    struct inventory inventory = inventory_read(arena, &source);
    source_close(&source);
    return inventory.count > 0;
}

bool interpreter_add_paths(struct arena *arena, const char *python, struct strings *paths)
{
    const char *prefix = prefix_of(arena, python);
    /* The walk of an environment reaches the program too. */
    if (prefix && directory_is_environment(prefix)) {
        interpreter_add_environment(arena, prefix, paths);
        return true;
    }
    const char *program = real_path(arena, python), *base = prefix_of(arena, program);
    struct elf_identity identity = {0};
    bool is_elf = program && identify_file(arena, program, &identity);
    /* A script, such as a shim of pyenv, may run any Python, so the packages near it say nothing. */
    if (!is_elf || !add_installation(arena, paths, base, library_name_of(arena, file_name_of(program)))) {
        if (!has_device_code(arena, python)) {
            print_error_line("%s: cannot find the packages of this Python%s; give their directory, or the path that "
                             "it has in sys.executable",
                             python,
                             !program ? ", which is a broken link"
                             : is_elf ? ""
                                      : ", which may be a script");
            return false;
        }
        print_error_line("note: cannot find the packages of %s, so only the program itself is checked", python);
    }
    add_path(arena, paths, python);
    return true;
}
