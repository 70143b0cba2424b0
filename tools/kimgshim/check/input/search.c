#include "kimgshim/check/input/search.h"

#include "base/util.h"
#include "image/inventory.h"

enum {
    OVERLAP = 32, /* a pattern may lie across two chunks */
    SMALLEST_CHUNK = 128,
};

bool section_may_hide_fatbins(const struct sections *sections, const Elf64_Shdr *section)
{
    static const char *const others[] = {SECTION_OF_MODULES, SECTION_OF_PARTS, ".eh_frame",
                                         ".eh_frame_hdr",    ".got",           ".gcc_except_table"};
    if (section->sh_type != SHT_PROGBITS || (section->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != SHF_ALLOC)
        return false;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcmp(section_name(sections, section), others[i]) == 0)
            return false;
    return true;
}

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

/* Whether the pattern's second and fourth bytes are in place for any of the 16 starts from `at` on. */
static bool may_start_near(const unsigned char *at, const struct pattern *pattern)
{
    lanes second, fourth;
    uint64_t halves[2];
    memcpy(&second, at + 1, sizeof second);
    memcpy(&fourth, at + 3, sizeof fourth);
    lanes both = (lanes)((second == (unsigned char)pattern->bytes[1]) & (fourth == (unsigned char)pattern->bytes[3]));
    memcpy(halves, &both, sizeof halves);
    return halves[0] | halves[1];
}

/* memmem alone took a quarter of the time on a zstd tarball, so it is called only where the pattern may match. */
static size_t find(const struct search *search, const struct pattern *pattern, size_t from)
{
    const size_t span = sizeof(lanes) - 1 + pattern->size, length = search->chunk_length;
    for (; from < length; from += sizeof(lanes)) {
        while (length - from >= span && !may_start_near(search->chunk + from, pattern))
            from += sizeof(lanes);
        const unsigned char *hit =
            memmem(search->chunk + from, length - from < span ? length - from : span, pattern->bytes, pattern->size);
        if (hit)
            return (size_t)(hit - search->chunk);
    }
    return SIZE_MAX;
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
    for (size_t i = 0; i < search->pattern_count; i++)
        search->hits[i] = find(search, &search->patterns[i], 0);
}

const struct pattern *search_next(struct search *search, uint64_t *offset)
{
    if (*offset - search->chunk_offset >= search->chunk_length)
        load(search, *offset, true);
    for (;;) {
        size_t from = *offset - search->chunk_offset, first = 0;
        for (size_t i = 0; i < search->pattern_count; i++) {
            if (search->hits[i] < from)
                search->hits[i] = find(search, &search->patterns[i], from);
            if (search->hits[i] < search->hits[first])
                first = i;
        }
        bool last = search->chunk_length < search->read_size;
        size_t settled = last ? search->chunk_length : search->chunk_length - OVERLAP;
        if (search->hits[first] < settled) {
            *offset = search->chunk_offset + search->hits[first];
            return &search->patterns[first];
        }
        if (last)
            return NULL;
        *offset = search->chunk_offset + (from > settled ? from : settled);
        load(search, *offset, false);
    }
}
