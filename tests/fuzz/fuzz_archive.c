/* The bytes of any file given to `check`, starting from wheels, conda packages, tarballs and static archives. */
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_bytes(data, size);
    return 0;
}
