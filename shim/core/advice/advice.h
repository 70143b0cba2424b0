/* The fix for a finding. A step is one line; if it ends in a command, that follows its first ": ". */
#pragma once

#include "advice/context.h"

/* Fills the finding's second half. `report` gives the circumstances: the other GPUs, the machine, what is loaded. */
void finding_explain(struct arena *arena, const struct report *report, struct finding *finding);

enum {
    MOST_STEPS = 3
};

/* Appends the steps whose premises hold, the likeliest first. */
void advice_give(struct arena *arena, const struct advice_context *context, struct strings *fix);

/* The steps given so far. A piece of advice writes one into `step` if its premise holds, and else nothing. */
struct fix_list {
    struct text step;
    size_t count;
    bool replaces_package; /* an earlier step names a build that is known to cover the GPU */
    bool offers_build;     /* or one that is likely to */
    bool none_published;   /* the publisher is known to have dropped the GPU */
    bool prepares;         /* an earlier step must come before a rebuild, and is no fix by itself */
    bool rebuilds;
    bool complete; /* nothing more should be said */
};

/* advice_torch.c: another build of PyTorch. */
void advise_torch_wheel(struct fix_list *fixes, const struct advice_context *context);

/* advice_packages.c: another build of any package. */
void advise_other_compiler(struct fix_list *fixes, const struct advice_context *context);
void advise_conda_builds(struct fix_list *fixes, const struct advice_context *context);
void advise_jetpack(struct fix_list *fixes, const struct advice_context *context);
void advise_jetpack_if_downloaded(struct fix_list *fixes, const struct advice_context *context);
void advise_other_build(struct fix_list *fixes, const struct advice_context *context);
void advise_reinstall(struct fix_list *fixes, const struct advice_context *context);

/* Whether pip or uv can replace the library. */
bool from_python_package(const struct library *library);

/* Appends a space and one word of a command, quoted for the shell. */
__attribute__((format(printf, 2, 3))) void add_argument(struct text *out, const char *format, ...);

/* Appends " PACKAGE==VERSION". */
void add_same_release(struct text *out, const struct library *library);

/* "PYTHON -m pip install" or uv's equal, aimed at the environment that holds the library. */
void add_install_command(struct text *out, const struct library *library);

/* What to call the library's owner: its project, its package or its file. */
const char *owner_title(const struct advice_context *context);

/* advice_rebuild.c: compiling it again. */
void advise_rebuild(struct fix_list *fixes, const struct advice_context *context);
void advise_on_rebuilding(struct fix_list *fixes, const struct advice_context *context);
