#include "kimgshim/find/search.h"

#include "verdict/library.h"

enum {
    SAMPLES = 8,       /* without a clue, the releases are divided into at least this many parts */
    READ_IN_FULL = 10, /* this few releases are all read before the answer is that there is none */
};

/* Unread releases from `start` to before `end`, with a read one before them. */
struct unread_run {
    size_t start, end;
};

static size_t middle_of(struct unread_run run)
{
    return run.start + (run.end - run.start) / 2;
}

static size_t first_with(const enum release_state *states, size_t count, enum release_state state)
{
    size_t i = 0;
    while (i < count && states[i] != state)
        i++;
    return i;
}

/* For a search in which no release covers yet. It bisects the unread releases just older than one that is too new. If
 * there are none, it samples the longest unread run, because an old release can have PTX or an architecture that later
 * ones lack. */
static size_t look_for_any(const enum release_state *states, size_t count)
{
    struct unread_run longest = {0};
    for (struct unread_run run = {1, 1}; run.start < count; run.start = run.end = run.end + 1) {
        while (run.end < count && states[run.end] == RELEASE_UNREAD)
            run.end++;
        bool after_too_new = states[run.start - 1] == RELEASE_TOO_NEW;
        bool before_too_new = run.end < count && states[run.end] == RELEASE_TOO_NEW;
        if (run.end > run.start && after_too_new && !before_too_new)
            return middle_of(run);
        if (run.end - run.start > longest.end - longest.start)
            longest = run;
    }
    return longest.end - longest.start > (count <= READ_IN_FULL ? 0 : count / SAMPLES) ? middle_of(longest) : count;
}

size_t choose_release(const enum release_state *states, size_t count, bool all)
{
    size_t best = first_with(states, count, RELEASE_COVERS), unread = first_with(states, count, RELEASE_UNREAD);
    if (unread >= best)
        return count;
    if (all || unread == 0)
        return unread;
    if (best == count)
        return look_for_any(states, count);
    struct unread_run newer = {best, best};
    while (states[newer.start - 1] == RELEASE_UNREAD)
        newer.start--;
    return newer.start < best ? middle_of(newer) : count;
}

size_t choose_with_doubts(struct arena *arena, const enum release_state *states, const bool *doubted, size_t count,
                          bool all)
{
    enum release_state *trusted = arena_alloc(arena, count + 1, sizeof *trusted);
    size_t *places = arena_alloc(arena, count + 1, sizeof *places), kept = 0;
    for (size_t i = 0; i < count; i++) {
        places[kept] = i;
        if (all || !doubted[i] || states[i] == RELEASE_COVERS)
            trusted[kept++] = states[i];
    }
    size_t next = choose_release(trusted, kept, all);
    if (next < kept)
        return places[next];
    return first_with(states, count, RELEASE_COVERS) < count ? count : choose_release(states, count, all);
}

enum release_state state_of_failure(unsigned causes)
{
    bool too_new = causes & (CAUSE_BIT(GPU_TOO_OLD) | CAUSE_BIT(DRIVER_TOO_OLD) | CAUSE_BIT(PTX_TOO_NEW));
    return too_new && !(causes & CAUSE_BIT(GPU_TOO_NEW)) ? RELEASE_TOO_NEW : RELEASE_FAILS;
}
