#include "image/payload.h"

#include <inttypes.h>
#include <lz4.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

static bool decode(const struct image *image, const void *packed, void *unpacked, struct fault *fault)
{
    if (image->packing == PACKING_LZ4) {
        int size = LZ4_decompress_safe(packed, unpacked, (int)image->stored_size, (int)image->payload_size);
        if (size >= 0 && (uint64_t)size == image->payload_size)
            return true;
    } else {
        size_t size = ZSTD_decompress(unpacked, image->payload_size, packed, image->stored_size);
        if (size == image->payload_size)
            return true;
        if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
            return fault_no_memory(fault);
    }
    return fault_set(fault, FAULT_DAMAGE, "its %s data do not unpack to the %" PRIu64 " bytes claimed",
                     image->packing == PACKING_LZ4 ? "LZ4" : "zstd", image->payload_size);
}

static bool unpack(struct payload *payload, const struct source *source, const struct image *image, struct fault *fault)
{
    void *packed = malloc(image->stored_size + 1);
    payload->unpacked = malloc(image->payload_size + 1);
    bool done;
    if (!packed || !payload->unpacked)
        done = fault_no_memory(fault);
    else if (!source_read(source, image->offset, packed, image->stored_size))
        done = fault_set(fault, FAULT_DAMAGE, "its %" PRIu64 " bytes are cut short", image->stored_size);
    else
        done = decode(image, packed, payload->unpacked, fault);
    free(packed);
    if (done)
        payload->source = source_of_bytes(payload->unpacked, image->payload_size);
    return done;
}

bool payload_open(struct payload *payload, const struct source *source, const struct image *image, struct fault *fault)
{
    *payload = (struct payload){0};
    if (image->packing == PACKING_NONE) {
        payload->source = source_slice(source, image->offset, image->stored_size);
        return true;
    }
    if (image->packing == PACKING_OTHER)
        return fault_set(fault, FAULT_UNSUPPORTED, "it is packed in an unknown way");
    if (image->payload_size > IMAGE_SIZE_LIMIT || image->stored_size > IMAGE_SIZE_LIMIT)
        return fault_set(fault, FAULT_UNSUPPORTED, "it is larger than the limit of 1 GiB");
    return unpack(payload, source, image, fault);
}

void payload_close(struct payload *payload)
{
    free(payload->unpacked);
    *payload = (struct payload){0};
}
