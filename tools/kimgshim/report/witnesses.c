#include "kimgshim/report/witnesses.h"

enum {
    RANGES_SHOWN = 12
};

/* `count` witnesses with ranks, in order. A rank is repeated where a job was restarted, or two jobs share a folder. */
static size_t count_ranks(const struct witness *witnesses, size_t count)
{
    size_t ranks = count > 0;
    for (size_t i = 1; i < count; i++)
        ranks += witnesses[i].rank.number != witnesses[i - 1].rank.number;
    return ranks;
}

static void add_ranks(struct text *text, const struct witness *witnesses, size_t count)
{
    text_add(text, count_ranks(witnesses, count) == 1 ? "rank " : "ranks ");
    size_t next = 0;
    for (size_t shown = 0; next < count && shown < RANGES_SHOWN; shown++) {
        unsigned first = witnesses[next].rank.number, last = first;
        for (; next < count && witnesses[next].rank.number <= last + 1; next++)
            last = witnesses[next].rank.number;
        text_addf(text, "%s%u", shown ? ", " : "", first);
        if (last > first)
            text_addf(text, "-%u", last);
    }
    if (next < count)
        text_addf(text, " and %zu more", count_ranks(witnesses + next, count - next));
}

void text_add_witnesses(struct text *text, const struct group *group)
{
    size_t ranked = 0;
    while (ranked < group->witness_count && group->witnesses[ranked].rank.known)
        ranked++;
    size_t others = group->witness_count - ranked;
    if (ranked)
        add_ranks(text, group->witnesses, ranked);
    if (others)
        text_addf(text, "%s%zu process%s%s", ranked ? " and " : "", others, others == 1 ? "" : "es",
                  ranked ? " without a rank" : "");
    if (group->hosts.count && group->witness_count > 1)
        text_addf(text, " on %zu host%s", group->hosts.count, group->hosts.count == 1 ? "" : "s");
}
