/* Works out the reason and the fix for a finding. A fix is a list of steps. Each step is one line, and if it ends in a
 * command, the command follows its first ": ". */
#pragma once

#include "advice/context.h"
#include "catalog/torch_wheels.h"

/* Works out the finding's cause from its images, its target and its error. */
void finding_judge(struct finding *finding);

/* Fills the kernel_name, why and fix of a finding that has been judged. `report` supplies the other GPUs, the machine
 * and the loaded components. */
void finding_advise(struct arena *arena, const struct report *report, struct finding *finding);

/* Judges the finding, looks for its compiler among the report's components, and then advises. */
void finding_explain(struct arena *arena, const struct report *report, struct finding *finding);

enum {
    MOST_STEPS = 3
};

/* Appends the steps that apply, most likely to help first. The rest of this header is internal to advice/. */
void advice_give(struct arena *arena, const struct advice_context *context, struct strings *fix);

/* The state of the steps given so far. Each advise_ function writes one step into `step` if its advice applies. */
struct fix_list {
    struct text step;
    size_t count;
    bool replaces_package; /* an earlier step installs a build that is known to cover the GPU */
    bool offers_build;     /* an earlier step names a build that probably covers the GPU */
    bool searches;         /* an earlier step is a search with `kimgshim find` */
    bool none_published;   /* the publisher is known to have dropped the GPU */
    bool prepares;         /* an earlier step must come before a rebuild, and is no fix by itself */
    bool rebuilds;
    bool complete; /* no further step should be added */
};

/* Moves the step that has been written, if any, to the end of `fix`. */
void keep_step(struct arena *arena, struct fix_list *fixes, struct strings *fix);

/* Advice to unset the variables that force or forbid compiling PTX. */
void advise_unsetting(struct fix_list *fixes, const struct advice_context *context);

/* kernel.c: advice for a kernel that an #if has removed from the image, or has made a stub. */
void advise_unforcing(struct fix_list *fixes, const struct advice_context *context);
void advise_own_target(struct fix_list *fixes, const struct advice_context *context);
void advise_doing_without(struct fix_list *fixes, const struct advice_context *context);

/* slow_jit.c: fills in the reason and the fix of a note about a long wait. */
void explain_slow_jit(struct arena *arena, const struct report *report, struct finding *finding);

/* pytorch.c: advice to install another build of PyTorch. */
void advise_torch_wheel(struct fix_list *fixes, const struct advice_context *context);

/* Whether the table expects that build to run on the target. `variant` may be NULL. */
bool torch_variant_covers(const struct torch_variant *variant, struct target target, bool on_aarch64);

/* Whether the PyTorch beside the library is an official build that has code for the GPU. */
bool torch_covers_gpu(const struct advice_context *context);

/* Whether only one part of PyTorch lacks the GPU. */
bool is_gap_in_one_part(const struct advice_context *context);

/* find.c: advice to search the releases of Python packages, with `kimgshim fix` or `kimgshim find`. */
void advise_find(struct fix_list *fixes, const struct advice_context *context);

/* Whether `kimgshim fix` serves the library's environment, and the step that runs it. `prepares` is as above. */
bool can_plan(const struct advice_context *context);
void advise_plan(struct fix_list *fixes, const struct advice_context *context, bool prepares);

/* Whether an index may have other wheels of the library's package. */
bool can_search_releases(const struct advice_context *context);

/* Whether the catalog knows which release of the project dropped this GPU. */
bool release_dropped_gpu(const struct advice_context *context);

/* avoid.c: advice to keep the program from using the code. */
void advise_sibling(struct fix_list *fixes, const struct advice_context *context);
void advise_avoiding_kernel(struct fix_list *fixes, const struct advice_context *context);
void advise_switch(struct fix_list *fixes, const struct advice_context *context);
void advise_other_back_end(struct fix_list *fixes, const struct advice_context *context);

/* compiler.c: advice to use another run-time compiler. */
void advise_other_compiler(struct fix_list *fixes, const struct advice_context *context);
void advise_other_request(struct fix_list *fixes, const struct advice_context *context);

/* Appends the range of CUDA releases whose compiler would not have caused this failure. */
void add_compiler_toolkits(struct text *out, const struct advice_context *context);

/* install.c: advice to install another build of any package. */
void advise_conda_builds(struct fix_list *fixes, const struct advice_context *context);
void advise_jetpack(struct fix_list *fixes, const struct advice_context *context);
void advise_jetpack_if_downloaded(struct fix_list *fixes, const struct advice_context *context);
void advise_other_build(struct fix_list *fixes, const struct advice_context *context);
void advise_reinstall(struct fix_list *fixes, const struct advice_context *context);

/* Appends the name as an index spells it: "flash-attn" for "Flash_Attn". */
void add_normalised_name(struct text *out, const char *package);

/* Whether pip or uv can replace the library. */
bool from_python_package(const struct library *library);

/* Appends a space and one word of a command, quoted for the shell. */
__attribute__((format(printf, 2, 3))) void add_argument(struct text *out, const char *format, ...);

/* Appends the words as they are, and then the value as one more word. Appends nothing if the value is NULL. */
void add_with_value(struct text *out, const char *words, const char *value);

/* Appends " PACKAGE==VERSION". */
void add_same_release(struct text *out, const struct library *library);

/* Appends "PYTHON -m pip install", or the equivalent of uv, conda or pixi, for the library's environment. */
void add_install_command(struct text *out, const struct library *library);

/* The same for removing a package of pip's or uv's. */
void add_uninstall_command(struct text *out, const struct library *library);

/* Appends "pixi VERB" with the library's manifest. Every verb but "add" also gets its environment. */
void add_pixi_command(struct text *out, const struct library *library, const char *verb);

/* Appends a space and the package's name as pixi knows it, which for a Python package is the normalised name. */
void add_pixi_name(struct text *out, const struct library *library);

/* What to call the file that holds the requirements of a pixi workspace. */
const char *manifest_title(const struct library *library);

/* What to call the library's owner: its project, its package or its file. */
const char *owner_title(const struct advice_context *context);

/* rebuild.c: advice to compile the code again. */
void advise_rebuild(struct fix_list *fixes, const struct advice_context *context);
void advise_on_rebuilding(struct fix_list *fixes, const struct advice_context *context);
