/* Builds the steps of a fix. A step is one line of words, and if it has a command, that follows its first ": ". Each
 * step says what it needs, and keep_step checks that against the premises of the place where it is printed. */
#pragma once

#include "advice/context.h"
#include "base/util.h"
#include "verdict/compiler.h"

enum step_need {
    NEEDS_KIMGSHIM = 1 << 0,
    NEEDS_INSTALLER = 1 << 1, /* pip, uv, conda or pixi */
    NEEDS_WRITING = 1 << 2,   /* the command changes the library's files */
    NEEDS_CHANGE = 1 << 3,    /* the step leads to such a change */
    NEEDS_COMPILER = 1 << 4,  /* nvcc from one of `toolkits`, and a C++ compiler */
    NEEDS_CMAKE = 1 << 5,
    NEEDS_SETTING = 1 << 6,      /* the build must obey a setting for the architectures */
    NEEDS_NEW_BUILD = 1 << 7,    /* it asks for a build with `toolkits`, which must differ from the one that failed */
    NEEDS_MAJOR_UNUSED = 1 << 8, /* it removes conda's libraries of one major release of CUDA */
    NEEDS_BUILD_TOOLS = 1 << 9,  /* pip builds with the environment's own packages */
};

/* How a step relates to the one before it. */
enum step_link {
    LINK_OR = 0,
    LINK_FIRST, /* it is no fix by itself, and the next step follows from it */
    LINK_THEN,
    LINK_NONE, /* a remark */
};

struct step {
    struct text words, command;
    enum step_link link;
    unsigned needs;
    const struct library *library; /* the one that the command acts on, if that is not the finding's */
    struct toolkits toolkits;
    struct image target; /* the machine code that a new build would have; all zero if the step names none */
};

/* The step that is being written, and the state of those that were kept. */
struct fix_list {
    struct step step;
    size_t count;
    bool replaces_package; /* an earlier step installs a build that is known to cover the GPU */
    bool offers_build;     /* an earlier step names a build that probably covers the GPU */
    bool searches;         /* an earlier step is a search with `kimgshim find` */
    bool none_published;   /* the publisher is known to have dropped the GPU */
    bool prepares;         /* an earlier step must come before a rebuild, and is no fix by itself */
    bool rebuilds;
    bool complete;      /* no further step should be added */
    bool keeps_version; /* the steps leave a lock file true */

    /* keep_step notes these for end_steps. */
    const struct library *changed, *installed;
    bool told_place;
};

/* Moves the step that has been written, if any, to the end of `fix`. */
void keep_step(struct arena *arena, struct fix_list *fixes, const struct advice_context *context, struct strings *fix);

/* Appends the remarks without which the kept steps would not last. */
void end_steps(struct arena *arena, struct fix_list *fixes, struct strings *fix);

/* The steps for one command that installs into the library's environment, or removes from it. */
struct strings steps_of_install(struct arena *arena, const struct library *library, const char *words,
                                const char *command);

/* Appends only the remarks, for commands of that kind that are printed in another way. */
void add_install_remarks(struct arena *arena, const struct library *environment, struct strings *remarks);

/* Whether one of these toolkits is installed, or nothing is known of that. If not, keep_step asks for one. */
bool has_toolkit(const struct premises *premises, struct toolkits toolkits);

/* The command of a step, or NULL. */
static inline const char *step_command(const char *step)
{
    const char *end = strstr(step, ": ");
    return end ? end + strlen(": ") : NULL;
}
