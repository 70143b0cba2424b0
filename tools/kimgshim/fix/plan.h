/* The packages of one environment, and what `kimgshim fix` means to do with each. */
#pragma once

#include "catalog/projects.h"
#include "kimgshim/check/judge/packages.h"
#include "kimgshim/download/uv_lock.h"
#include "kimgshim/find/search.h"
#include "kimgshim/find/wheel.h"

/* One line of a package's Requires-Dist. */
struct need {
    struct member *member;
    struct requirement requirement;
};

/* One build of a package: a wheel on an index, or the installed copy. */
struct build {
    struct wheel wheel;
    const char *index; /* as downloader_source gives it */
    bool fetched;      /* it is at hand for an install */
    const char *error; /* why it cannot be used, if that is not a matter of its code */
    bool unreadable;   /* that error is a failure of the download, so the build might have run */
    struct need *needs;
    size_t need_count;
    struct build *next;
};

struct build_list {
    struct build **items;
    size_t count;
};

/* A package that is installed, or planned, or only named by a requirement. */
struct member {
    const char *name;
    const struct project *project;
    struct member *next;

    /* environment.c fills in these. */
    struct build *installed; /* or NULL */
    const char *path;        /* of its record */
    const char *held;        /* why it must keep its version, or NULL */
    const char *own_index;   /* that the user's project gives it, or NULL */
    const char *extras;      /* those that the user seems to have asked for, with commas; or NULL */
    bool extras_inferred;
    bool built_here, from_url, by_uv;
    bool is_project;  /* it is a part of the uv project, whose requirements the plan may change */
    bool marked;      /* the installer recorded that it was asked for by name */
    bool is_leftover; /* `check` says that nothing uses it */
    bool wanted;      /* it must stay installed */
    bool tainted;     /* it, or a package that it needs, already lacked a requirement */

    /* The state of the search. */
    struct build *builds;          /* from the indexes */
    struct build *planned;         /* `installed` if it does not change; NULL if it is absent */
    struct build *again;           /* the installed release, if its files must be written again */
    struct build_list releases;    /* newest first; listed by the first search */
    const struct build *answer;    /* of the last search, or NULL */
    const struct member *replaces; /* the same project for another major release of CUDA, or NULL */
    size_t unread;                 /* newer releases than the answer that are only assumed to fail */
    unsigned searches;
    struct strings excluded; /* versions */
    const char *pin;         /* a bound that replaces those, or NULL */
    const char *fault;       /* why the first release that it had could not stay, or NULL */
    bool released;           /* the resolver may change it, although it is tainted */
    bool had_code;
    bool fails_installed;
    bool on_trial, given_up; /* it is wanted only while a release of it fits; none did */
    bool lacks_variant;      /* PyTorch's index has no build of it for the planned variant */
    bool removed;

    /* mark_needed fills in these. */
    bool needed;
    struct strings needed_extras;

    /* plan_judge fills in these. */
    unsigned causes; /* a bit for each; 0 if it does not fail */
    const struct record *failure;
    size_t failure_gpu;
    const char *flaw; /* what is wrong, if there is no `failure` */
    bool has_code;
};

struct unresolved {
    const char *name, *why;
    struct strings steps;
};

struct plan {
    struct arena *arena;
    struct hardware gpus;
    struct downloader downloader;
    struct strings files; /* those of -r */
    struct requirement_lines lines;

    struct uv_requirements declared; /* by the uv project, if there is one */
    struct member *members, *torch;
    struct results environment; /* its files as they were listed, not judged */
    struct wheel others;        /* those of them that belong to no member */
    struct results judged;      /* by the last plan_judge */
    struct arena judged_arena;

    /* The builds of PyTorch that the table offers, best first, and how many have been tried. */
    struct build_list torch_builds;
    size_t torch_tried;

    struct strings notes;
    const char *driver_note; /* whether a newer driver would do, or NULL */
    struct unresolved *unresolved;
    size_t unresolved_count;
    const char *error; /* why planning ended early, or NULL */

