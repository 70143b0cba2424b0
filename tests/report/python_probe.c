/* Lets Python ask what python_locate sees. ctypes.CDLL releases the GIL for the call, and ctypes.PyDLL keeps it. */
#include "base/text.h"
#include "stack/python.h"

#include <pthread.h>
#include <stdio.h>

/* Writes a line for the chosen frame and then one for each frame, as FILE:LINE:FUNCTION. */
__attribute__((visibility("default"))) void locate(char *out, int size)
{
    struct arena arena = {0};
    struct finding finding = {0};
    struct text text = {0};
    python_locate(&arena, &finding);
    if (finding.python_file)
        text_addf(&text, "%s:%d:%s\n", finding.python_file, finding.python_line, finding.python_function);
    for (size_t i = 0; i < finding.python_depth; i++) {
        const struct python_frame *frame = &finding.python_stack[i];
        text_addf(&text, "%s:%d:%s\n", frame->file, frame->line, frame->function);
    }
    snprintf(out, (size_t)size, "%s", text_str(&text));
    text_free(&text);
    arena_free(&arena);
}

enum {
    THREAD_OUTPUT_SIZE = 256
};

static void *locate_here(void *out)
{
    locate(out, THREAD_OUTPUT_SIZE);
    return NULL;
}

/* Calls locate on a thread that has no Python state, like the threads of PyTorch's backward pass. */
__attribute__((visibility("default"))) int locate_on_native_thread(char *out)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, locate_here, out) || pthread_join(thread, NULL);
}
