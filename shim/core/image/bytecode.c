#include "image/bytecode.h"

#include "image/bytes.h"

#include <string.h>

#define TILE_SIGNATURE "\x7fTileIR\0"
#define LTO_SIGNATURE "\xed\x43\x4e\x7f"

enum {
    TILE_SIGNATURE_SIZE = 8,
    TILE_VERSION_MAJOR = 8, /* u8 */
    TILE_VERSION_MINOR = 9, /* u8 */

    /* NVIDIA does not publish the format of link-time code. This much was worked out from nvcc's output. */
    LTO_SIGNATURE_SIZE = 4,
    LTO_FIRST_TAG = 0x18,     /* u16 */
    LTO_FIRST_VALUE = 0x1a,   /* u16 */
    LTO_TAG_ARCHITECTURE = 1, /* its value is 860 for sm_86 */
};

bool bytecode_describe(const void *bytes, size_t size, struct image *image)
{
    const unsigned char *header = bytes;
    if (size > TILE_VERSION_MINOR && memcmp(header, TILE_SIGNATURE, TILE_SIGNATURE_SIZE) == 0) {
        *image = (struct image){.kind = IMAGE_TILE,
                                .version = header[TILE_VERSION_MAJOR] * 100U + header[TILE_VERSION_MINOR]};
        return true;
    }
    if (size < LTO_SIGNATURE_SIZE || memcmp(header, LTO_SIGNATURE, LTO_SIGNATURE_SIZE) != 0)
        return false;
    *image = (struct image){.kind = IMAGE_LTO};
    if (size >= LTO_FIRST_VALUE + 2 && le16(header + LTO_FIRST_TAG) == LTO_TAG_ARCHITECTURE)
        image->sm = le16(header + LTO_FIRST_VALUE) / 10U;
    return true;
}
