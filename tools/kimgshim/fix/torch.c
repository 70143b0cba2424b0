/* Chooses among PyTorch's variants. The table says which to try first, and the wheels decide. */
#include "advice/advice.h"
#include "base/util.h"
#include "base/version.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/pep440.h"
#include "kimgshim/fix/plan.h"

const char *torch_index(struct arena *arena, unsigned cuda)
{
    struct text index = {0};
    torch_add_index(&index, cuda);
    return text_to_arena(arena, &index);
}

/* The package's builds for that variant. Returns false, with a note, if the index cannot be reached. */
static bool list_variant(struct plan *plan, struct member *member, unsigned cuda, struct build_list *builds)
{
    const char *index = torch_index(plan->arena, cuda);
    plan->downloader.strict_listing = true;
    struct build_list listed = list_builds(plan, member, index);
    plan->downloader.strict_listing = false;
    for (size_t i = 0; i < listed.count; i++)
        if (torch_variant_of(version_of(listed.items[i]), 0) == cuda)
            ARENA_APPEND(plan->arena, builds->items, builds->count, listed.items[i]);
    if (!plan->error)
        return true;
    const char *note =
        arena_printf(plan->arena,
                     "PyTorch's index cannot be reached at %s, so its variants were left out; " TORCH_INDEX_VARIABLE
                     " names a mirror",
                     downloader_shown(&plan->downloader, index));
    print_error_line("%s", note);
    strings_add(plan->arena, &plan->notes, note);
    plan->error = NULL;
    return false;
}

static bool is_doubted(const struct plan *plan, const char *version)
{
    return release_is_doubted(&plan->gpus, &plan->downloader.python, "torch", version);
}

static unsigned series_of(const char *version)
{
    enum {
        LAST_OF_PYTORCH_1 = 113
    };
    unsigned release = torch_release_of(version);
    return release > LAST_OF_PYTORCH_1 ? release : release + 199 - LAST_OF_PYTORCH_1;
}

/* The nearest series first, then the same release, then the newest. Of one release's builds, the usual index's comes
 * first, and then the oldest variant, which asks least of the driver. */
static int compare_builds(const void *left, const void *right, void *from)
{
    const struct build *a = *(struct build *const *)left, *b = *(struct build *const *)right;
    const char *first = version_of(a), *second = version_of(b);
    int origin = (int)series_of(from);
    int order = abs((int)series_of(first) - origin) - abs((int)series_of(second) - origin);
    struct arena arena = {0};
    const char *own = public_version(&arena, from);
    first = public_version(&arena, first), second = public_version(&arena, second);
    order = order ? order : same_release(second, own) - same_release(first, own);
    order = order ? order : release_compare(second, first);
    arena_free(&arena);
    return order ? order : (int)torch_variant_of(version_of(a), 0) - (int)torch_variant_of(version_of(b), 0);
}

static bool variant_may_serve(const struct plan *plan, const struct torch_variant *variant)
{
    unsigned release = variant->last_release,
             python = parse_version(plan->downloader.python.version, USUAL_DIGITS).parts[1];
    for (const struct torch_release *last = torch_releases; last->number; last++)
        if (last->number == release && last->newest_python < python)
            return false;
    return !is_doubted(plan, arena_printf(plan->arena, "%u.%u+cu%u", release / 100, release % 100, variant->cuda));
}

static void list_torch_builds(struct plan *plan)
{
    struct member *torch = plan->torch;
    struct build_list all = {0};
    torch->releases = list_builds(plan, torch, torch->own_index);
    for (size_t i = 0; i < torch->releases.count; i++)
        ARENA_APPEND(plan->arena, all.items, all.count, torch->releases.items[i]);
    bool reachable = !plan->error;
    unsigned listed = 0;
    for (const struct torch_variant *variant = torch_variants; variant->cuda && reachable; variant++)
        if (variant->cuda != listed && variant_may_serve(plan, variant))
            reachable = list_variant(plan, torch, listed = variant->cuda, &all);
    struct build_list *builds = &plan->torch_builds;
    for (size_t i = 0; i < all.count; i++) {
        const char *version = version_of(all.items[i]);
        bool in_table = torch_release_of(version) >= torch_releases[0].number &&
                        torch_release_of(version) <= torch_newest_release();
        if (in_table && !is_doubted(plan, version) && !same_release(version, version_of(torch->planned)))
            ARENA_APPEND(plan->arena, builds->items, builds->count, all.items[i]);
    }
    if (builds->count)
        qsort_r(builds->items, builds->count, sizeof(struct build *), compare_builds,
                (void *)version_of(torch->planned));
}

/* What was learnt of a companion holds for one build of PyTorch only. */
static void free_companions(struct plan *plan)
{
    FOR_MEMBERS (plan, member) {
        if (!is_companion(member))
            continue;
        member->pin = NULL;
        member->excluded = (struct strings){0};
        member->releases = (struct build_list){0};
        member->lacks_variant = false;
        downloader_set_source(&plan->downloader, member->name, member->own_index);
    }
}

bool torch_try_next(struct plan *plan, bool after_conflict)
{
    struct member *torch = plan->torch;
    const struct build_list *builds = &plan->torch_builds;
    if (!plan->torch_listed)
        list_torch_builds(plan);
    plan->torch_listed = torch->wanted = true;
    const char *refused = after_conflict ? public_version(plan->arena, version_of(torch->answer)) : NULL;
    while (plan->torch_tried < builds->count &&
           same_release(public_version(plan->arena, version_of(builds->items[plan->torch_tried])), refused))
        plan->torch_tried++;
    const struct build *next = plan->torch_tried < builds->count ? builds->items[plan->torch_tried++] : NULL;
    if (torch->answer || next)
        free_companions(plan);
    torch->answer = next;
    torch->pin = next ? pin_of(plan, torch, next) + strlen(torch->name) : NULL;
    downloader_set_source(&plan->downloader, torch->name, next ? next->index : torch->own_index);
    if (next)
        print_error_line("trying torch %s", version_of(next));
    return next;
}

/* A companion's requirement on torch names no variant, so the resolver would keep a companion of another. */
static bool match_companion(struct plan *plan, struct member *member, unsigned cuda)
{
    struct build_list builds = {0};
    member->lacks_variant = !list_variant(plan, member, cuda, &builds) || !builds.count;
    if (member->lacks_variant)
        return false;
    const char *release = public_version(plan->arena, version_of(member->planned));
    downloader_set_source(&plan->downloader, member->name, builds.items[0]->index);
    member->wanted = true;
    member->releases = builds;
    member->pin = NULL;
    for (size_t i = 0; i < builds.count; i++)
        if (same_release(public_version(plan->arena, version_of(builds.items[i])), release))
            member->pin = arena_printf(plan->arena, "==%s", version_of(builds.items[i]));
    if (!member->pin)
        strings_add(plan->arena, &member->excluded, release);
    return true;
}

bool torch_match_companions(struct plan *plan)
{
    unsigned cuda = torch_variant_of(version_of(plan->torch->planned), 0);
    bool again = false;
    FOR_MEMBERS (plan, member) {
        bool concerned =
            member_changes(plan->torch) || member_changes(member) || (member->causes && !plan->torch->causes);
        if (cuda && is_companion(member) && member->planned && concerned && !member->held && !member->lacks_variant &&
            torch_variant_of(version_of(member->planned), 0) != cuda)
            again |= match_companion(plan, member, cuda);
    }
    return again;
}
