/* Python's own functions for reading a stack need the GIL, which PyTorch has released when it launches a kernel. The
 * thread's frames cannot change while it is inside the shim, so they are read from memory, as a debugger would. Every
 * read uses peek and every object must have the expected type, so a wrong layout gives no result and no crash. */
#include "stack/python.h"

#include "base/text.h"
#include "base/util.h"
#include "base/version.h"
#include "loaded/objects.h"
#include "loaded/peek.h"

/* Each size_t is an offset into the structure that its name begins with. read_published needs them to be adjacent. */
struct python_layout {
    unsigned minor;
    size_t thread_frame;
    size_t cframe_frame; /* 3.11 and 3.12 reach the frame through one more pointer */
    size_t frame_previous, frame_code, frame_instruction;
    size_t frame_owner; /* from 3.12, where the interpreter adds frames of its own */
    size_t code_file, code_name, code_lines, code_first_line;
    size_t code_instructions; /* from 3.11, where a frame holds its instruction's address and not its index */
    size_t object_type, bytes_size, bytes_data, string_length, string_state, string_ascii_data;
    size_t frame_copy, code_copies; /* free-threaded from 3.14, where each thread has its own copy of the bytecode */
    uintptr_t code_type, bytes_type, string_type;
};

/* The offsets for 64-bit builds. They are fixed within a release series, and these series get only security fixes. */
// clang-format off
static const struct python_layout layouts[] = {
    /*   thread  frame             code                     objects                 copies types */
    { 6, 24, 0,  24, 32, 120,  0,   96, 104, 112, 36,   0,  8, 16, 32, 16, 32, 48,  0, 0,  0, 0, 0},
    { 7, 24, 0,  24, 32, 104,  0,   96, 104, 112, 36,   0,  8, 16, 32, 16, 32, 48,  0, 0,  0, 0, 0},
    { 8, 24, 0,  24, 32, 104,  0,  104, 112, 120, 40,   0,  8, 16, 32, 16, 32, 48,  0, 0,  0, 0, 0},
    { 9, 24, 0,  24, 32, 104,  0,  104, 112, 120, 40,   0,  8, 16, 32, 16, 32, 48,  0, 0,  0, 0, 0},
    {10, 24, 0,  24, 32,  96,  0,  104, 112, 120, 40,   0,  8, 16, 32, 16, 32, 48,  0, 0,  0, 0, 0},
    {11, 56, 8,  48, 32,  56,  0,  112, 120, 136, 72, 184,  8, 16, 32, 16, 32, 48,  0, 0,  0, 0, 0},
    {12, 56, 0,   8,  0,  56, 70,  112, 120, 136, 68, 192,  8, 16, 32, 16, 32, 40,  0, 0,  0, 0, 0},

    /* From 3.13, _PyRuntime begins with a table of offsets for debuggers. These rows give each offset's place in it. */
    /*   thread   frame                code                      objects                        copies     types */
    {13, 184, 0,  232, 240, 248, 264,  280, 288, 304, 312, 344,  360, 520, 528, 552, 544, 560,    0,   0,  0, 0, 0},
    {14, 208, 0,  256, 264, 272, 288,  320, 328, 344, 352, 384,  408, 600, 608, 632, 624, 640,  304, 392,  0, 0, 0},
    {15, 208, 0,  320, 328, 336, 352,  384, 392, 408, 416, 448,  472, 696, 704, 728, 720, 736,  368, 456,  0, 0, 0},
};
// clang-format on

enum {
    FIRST_PUBLISHED = 13,
    PUBLISHED_SIZE = 744,
    FREE_THREADED_AT = 16,
};

/* 0 if this is not Python 3. */
static unsigned minor_version(struct dynamic python)
{
    const unsigned long *number = dynamic_symbol(python, "Py_Version");
    if (number)
        return *number >> 24 == 3 ? *number >> 16 & 0xff : 0;
    const char *(*get_version)(void) = dynamic_symbol(python, "Py_GetVersion");
    struct version version = parse_version(get_version ? get_version() : NULL, USUAL_DIGITS);
    return version.parts[0] == 3 ? version.parts[1] : 0;
}

/* Replaces each place in Python's table with the offset that is stored there. */
static bool read_published(struct python_layout *layout)
{
    uint64_t table[PUBLISHED_SIZE / sizeof(uint64_t)];
    if (peek(objects_symbol("_PyRuntime"), table, sizeof table) != sizeof table || memcmp(table, "xdebugpy", 8) != 0)
        return false;
    for (size_t place = offsetof(struct python_layout, thread_frame);
         place <= offsetof(struct python_layout, code_copies); place += sizeof(size_t)) {
        size_t *offset = (size_t *)((char *)layout + place);
        *offset = *offset ? table[*offset / sizeof *table] : 0;
    }
    if (!table[FREE_THREADED_AT / sizeof *table])
        layout->frame_copy = layout->code_copies = 0;
    return true;
}

