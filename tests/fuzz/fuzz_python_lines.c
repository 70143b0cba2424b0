/* CPython's line tables, in each of their formats. The input is a first line, an offset, and the table. */
#include "image/bytes.h"
#include "stack/python.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (unsigned minor = 9; size >= 12 && minor <= 11; minor++)
        REQUIRE(python_line_at(minor, data + 12, size - 12, (int)le32(data), (long)le64(data + 4)) >= 0);
    return 0;
}
