/* Things that a program does with CUDA. They are in a library, so that the driver too comes from dlopen, as it does in
 * Python. The variables ACTIONS, GOOD_IMAGE, BAD_IMAGE, GOOD_LIBRARY, BAD_LIBRARY and LAUNCHER hold paths. */
#pragma once

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef int action(void);

/* Opens the library, which starts CUDA, and returns its function of this name. */
static inline action *action_named(const char *name)
{
    static void *library;
    if (!library && (!(library = dlopen(getenv("ACTIONS"), RTLD_LAZY)) || ((action *)dlsym(library, "start"))())) {
        fprintf(stderr, "CUDA did not start\n");
        exit(2);
    }
    action *found = dlsym(library, name);
    if (!found)
        exit(2);
    return found;
}
