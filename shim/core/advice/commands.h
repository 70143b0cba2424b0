/* Writes the parts of commands. Each names a program that exists in the place where it is printed. */
#pragma once

#include "advice/steps.h"

/* Marks the step's command as one that has an installer change this library's environment, and returns it. */
struct text *begin_change(struct step *step, const struct library *library);

/* Appends a space and one word of a command, quoted for the shell. */
__attribute__((format(printf, 2, 3))) void add_argument(struct text *out, const char *format, ...);

/* Appends the words as they are, and then the value as one more word. Appends nothing if the value is NULL. */
void add_with_value(struct text *out, const char *words, const char *value);

/* Appends " PACKAGE==VERSION". */
void add_same_release(struct text *out, const struct library *library);

/* Appends the name as an index spells it: "flash-attn" for "Flash_Attn". */
void add_normalised_name(struct text *out, const char *package);

/* Whether the commands for this Python package are uv's. */
bool uses_uv(const struct library *library);

/* Whether pip needs --user. As root, it would otherwise remove the user's copy and install among the system's. */
bool needs_user_option(const struct library *library);

/* These append the environment's interpreter; and its uv, conda or pixi. */
void add_python(struct text *out, const struct library *library);
void add_installer(struct text *out, const struct library *library);

/* Appends "PYTHON -m pip install", or the equivalent of uv, conda or pixi, for the library's environment. */
void add_install_command(struct text *out, const struct library *library);

/* The same for removing a package of pip's or uv's. */
void add_uninstall_command(struct text *out, const struct library *library);

/* Appends "pixi VERB" with the library's manifest. Every verb but "add" also gets its environment. */
void add_pixi_command(struct text *out, const struct library *library, const char *verb);

/* Appends a space and the package's name as pixi knows it, which for a Python package is the normalised name. */
void add_pixi_name(struct text *out, const struct library *library);
