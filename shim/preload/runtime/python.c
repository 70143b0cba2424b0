/* Python's own functions for this need the GIL, which PyTorch has released by the time that it launches a kernel. But a
 * thread's frames stand still while it is in our hands, so they are read from memory, as a debugger would. No read can
 * fault and every object must have the expected type: a layout that we have wrong gives nothing. */
#include "runtime/python.h"

#include "base/text.h"
#include "base/util.h"
#include "runtime/peek.h"
#include "runtime/python_layout.h"
#include "runtime/python_lines.h"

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
    /* The builds with copies of the bytecode also give the first two of these bits a byte to themselves. */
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
    arena->exhausted |= text.failed;
    const char *name = characters && !text.failed ? arena_strdup(arena, text_str(&text)) : NULL;
    text_free(&text);
    return name;
}

static uintptr_t first_instruction(const struct python_layout *layout, const struct header *frame,
                                   const struct header *code)
{
    if (!layout->code_copies)
        return code->address + layout->code_instructions;
    /* An array of pointers, after its length. */
    size_t index = member(frame, layout->frame_copy, sizeof(int32_t));
    struct header entry;
    read_header(word(code, layout->code_copies) + (index + 1) * sizeof(uintptr_t), &entry);
    return word(&entry, 0);
}

/* In bytes from the start of the function. */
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
