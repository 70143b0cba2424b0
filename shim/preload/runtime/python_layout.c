#include "runtime/python_layout.h"

#include "base/objects.h"
#include "base/util.h"
#include "runtime/peek.h"

/* A release series never changes these, and these series get no more than security fixes. For 64-bit builds. */
// clang-format off
static const struct python_layout fixed_layouts[] = {
    /*   thread  frame             code                     objects                 copies types */
    { 6, 24, 0,  24, 32, 120,  0,   96, 104, 112, 36,   0,  8, 16, 32, 16, 32, 48,  0, 0,  0, 0, 0},
    { 7, 24, 0,  24, 32, 104,  0,   96, 104, 112, 36,   0,  8, 16, 32, 16, 32, 48,  0, 0,  0, 0, 0},
    { 8, 24, 0,  24, 32, 104,  0,  104, 112, 120, 40,   0,  8, 16, 32, 16, 32, 48,  0, 0,  0, 0, 0},
    { 9, 24, 0,  24, 32, 104,  0,  104, 112, 120, 40,   0,  8, 16, 32, 16, 32, 48,  0, 0,  0, 0, 0},
    {10, 24, 0,  24, 32,  96,  0,  104, 112, 120, 40,   0,  8, 16, 32, 16, 32, 48,  0, 0,  0, 0, 0},
    {11, 56, 8,  48, 32,  56,  0,  112, 120, 136, 72, 184,  8, 16, 32, 16, 32, 48,  0, 0,  0, 0, 0},
    {12, 56, 0,   8,  0,  56, 70,  112, 120, 136, 68, 192,  8, 16, 32, 16, 32, 40,  0, 0,  0, 0, 0},
};

/* From 3.13 _PyRuntime begins with the offsets, for debuggers. These rows say where in it each one is. */
static const struct python_layout published_layouts[] = {
    /*   thread   frame                code                      objects                        copies     types */
    {13, 184, 0,  232, 240, 248, 264,  280, 288, 304, 312, 344,  360, 520, 528, 552, 544, 560,    0,   0,  0, 0, 0},
    {14, 208, 0,  256, 264, 272, 288,  320, 328, 344, 352, 384,  408, 600, 608, 632, 624, 640,  304, 392,  0, 0, 0},
};
// clang-format on

enum {
    PUBLISHED_SIZE = 648,
    FREE_THREADED_AT = 16,
};

/* 0 if this is not Python 3. */
static unsigned minor_version(void)
{
    const unsigned long *number = objects_symbol("Py_Version");
    if (number)
        return *number >> 24 == 3 ? *number >> 16 & 0xff : 0;
    const char *(*get_version)(void) = objects_symbol("Py_GetVersion");
    const char *version = get_version ? get_version() : "";
    if (!starts_with(version, "3."))
        return 0;
    unsigned minor = 0;
    for (version += 2; *version >= '0' && *version <= '9'; version++)
        minor = minor * 10 + (unsigned)(*version - '0');
    return minor;
}

static bool read_published(const struct python_layout *at, struct python_layout *layout)
{
    uint64_t table[PUBLISHED_SIZE / sizeof(uint64_t)];
    if (peek(objects_symbol("_PyRuntime"), table, sizeof table) != sizeof table || memcmp(table, "xdebugpy", 8) != 0)
        return false;
#define TAKE(member) .member = table[at->member / sizeof *table]
    *layout = (struct python_layout){
        .minor = at->minor,
        TAKE(thread_frame),
        TAKE(frame_previous),
        TAKE(frame_code),
        TAKE(frame_instruction),
        TAKE(frame_owner),
        TAKE(code_file),
        TAKE(code_name),
        TAKE(code_lines),
        TAKE(code_first_line),
        TAKE(code_instructions),
        TAKE(object_type),
        TAKE(bytes_size),
        TAKE(bytes_data),
        TAKE(string_length),
        TAKE(string_state),
        TAKE(string_ascii_data),
    };
#undef TAKE
    if (table[FREE_THREADED_AT / sizeof *table] && at->code_copies) {
        layout->frame_copy = table[at->frame_copy / sizeof *table];
        layout->code_copies = table[at->code_copies / sizeof *table];
    }
    return true;
}

static bool find_layout(unsigned minor, struct python_layout *layout)
{
    for (size_t i = 0; i < COUNT_OF(published_layouts); i++)
        if (published_layouts[i].minor == minor)
            return read_published(&published_layouts[i], layout);
    for (size_t i = 0; i < COUNT_OF(fixed_layouts); i++) {
        if (fixed_layouts[i].minor == minor) {
            *layout = fixed_layouts[i];
            return true;
        }
    }
    return false;
}

uintptr_t python_find_thread(struct python_layout *layout)
{
    /* Neither of these needs the GIL. */
    int (*is_initialized)(void) = objects_symbol("Py_IsInitialized");
    if (!is_initialized || !is_initialized() || !find_layout(minor_version(), layout))
        return 0;
    void *(*this_thread)(void) = objects_symbol("PyGILState_GetThisThreadState");
    layout->code_type = (uintptr_t)objects_symbol("PyCode_Type");
    layout->bytes_type = (uintptr_t)objects_symbol("PyBytes_Type");
    layout->string_type = (uintptr_t)objects_symbol("PyUnicode_Type");
    return this_thread && layout->code_type && layout->bytes_type && layout->string_type ? (uintptr_t)this_thread() : 0;
}
