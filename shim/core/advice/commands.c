#include "advice/commands.h"

struct text *begin_change(struct step *step, const struct library *library)
{
    step->needs |= NEEDS_INSTALLER | NEEDS_WRITING;
    step->library = library;
    return &step->command;
}

void add_with_value(struct text *out, const char *words, const char *value)
{
    if (!value)
        return;
    text_addf(out, "%s ", words);
    text_add_shell_word(out, value);
}

void add_argument(struct text *out, const char *format, ...)
{
    struct text word = {0};
    va_list args;
    va_start(args, format);
    text_vaddf(&word, format, args);
    va_end(args);
    add_with_value(out, "", text_str(&word));
    text_free_part(out, &word);
}

void add_same_release(struct text *out, const struct library *library)
{
    add_argument(out, "%s%s%s", library->package, library->version ? "==" : "",
                 library->version ? library->version : "");
}

bool uses_uv(const struct library *library)
{
    enum tool tool = library->premises.tool;
    return tool == TOOL_OWN ? library->installer == INSTALLER_UV : tool == TOOL_UV || tool == TOOL_NONE;
}

bool needs_user_option(const struct library *library)
{
    return library->premises.in_user_site && !library->target && !uses_uv(library);
}

void add_python(struct text *out, const struct library *library)
{
    text_add_shell_word(out, library->python ? library->python : "python3");
}

void add_installer(struct text *out, const struct library *library)
{
    text_add_shell_word(out, library->premises.program               ? library->premises.program
                             : library->manager == MANAGER_PIXI      ? "pixi"
                             : library->installer == INSTALLER_CONDA ? conda_client_name(library)
                                                                     : "uv");
}

void add_pixi_command(struct text *out, const struct library *library, const char *verb)
{
    add_installer(out, library);
    text_addf(out, " %s", verb);
    add_with_value(out, " --manifest-path", library->manifest);
    const char *name = library->environment ? file_name_of(library->environment) : "default";
    if (!same_string(verb, "add") && !same_string(name, "default"))
        add_with_value(out, " --environment", name);
}

void add_normalised_name(struct text *out, const char *package)
{
    for (; *package; package++)
        if (!is_in(*package, "._-") || !is_in(package[1], "._-"))
            text_addf(out, "%c", is_in(*package, "._") ? '-' : ascii_lower(*package));
}

void add_pixi_name(struct text *out, const struct library *library)
{
    struct text name = {0};
    (library->installer == INSTALLER_CONDA ? text_add : add_normalised_name)(&name, library->package);
    add_argument(out, "%s", text_str(&name));
    text_free_part(out, &name);
}

static void add_pip_command(struct text *out, const struct library *library, const char *verb)
{
    bool uv = uses_uv(library);
    (uv ? add_installer : add_python)(out, library);
    text_addf(out, "%s pip %s", uv ? "" : " -m", verb);
    add_with_value(out, " --python", uv ? library->python : NULL);
    text_add(out, library->premises.system_managed && !library->target ? " --break-system-packages" : "");
}

void add_install_command(struct text *out, const struct library *library)
{
    if (library->manager == MANAGER_PIXI) {
        add_pixi_command(out, library, "add");
        text_add(out, library->installer == INSTALLER_CONDA ? "" : " --pypi");
    } else if (library->installer == INSTALLER_CONDA) {
        add_installer(out, library);
        text_add(out, " install");
        add_with_value(out, " -p", library->environment);
    } else {
        add_pip_command(out, library, "install");
        text_add(out, needs_user_option(library) ? " --user" : "");
    }
    add_with_value(out, " --upgrade --target", library->target);
}

void add_uninstall_command(struct text *out, const struct library *library)
{
    add_pip_command(out, library, uses_uv(library) ? "uninstall" : "uninstall -y");
}
