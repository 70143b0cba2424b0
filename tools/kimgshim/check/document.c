#include "kimgshim/check/document.h"

bool document_read(const struct source *source, size_t limit, struct text *text)
{
    if (source->size > limit && source->size != SOURCE_SIZE_UNKNOWN)
        return false;
    char block[16 * 1024];
    for (size_t offset = 0, count; (count = source_read_some(source, offset, block, sizeof block)); offset += count) {
        if (count > limit - offset || text->failed)
            return false;
        text_add_bytes(text, block, count);
    }
    return !text->failed;
}
