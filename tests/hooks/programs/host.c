/* Runs the commands in its arguments in order. "local PATH", "global PATH" and "deep PATH" open a library;
 * "launch N" launches the kernel of library N and prints the result; "close N" closes library N, and
 * "libc-close N" does so through a pointer to libc's own function, as ctypes does. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void launch(void *library)
{
    int error = ((int (*)(void))dlsym(library, "launch"))();
    printf("%d: %s\n", error, ((const char *(*)(int))dlsym(library, "text"))(error));
}

int main(int argc, char **argv)
{
    void *opened[16] = {0};
    int count = 0;
    for (int i = 1; i + 1 < argc; i += 2) {
        const char *action = argv[i], *object = argv[i + 1];
        int flags = strcmp(action, "global") == 0 ? RTLD_GLOBAL : strcmp(action, "deep") == 0 ? RTLD_DEEPBIND : 0;
        if (strcmp(action, "launch") == 0)
            launch(opened[strtol(object, NULL, 10)]);
        else if (strcmp(action, "close") == 0)
            dlclose(opened[strtol(object, NULL, 10)]);
        else if (strcmp(action, "libc-close") == 0)
            ((int (*)(void *))dlsym(dlopen("libc.so.6", RTLD_NOW), "dlclose"))(opened[strtol(object, NULL, 10)]);
        else if (!(opened[count++] = dlopen(object, RTLD_NOW | flags)))
            return fprintf(stderr, "%s\n", dlerror());
    }
    return 0;
}
