#include "kimgshim/report/script.h"

#include "base/util.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* Python's short options that take no value. */
#define PYTHON_FLAGS "bBdEiIOPqRsSuvx"

/* Programs and modules whose first argument after their options is a script, or another such program. */
static const char *const launchers[] = {
    "torchrun",
    "torch.distributed.run",
    "torch.distributed.launch",
    "accelerate",
    "accelerate.commands.launch",
    "deepspeed",
    "horovodrun",
    "mpirun",
    "mpiexec",
    "srun",
    "ipython",
    "pdb",
    "cProfile",
    "julia",
    "node",
    "ruby",
    "perl",
    "lua",
    "luajit",
    "java",
    "Rscript",
    "bash",
    "sh",
};

/* Their options that take no value. Any other option is assumed to take one. */
static const char *const launcher_flags[] = {
    "--standalone",
    "--no-python",
    "--no_python",
    "--run-path",
    "--run_path",
    "--use-env",
    "--use_env",
    "--multi_gpu",
    "--cpu",
    "--fp16",
    "--use_fsdp",
    "--use_deepspeed",
    "--use_megatron_lm",
    "--no_local_rank",
    "--bind_cores_to_rank",
    "--oversubscribe",
    "--allow-run-as-root",
    "--module",
    "-m",
    "-jar",
    "--",
};

static const char *const script_endings[] = {".py", ".jl", ".js", ".mjs", ".rb", ".pl", ".lua", ".jar", ".R", ".sh"};

enum runner {
    RUNNER_NONE,
    RUNNER_PYTHON,
    RUNNER_LAUNCHER,
};

struct script_search {
    const struct strings *command;
    enum word_role *roles;
    size_t next;
};

static bool is_listed(const char *word, const char *const *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(word, list[i]) == 0)
            return true;
    return false;
}

/* Accepts the stem with a version and the letters of a build: python, python3.14t, pypy3. */
static bool is_versioned(const char *name, const char *stem)
{
    if (!starts_with(name, stem))
        return false;
    const char *rest = name + strlen(stem);
    rest += strspn(rest, DIGITS ".");
    return rest[strspn(rest, "dmtu")] == '\0';
}

static enum runner runner_of(const char *word)
{
    const char *name = file_name_of(word);
    if (is_versioned(name, "python") || is_versioned(name, "platform-python") || is_versioned(name, "pypy"))
        return RUNNER_PYTHON;
    return is_listed(name, launchers, COUNT_OF(launchers)) ? RUNNER_LAUNCHER : RUNNER_NONE;
}

static bool is_module_name(const char *word)
{
    return is_in(word[0], LOWER UPPER "_") && word[strspn(word, LOWER UPPER DIGITS "_.-")] == '\0';
}

static bool has_script_ending(const char *word)
{
    const char *ending = strrchr(word, '.');
    return ending && is_listed(ending, script_endings, COUNT_OF(script_endings));
}

static bool is_path(const char *word)
{
    return !strpbrk(word, "=?\n") && !strstr(word, "://");
}

size_t plain_path_length(const char *word)
{
    /* An absolute path may hold '@', as in /home/ada@example.org. Elsewhere it may end a login. */
    const char *signs = word[0] == '/' ? "/._-+~@" : "/._-+~";
    size_t length = 0;
    while (is_in(word[length], LOWER UPPER DIGITS) || is_in(word[length], signs) || (unsigned char)word[length] > 0x7f)
        length++;
    return length;
}

/* NULL at the end of the command. */
static const char *take_word(struct script_search *search)
{
    return search->next < search->command->count ? search->command->items[search->next++] : NULL;
}

/* Gives the role to the word that was taken last. */
static void give_role(struct script_search *search, enum word_role role)
{
    search->roles[search->next - 1] = role;
}

/* If `accepted`, the word that was taken last names the code `name`. Returns what kind of runner that code is. */
static enum runner accept_code(struct script_search *search, const char *name, bool accepted)
{
    if (!accepted)
        return RUNNER_NONE;
    give_role(search, WORD_NAMES_CODE);
    return runner_of(name);
}

/* `attached` is what follows the m in "-m" or "-umpkg". */
static enum runner take_python_module(struct script_search *search, const char *attached)
{
    if (*attached)
        return accept_code(search, attached, is_module_name(attached));
    give_role(search, WORD_NAMES_CODE);
    const char *module = take_word(search);
    return accept_code(search, module, module && is_module_name(module));
}

static enum runner search_python(struct script_search *search)
{
    for (const char *word; (word = take_word(search));) {
        if (word[0] != '-')
            return accept_code(search, word, is_path(word));
        if (strcmp(word, "-") == 0)
            return RUNNER_NONE;
        const char *option = word + 1 + strspn(word + 1, PYTHON_FLAGS);
        if (*option == 'm')
            return take_python_module(search, option + 1);
        if (*option == 'c') {
            if (!option[1] && take_word(search))
                give_role(search, WORD_PROGRAM_TEXT);
            return RUNNER_NONE;
        }
        if (!*option || strcmp(word, "--") == 0)
            give_role(search, WORD_NAMES_CODE);
        else if (!option[1] || (*option == '-' && !strchr(option, '=')))
            take_word(search);
    }
    return RUNNER_NONE;
}

static bool takes_value(const char *word)
{
    return word[0] == '-' && !strchr(word, '=') && !is_listed(word, launcher_flags, COUNT_OF(launcher_flags));
}

static enum runner search_launcher(struct script_search *search)
{
    size_t first = search->next;
    for (const char *word, *previous = ""; (word = take_word(search)); previous = word) {
        if (word[0] == '-')
            continue;
        if (takes_value(previous)) {
            /* This may be the script after an unknown flag. The words after it are then its own arguments. */
            if (has_script_ending(word))
                return RUNNER_NONE;
            continue;
        }
        if (search->next == first + 1 && strcmp(word, "launch") == 0) {
            give_role(search, WORD_NAMES_CODE);
            continue;
        }
        bool is_module = (strcmp(previous, "-m") == 0 || strcmp(previous, "--module") == 0) && is_module_name(word);
        /* A launcher may take a shell command here, so a word with spaces or punctuation is not accepted. */
        bool is_file = !word[plain_path_length(word)] && (has_script_ending(word) || runner_of(word));
        return accept_code(search, word, is_module || is_file);
    }
    return RUNNER_NONE;
}

void script_find(const struct strings *command, enum word_role *roles)
{
    struct script_search search = {.command = command, .next = 1};
    search.roles = roles;
    enum runner runner = command->count ? runner_of(command->items[0]) : RUNNER_NONE;
    while (runner != RUNNER_NONE)
        runner = runner == RUNNER_PYTHON ? search_python(&search) : search_launcher(&search);
}