static bool find_layout(struct dynamic python, struct python_layout *layout)
{
    unsigned minor = minor_version(python);
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (layouts[i].minor == minor) {
            *layout = layouts[i];
            return minor < FIRST_PUBLISHED || read_published(layout);
        }
    }
    return false;
}

/* Returns the calling thread's PyThreadState; or 0 if it has none, or this is no Python whose layout is known. */
static uintptr_t python_find_thread(struct python_layout *layout)
{
    /* Py_IsInitialized and PyGILState_GetThisThreadState do not need the GIL. */
    int (*is_initialized)(void) = objects_symbol("Py_IsInitialized");
    struct object python;
    if (!is_initialized || !is_initialized() || !object_at((const void *)is_initialized, &python) ||
        !find_layout(python.dynamic, layout))
        return 0;
    void *(*this_thread)(void) = dynamic_symbol(python.dynamic, "PyGILState_GetThisThreadState");
    /* A program that embeds Python may have its own copies of the types, so the first definitions are taken. */
    layout->code_type = (uintptr_t)objects_symbol("PyCode_Type");
    layout->bytes_type = (uintptr_t)objects_symbol("PyBytes_Type");
    layout->string_type = (uintptr_t)objects_symbol("PyUnicode_Type");
    return this_thread && layout->code_type && layout->bytes_type && layout->string_type ? (uintptr_t)this_thread() : 0;
}

enum {
    FRAMES_KEPT = 32,
    HEADER_SIZE = 256, /* covers each member that is read from any one structure */
    LONGEST_NAME = 4096,
    LARGEST_LINE_TABLE = 1024 * 1024,
    FIRST_INTERNAL_OWNER = 3,
};

/* A copy of the start of a structure, as far as it could be read. */
struct header {
    uintptr_t address;
    unsigned char bytes[HEADER_SIZE];
    size_t size;
};

static void read_header(uintptr_t address, struct header *header)
{
    header->address = address;
    header->size = address ? peek((const void *)address, header->bytes, sizeof header->bytes) : 0;
}

/* 0 for a member that was not read. */
static uint64_t member(const struct header *header, size_t offset, size_t size)
{
    uint64_t value = 0;
    if (offset < header->size && size <= header->size - offset)
        memcpy(&value, header->bytes + offset, size);
    return value;
}

static uintptr_t word(const struct header *header, size_t offset)
{
    return member(header, offset, sizeof(uintptr_t));
}

static bool read_object(const struct python_layout *layout, uintptr_t address, uintptr_t type, struct header *header)
{
    read_header(address, header);
    return word(header, layout->object_type) == type;
}

static void *read_bytes(struct arena *arena, uintptr_t address, size_t size)
{
    void *bytes = arena_alloc(arena, size + 1, 1);
    return bytes && peek((const void *)address, bytes, size) == size ? bytes : NULL;
}

static void add_character(struct text *text, uint32_t code)
{
    /* Python keeps a file name's bytes that are not UTF-8 as lone surrogates. */
    if (code < 0x80 || (code >= 0xdc80 && code <= 0xdcff)) {
        text_addf(text, "%c", (int)(code & 0xff));
        return;
    }
    int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text_addf(text, "%c", (int)((0xff80U >> more | code >> 6 * more) & 0xff));
    while (more--)
        text_addf(text, "%c", (int)(0x80 | (code >> 6 * more & 0x3f)));
}

static const char *read_string(struct arena *arena, const struct python_layout *layout, uintptr_t address)
{
    enum {
        COMPACT = 1 << 5,
        ASCII = 1 << 6
    };
    struct header string;
    if (!read_object(layout, address, layout->string_type, &string))
        return NULL;
    size_t length = word(&string, layout->string_length);
    /* In free-threaded builds from 3.14, the first two bits of the state take a whole byte. */
    size_t state = member(&string, layout->string_state, 2) >> (layout->code_copies ? 6 : 0);
    size_t width = state >> 2 & 7;
    if (!(state & COMPACT) || length > LONGEST_NAME || (width != 1 && width != 2 && width != 4))
        return NULL;
    if (state & ASCII)
        return read_bytes(arena, address + layout->string_ascii_data, length);

    /* Other strings have two more words before their characters; three before 3.12. */
    size_t start = layout->string_ascii_data + (layout->minor >= 12 ? 2 : 3) * sizeof(uintptr_t);
    const char *characters = read_bytes(arena, address + start, length * width);
    struct text text = {0};
    for (size_t i = 0; characters && i < length; i++) {
        uint32_t code = 0;
        memcpy(&code, characters + i * width, width);
        add_character(&text, code);
    }
    return characters ? text_to_arena(arena, &text) : NULL;
}

