/* Reads little-endian integers at any alignment. */
#pragma once

#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "ELF records are copied straight into <elf.h>'s structs");

static inline uint16_t le16(const unsigned char *bytes)
{
    return (uint16_t)(bytes[0] | bytes[1] << 8);
}

static inline uint32_t le32(const unsigned char *bytes)
{
    return le16(bytes) | (uint32_t)le16(bytes + 2) << 16;
}

static inline uint64_t le64(const unsigned char *bytes)
{
    return le32(bytes) | (uint64_t)le32(bytes + 4) << 32;
}
