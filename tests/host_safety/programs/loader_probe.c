/* Makes dynamic loader calls whose results must not depend on the shim, and prints the results.
 * Built both as a program and as a library. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

static const char *home_of(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) ? info.dli_fname : "nowhere";
}

static void ask(const char *label, void *handle, const char *name)
{
    errno = EDOM;
    void *found = dlsym(handle, name);
    int error = errno;
    const char *error_text = dlerror();
    printf("%s %s: %s, errno %d, %s\n", label, name, home_of(found), error, error_text ? "dlerror" : "no dlerror");
}

__attribute__((used)) static void ask_all(void)
{
    const char *names[] = {"everywhere", "only_in_library",  "puts",        "absent",
                           "cuddle",     "cudaLaunchKernel", "cuModuleLoad"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        ask("default", RTLD_DEFAULT, names[i]);
        ask("next", RTLD_NEXT, names[i]);
        ask("program", dlopen(NULL, RTLD_LAZY), names[i]);
        ask("libc", dlopen("libc.so.6", RTLD_LAZY), names[i]);
    }
}

void everywhere(void)
{
}

#ifdef LIBRARY
void only_in_library(void)
{
}

void cuddle(void)
{
}

/* When this library is a dependency of the program, this constructor runs before the shim's constructor. */
__attribute__((constructor)) static void start(void)
{
    ask_all();
}
#else
int main(int argc, char **argv)
{
    ask_all();
    for (int i = 1; i < argc; i++)
        printf("%s: %s\n", argv[i], dlopen(argv[i], RTLD_NOW | RTLD_LOCAL) ? "opened" : "not opened");
    return 0;
}
#endif