static uintptr_t first_instruction(const struct python_layout *layout, const struct header *frame,
                                   const struct header *code)
{
    if (!layout->code_copies)
        return code->address + layout->code_instructions;
    /* The copies of the bytecode are an array of pointers, which follows its length. */
    size_t index = member(frame, layout->frame_copy, sizeof(int32_t));
    struct header entry;
    read_header(word(code, layout->code_copies) + (index + 1) * sizeof(uintptr_t), &entry);
    return word(&entry, 0);
}

/* Returns the frame's position in bytes from the start of the function. */
static long instruction_offset(const struct python_layout *layout, const struct header *frame,
                               const struct header *code)
{
    if (layout->minor >= 11)
        return (long)(word(frame, layout->frame_instruction) - first_instruction(layout, frame, code));
    long index = (int32_t)member(frame, layout->frame_instruction, sizeof(int32_t));
    return layout->minor == 10 ? index * 2 : index;
}

static int read_line(struct arena *arena, const struct python_layout *layout, const struct header *code, long offset)
{
    uintptr_t address = word(code, layout->code_lines);
    struct header lines;
    if (!read_object(layout, address, layout->bytes_type, &lines))
        return 0;
    size_t size = word(&lines, layout->bytes_size);
    struct arena scratch = {0};
    const unsigned char *table =
        size <= LARGEST_LINE_TABLE ? read_bytes(&scratch, address + layout->bytes_data, size) : NULL;
    int first_line = (int)member(code, layout->code_first_line, sizeof(int32_t));
    int line = table ? python_line_at(layout->minor, table, size, first_line, offset) : 0;
    arena->exhausted |= scratch.exhausted;
    arena_free(&scratch);
    return line;
}

static bool read_frame(struct arena *arena, const struct python_layout *layout, const struct header *frame,
                       struct python_frame *place)
{
    /* From 3.14 the lowest bit says how the reference is counted. */
    uintptr_t address = word(frame, layout->frame_code) & ~(uintptr_t)1;
    struct header code;
    if (!read_object(layout, address, layout->code_type, &code))
        return false;
    place->file = read_string(arena, layout, word(&code, layout->code_file));
    place->function = read_string(arena, layout, word(&code, layout->code_name));
    place->line = read_line(arena, layout, &code, instruction_offset(layout, frame, &code));
    return place->file && place->function;
}

static uintptr_t innermost_frame(const struct python_layout *layout, uintptr_t thread)
{
    struct header header;
    read_header(thread, &header);
    uintptr_t frame = word(&header, layout->thread_frame);
    if (layout->minor != 11 && layout->minor != 12)
        return frame;
    read_header(frame, &header);
    return word(&header, layout->cframe_frame);
}

static size_t read_frames(struct arena *arena, const struct python_layout *layout, uintptr_t thread,
                          struct python_frame *frames)
{
    size_t depth = 0;
    uintptr_t address = innermost_frame(layout, thread);
    for (size_t step = 0; address && depth < FRAMES_KEPT && step < 4 * FRAMES_KEPT; step++) {
        struct header frame;
        read_header(address, &frame);
        address = word(&frame, layout->frame_previous);
        if (layout->minor >= 12 && member(&frame, layout->frame_owner, 1) >= FIRST_INTERNAL_OWNER)
            continue;
        if (!read_frame(arena, layout, &frame, &frames[depth]))
            break;
        /* A frame that has not begun, such as the one that 3.13 puts under __init__, has no line. */
        depth += frames[depth].line != 0;
    }
    return depth;
}

static bool is_installed_code(const char *file)
{
    return strstr(file, "/site-packages/") || strstr(file, "/dist-packages/") || strstr(file, "/lib/python3") ||
           strstr(file, "/lib64/python3") || starts_with(file, "<frozen ");
}

void python_locate(struct arena *arena, struct finding *finding)
{
    struct python_layout layout;
    uintptr_t thread = python_find_thread(&layout);
    struct python_frame *frames = thread ? arena_alloc(arena, FRAMES_KEPT, sizeof *frames) : NULL;
    size_t depth = frames ? read_frames(arena, &layout, thread, frames) : 0;
    if (!depth || arena->exhausted)
        return;
    size_t own = 0;
    while (own < depth && is_installed_code(frames[own].file))
        own++;
    const struct python_frame *chosen = &frames[own < depth ? own : 0];
    finding->python_file = chosen->file;
    finding->python_function = chosen->function;
    finding->python_line = chosen->line;
    finding->python_stack = frames;
    finding->python_depth = depth;
}
