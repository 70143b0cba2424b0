/* A host ELF file: its segments, sections and symbols, and the fatbins in it, as the shim and `check` read them. */
#include "support/fuzz.h"

#include "image/elf.h"
#include "verdict/library.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct source source = source_of_bytes(data, size);
    struct elf_identity identity;
    elf_identify(&arena, &source, &identity);
    elf_function_at(&arena, &source, 0x1000);

    struct summary summary = summary_read(&arena, &source);
    struct library_verdict verdict =
        judge_library(&arena, &summary, "libcudnn.so", &(struct target){.sm = 86, .cuda = 122});
    REQUIRE(!arena.exhausted && (!summary.error || verdict.state == LIBRARY_UNKNOWN));
    arena_free(&arena);

    check_bytes(data, size);
    return 0;
}
