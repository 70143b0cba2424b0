/* Another interposer, of the kind that enforces limits on a GPU. It must see the same calls with the shim as without.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

typedef int load_function(void *module, const char *path);
typedef void *dlsym_function(void *handle, const char *name);

static load_function *looked_up;

static int checked_load(void *module, const char *path)
{
    puts("the other preload saw a load through dlsym");
    return looked_up(module, path);
}

/* The shim's dlsym has no version, so dlvsym would skip it. A careful interposer chains like this. */
static dlsym_function *next_dlsym(void)
{
    dlsym_function *libc_dlsym = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
    return libc_dlsym(RTLD_NEXT, "dlsym");
}

void *dlsym(void *handle, const char *name)
{
    void *found = next_dlsym()(handle, name);
    if (!found || handle == RTLD_NEXT || strcmp(name, "cuModuleLoad") != 0)
        return found;
    looked_up = found;
    return checked_load;
}

int cuModuleLoad(void *module, const char *path)
{
    puts("the other preload saw a linked load");
    return ((load_function *)next_dlsym()(RTLD_NEXT, "cuModuleLoad"))(module, path);
}
