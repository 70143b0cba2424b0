/* Prints whether the shim is in this process, after a lookup that goes through its dlsym. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

static int is_shim(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    return strstr(object->dlpi_name, "libkimgshim.so") != NULL;
}

int main(void)
{
    if (!dlsym(RTLD_DEFAULT, "puts") || !dlsym(dlopen(NULL, RTLD_NOW), "puts") || dlsym(RTLD_DEFAULT, "cuLaunchKernel"))
        return 1;
    puts(dl_iterate_phdr(is_shim, NULL) ? "loaded" : "absent");
    return 0;
}
