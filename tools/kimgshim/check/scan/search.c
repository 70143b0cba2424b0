#include "kimgshim/check/scan/search.h"

#include "base/util.h"

enum {
    OVERLAP = 32, /* a pattern may lie across two chunks */
    SMALLEST_CHUNK = 128,
};

void search_start(struct search *search, const struct source *source, const struct pattern *patterns, size_t count,
                  uint64_t end)
{
    memset(search, 0, offsetof(struct search, chunk));
    search->source = source;
    search->patterns = patterns;
    search->pattern_count = count;
    search->end = end;
}

typedef unsigned char lanes __attribute__((vector_size(16)));

enum {
    BLOCK = 4 * sizeof(lanes),
    SECOND_PROBE = 3, /* a pattern is compared in full only where its first byte and this one are in place */
};

struct probes {
    lanes first[SEARCH_PATTERN_LIMIT], second[SEARCH_PATTERN_LIMIT];
    size_t count;
};

static lanes lanes_at(const unsigned char *at)
{
    lanes loaded;
    memcpy(&loaded, at, sizeof loaded);
    return loaded;
}

static bool any_set(lanes flags)
{
    uint64_t halves[2];
    memcpy(halves, &flags, sizeof halves);
    return halves[0] | halves[1];
}

/* Marks those of the 16 bytes from `at` on where pattern `i` may start. */
static lanes probe(const struct probes *probes, size_t i, const unsigned char *at)
{
    return (lanes)((lanes_at(at) == probes->first[i]) & (lanes_at(at + SECOND_PROBE) == probes->second[i]));
}

static bool may_start_in_block(const struct probes *probes, const unsigned char *at)
{
    const size_t step = sizeof(lanes);
    lanes flags = {0};
    for (size_t i = 0; i < probes->count; i++)
        flags |= probe(probes, i, at) | probe(probes, i, at + step) | probe(probes, i, at + 2 * step) |
                 probe(probes, i, at + 3 * step);
    return any_set(flags);
}

static bool may_start_in_lanes(const struct probes *probes, const unsigned char *at)
{
    lanes flags = {0};
    for (size_t i = 0; i < probes->count; i++)
        flags |= probe(probes, i, at);
    return any_set(flags);
}

static const struct pattern *pattern_at(const struct search *search, size_t at)
{
    for (const struct pattern *pattern = search->patterns; pattern < search->patterns + search->pattern_count;
         pattern++)
        if (search->chunk[at] == (unsigned char)pattern->bytes[0] && pattern->size <= search->chunk_length - at &&
            memcmp(search->chunk + at, pattern->bytes, pattern->size) == 0)
            return pattern;
    return NULL;
}

/* Moves *at on to the first pattern that starts before `end` in the chunk. All the patterns are sought in one pass,
 * because the search covers most of the data of an environment. */
static const struct pattern *find(const struct search *search, size_t *at, size_t end)
{
    struct probes probes;
    probes.count = search->pattern_count;
    for (size_t i = 0; i < probes.count; i++) {
        probes.first[i] = (lanes){0} + (unsigned char)search->patterns[i].bytes[0];
        probes.second[i] = (lanes){0} + (unsigned char)search->patterns[i].bytes[SECOND_PROBE];
    }
    const size_t probed_end =
        search->chunk_length > BLOCK + SECOND_PROBE ? search->chunk_length - BLOCK - SECOND_PROBE : 0;
    for (size_t from = *at; from < end;) {
        while (from < probed_end && !may_start_in_block(&probes, search->chunk + from))
            from += BLOCK;
        while (from < probed_end && !may_start_in_lanes(&probes, search->chunk + from))
            from += sizeof(lanes);
        for (size_t last = from + sizeof(lanes); from < last && from < end; from++) {
            const struct pattern *pattern = pattern_at(search, from);
            if (pattern) {
                *at = from;
                return pattern;
            }
        }
    }
    return NULL;
}

/* After a jump the next fatbin usually follows at once, so reads start small and grow while nothing is found. */
static void load(struct search *search, uint64_t offset, bool jumped)
{
    search->read_size = jumped ? SMALLEST_CHUNK : search->read_size * 4;
    if (search->read_size > SEARCH_CHUNK_LIMIT)
        search->read_size = SEARCH_CHUNK_LIMIT;
    uint64_t left = offset < search->end ? search->end - offset : 0;
    search->chunk_offset = offset;
    search->chunk_length =
        source_read_some(search->source, offset, search->chunk, left < search->read_size ? left : search->read_size);
}

const struct pattern *search_next(struct search *search, uint64_t *offset)
{
    if (*offset - search->chunk_offset >= search->chunk_length)
        load(search, *offset, true);
    for (;;) {
        bool last = search->chunk_length < search->read_size;
        size_t at = *offset - search->chunk_offset;
        size_t settled = last ? search->chunk_length : search->chunk_length - OVERLAP;
        const struct pattern *pattern = find(search, &at, settled);
        if (pattern) {
            *offset = search->chunk_offset + at;
            return pattern;
        }
        if (last)
            return NULL;
        *offset = search->chunk_offset + (at > settled ? at : settled);
        load(search, *offset, false);
    }
}
