/* One source for a program and its libraries, whose dlsym results depend on the caller.
 * A library is built with -DNAME. */
#include <dlfcn.h>
#include <stdio.h>

typedef const char *name_function(void);

static const char *ask(void *handle, const char *name)
{
    name_function *found = (name_function *)dlsym(handle, name);
    return found ? found() : "nobody";
}

#ifdef NAME
const char *who(void)
{
    return NAME;
}

const char *who_is_next(void)
{
    return ask(RTLD_NEXT, "who");
}

#ifdef PLUGIN
const char *plugin_name(void)
{
    return NAME;
}

const char *plugin_finds_itself(void)
{
    return ask(RTLD_DEFAULT, "plugin_name");
}
#endif

#else
const char *who_is_next(void);

int main(int argc, char **argv)
{
    void *plugin = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL);
    printf("next after the program: %s\n", ask(RTLD_NEXT, "who"));
    printf("next after first: %s\n", who_is_next());
    printf("the plugin finds: %s\n", ask(plugin, "plugin_finds_itself"));
    printf("the program finds: %s\n", ask(RTLD_DEFAULT, "plugin_name"));
    printf("cuLaunchKernel: %s\n", dlsym(RTLD_DEFAULT, "cuLaunchKernel") ? "found" : dlerror() ? "error" : "null");
    return 0;
}
#endif
