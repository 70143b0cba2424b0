#include "host/premises.h"

#include "base/files.h"
#include "base/util.h"
#include "host/process.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

/* A volume has another device than the container's root. Apptainer may mount its image's directories one by one. */
static bool is_in_image(const char *directory)
{
    struct stat own, root;
    struct statfs mount;
    return (stat(directory, &own) == 0 && stat("/", &root) == 0 && own.st_dev == root.st_dev) ||
           (statfs(directory, &mount) == 0 && mount.f_type == SQUASHFS_MAGIC);
}

void premises_find_access(struct arena *arena, const char *directory, struct premises *premises)
{
    premises->is_root = geteuid() == 0;
    if (!directory)
        return;
    directory = *directory ? directory : "/";
    int error = access(directory, W_OK) == 0 ? 0 : errno;
    premises->access = error == EROFS ? ACCESS_READ_ONLY : error == EACCES ? ACCESS_DENIED : ACCESS_WRITABLE;
    const char *user_sites = path_in(arena, real_path(arena, path_in(arena, getenv("HOME"), ".local")), "lib/python");
    premises->in_user_site = user_sites && starts_with(directory, user_sites);
    const char *image = getenv_nonempty("APPTAINER_CONTAINER");
    image = image ? image : getenv_nonempty("SINGULARITY_CONTAINER");
    premises->in_image = (image || container_kind(arena, "")) && is_in_image(directory);
    premises->image = premises->in_image ? arena_strdup(arena, image) : NULL;
}

void premises_find(struct arena *arena, struct library *library)
{
    library->premises = (struct premises){0};
    premises_find_command(arena, &library->premises);
    premises_find_access(arena, library->downloaded ? NULL : parent_of(arena, library->path), &library->premises);
    premises_find_installer(arena, library);
    premises_find_compilers(arena, library);
}
