/* Works out the reason and the fix for a finding. A fix is a list of steps. */
#pragma once

#include "advice/commands.h"
#include "catalog/torch_wheels.h"

/* Works out the finding's cause from its images, its target and its error. */
void finding_judge(struct finding *finding);

/* Fills the kernel_name, why and fix of a finding that has been judged. `report` supplies the other GPUs, the machine
 * and the loaded components. */
void finding_advise(struct arena *arena, const struct report *report, struct finding *finding);

/* Judges the finding, looks for its compiler among the report's components, and then advises. */
void finding_explain(struct arena *arena, const struct report *report, struct finding *finding);

enum {
    MOST_STEPS = 3 /* without the remarks of end_steps */
};

/* Appends the steps that apply, most likely to help first. The rest of this header is internal to advice/. */
void advice_give(struct arena *arena, const struct advice_context *context, struct strings *fix);

/* Each advise_ function writes one step into fixes->step if its advice applies. */

/* Advice to unset the variables that force or forbid compiling PTX. */
void advise_unsetting(struct fix_list *fixes, const struct advice_context *context);

/* kernel.c: advice for a kernel that an #if has removed from the image, or has made a stub. */
void advise_unforcing(struct fix_list *fixes, const struct advice_context *context);
void advise_own_target(struct fix_list *fixes, const struct advice_context *context);
void advise_other_type(struct fix_list *fixes, const struct advice_context *context);
void advise_doing_without(struct fix_list *fixes, const struct advice_context *context);
void advise_other_kind_of_gpu(struct fix_list *fixes, const struct advice_context *context);

/* Whether the code would load on that target, and for these causes would have the kernel's body. */
bool runs_on(const struct advice_context *context, struct target target);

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

/* Whether `fix` would also replace the package with its twin for another major release of CUDA. It does not where a
 * file of the user's names the package. */
bool can_plan_new_name(const struct advice_context *context);

/* Writes the step to replace a package whose name has CUDA's major release, such as cupy-cuda11x, with one for that
 * major release. Returns whether it is such a package. */
bool advise_renamed(struct fix_list *fixes, const struct advice_context *context, unsigned usable);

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
void advise_other_caller(struct fix_list *fixes, const struct advice_context *context);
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

/* Whether pip or uv can replace the library. */
bool from_python_package(const struct library *library);

/* What to call the file that holds the requirements of a pixi workspace. */
const char *manifest_title(const struct library *library);

/* What to call the library's owner: its project, its package or its file. */
const char *owner_title(const struct advice_context *context);

/* rebuild.c: advice to compile the code again. */
void advise_rebuild(struct fix_list *fixes, const struct advice_context *context);
void advise_on_rebuilding(struct fix_list *fixes, const struct advice_context *context);

/* The toolkits that can do the rebuild. */
struct toolkits toolkits_for_rebuild(const struct fix_list *fixes, const struct advice_context *context);
