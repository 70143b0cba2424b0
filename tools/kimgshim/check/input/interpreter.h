/* Finds the packages of a Python interpreter from the files around it. The interpreter is never run. */
#pragma once

#include "base/arena.h"

/* Whether the path is that of a file or link with a name such as python, python3 or python3.13t. */
bool path_is_interpreter(const char *path);

/* Appends the paths that stand for the interpreter, leaving out those already there: its environment or its package
 * directories, and the program itself. False, after printing an error, if there is nothing to check. */
bool interpreter_add_paths(struct arena *arena, const char *python, struct strings *paths);

/* Appends the packages of the Python that the virtual environment at `prefix` was made from, if it uses them. If that
 * Python is missing, returns the directory where it should be; otherwise NULL. */
const char *interpreter_add_system_packages(struct arena *arena, const char *prefix, struct strings *paths);

/* Appends the virtual or conda environment at `prefix`, and the system's packages if it uses them. */
void interpreter_add_environment(struct arena *arena, const char *prefix, struct strings *paths);