    bool into_empty;     /* the plan is for the files of -r alone */
    bool uv_marks_names; /* uv has left a package unmarked; its older releases mark every one */
    bool torch_listed;
    bool driver_would_do;
    bool blocked; /* there is no plan */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is the name that the loop declares. */
#define FOR_MEMBERS(plan, each) for (struct member *each = (plan)->members; each; each = each->next)
#define FOR_NEEDS(build, each) \
    for (const struct need *each = (build)->needs; each && each < (build)->needs + (build)->need_count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline const char *version_of(const struct build *build)
{
    return build ? build->wheel.published.version : NULL;
}

static inline bool is_bounded(const struct member *member)
{
    return member->pin || member->excluded.count;
}

static inline bool member_changes(const struct member *member)
{
    return member->planned && member->planned != member->installed && !member->removed;
}

/* members.c. The first two add what is not there yet. */
struct member *member_named(struct plan *plan, const char *name);
struct build *build_of(struct plan *plan, struct member *member, struct published_release release);

/* Parses the requirements of a wheel that has been read. */
void build_list_needs(struct plan *plan, struct build *build);

/* Whether the need holds for this Python, with the extras that mark_needed has given its owner. */
bool need_applies(const struct plan *plan, const struct member *owner, const struct need *need);
bool need_is_met(const struct need *need, const struct build *build);

/* Marks the member, and all that its planned build requires. `extras` has commas, and may be NULL. */
void mark_needed(struct plan *plan, struct member *member, const char *extras);
void clear_needed(struct plan *plan);

/* Marks all that the member's planned build requires, but not the member itself. */
void mark_requirements(struct plan *plan, const struct member *member);

/* Clears the marks, and then marks all that must stay installed. */
void mark_wanted(struct plan *plan);

/* Makes a line of the user's files a wanted member. */
void want_line(struct plan *plan, const struct requirement *line);

bool is_nvidias(const struct member *member);

/* Whether it is torchvision or torchaudio, which must be of PyTorch's own variant. */
bool is_companion(const struct member *member);

/* The requirement that selects exactly this build. */
const char *pin_of(struct plan *plan, const struct member *member, const struct build *build);

/* environment.c: reads and judges the installed files, as `check` does. */
void environment_judge(struct plan *plan, struct results *listed, struct results *judged);

/* Fills in the members from that, and notes each requirement that is not met. */
void environment_read(struct plan *plan, const struct results *judged);

/* extras.c: sets the extras that the installed packages suggest. mark_needed must have marked what others require. */
void infer_extras(struct plan *plan, struct member *member);

/* Whether any of these extras, which have commas, adds a requirement in this build. */
bool offers_extra(const struct plan *plan, const struct build *build, const char *extras);

/* The member's extras, with cu12 for cu13 or the reverse where the GPUs need that; NULL if none can change. */
const char *extras_for_other_major(struct plan *plan, const struct member *member);

/* Makes that change for the extras that no file of the user's names. Returns whether there was one. */
bool switch_extras(struct plan *plan);

/* Does so for the wanted packages of known projects, as from cupy-cuda13x to cupy-cuda12x. */
bool switch_names(struct plan *plan);

/* Whether that is needed although `check` passes: the package's compiler is not among the files, and none would do. */
bool needs_other_name(struct plan *plan, const struct results *judged);

/* Asks for CUDA's own wheels where a package with a new name would have no compiler. Returns whether it did. */
bool add_toolkit_extras(struct plan *plan);

/* Whether it is NVIDIA's, or has a major release of CUDA in its name. */
bool is_part_of_cuda(const struct member *member);

/* Whether that major release of CUDA has dropped a GPU or needs a newer driver; and whether a name such as
 * "nvidia-nccl-cu13" has one that is too new or too old. */
bool major_is_too_new(const struct plan *plan, unsigned major);
bool names_wrong_major(const struct plan *plan, const char *name);

/* judge.c: judges the files that the environment would have, as far as they have been read. */
void plan_judge(struct plan *plan, const struct hardware *gpus);

/* Whether PyTorch's own NVRTC refuses a GPU. `check` passes that, but some of its operators fail. */
bool torch_lacks_compiler(const struct plan *plan, const struct results *results);

const char *record_failure_text(struct plan *plan, const struct record *record, size_t gpu);

/* Why the member fails, by the last plan_judge. */
const char *failure_text(struct plan *plan, const struct member *member);

/* Sets the note on a newer driver, for the failures that the last plan_judge found. */
void judge_newer_driver(struct plan *plan);

/* Adds a package that still fails, with the advice for that file. `record` may be NULL. */
void add_unresolved(struct plan *plan, const char *name, const char *why, const struct record *record, size_t gpu);

/* releases.c. Each of these sets plan->error if the trouble would meet any other release too. */
struct build_list list_builds(struct plan *plan, struct member *member, const char *index);
void recall_build(struct plan *plan, struct build *build);
void read_build(struct plan *plan, struct build *build, bool must_fetch);

/* Searches the releases of a failing member, and excludes those that fail. False if it must stay, and none covers. */
bool bound_releases(struct plan *plan, struct member *member);

/* torch.c: pins the next build of PyTorch that the table expects to run. False if none is left. After a conflict, the
 * other variants of that release are passed over. */
bool torch_try_next(struct plan *plan, bool after_conflict);

/* The URL of a variant's index. */
const char *torch_index(struct arena *arena, unsigned cuda);

/* Ties the companions to the planned variant. Returns whether the plan must be resolved again. */
bool torch_match_companions(struct plan *plan);

/* resolve.c: has the installer choose each member's planned build. */
struct trouble plan_resolve(struct plan *plan);

/* removals.c: decides what goes, once all has been read. Returns whether the plan must be resolved again. */
bool plan_removals(struct plan *plan);

/* obstacles.c: ends the search, and says why the member stands in the way. `conflict` is the resolver's, or NULL. */
void plan_block(struct plan *plan, struct member *member, const char *conflict);

/* Ends the search if a newer driver is the better answer. Returns whether it did. */
bool plan_prefers_driver(struct plan *plan);

/* Adds what still fails or needs a rebuild in the finished plan, because pip and uv cannot replace it. */
void plan_report_held(struct plan *plan);

/* plan.c: goes on until all passes, or the plan is blocked or has an error. */
void plan_make(struct plan *plan);

/* commands.c. A command is a list of words. */
struct command_list {
    struct strings *items;
    size_t count;
};

struct plan_commands {
    struct command_list project, removal, install, finish; /* in this order */
    struct command_list restore;
    const char *backup; /* the directory for a copy of the project's files, or NULL */
};

static inline bool has_plan(const struct plan_commands *commands)
{
    return commands->install.count || commands->removal.count;
}

struct plan_commands commands_of(struct plan *plan);

void add_command(struct plan *plan, struct command_list *list, struct strings words);

/* Starts a command of uv's that those of these variables that are set would mislead. The list ends with NULL. */
struct strings uv_without(struct plan *plan, const char *const *variables);

/* project.c: adds the commands that make a uv project keep the plan. */
void add_project_changes(struct plan *plan, struct plan_commands *commands);

/* A member that the lock takes from outside the project is not ours to change. */
static inline bool is_below_project(const char *file)
{
    return *file != '/' && strncmp(file, "..", 2) != 0;
}

/* apply.c: carries out the plan, and returns whether the result passes. Sets plan->error on failure. */
bool plan_apply(struct plan *plan, const struct plan_commands *commands, bool json);

/* output.c. `judged` is the environment as the plan would leave it. */
void plan_print_text(struct plan *plan, const struct plan_commands *commands, const struct results *judged,
                     bool applies);
void plan_print_json(struct plan *plan, const struct plan_commands *commands);

/* Appends each command as a line for a shell. */
void add_command_lines(struct plan *plan, const struct command_list *commands, struct strings *lines);

/* apply.c: NULL if --apply may change the environment. */
const char *why_unchangeable(struct plan *plan);
