/* What kind of system this is: distribution, Jetson, WSL, container. */
#include "base/files.h"
#include "base/util.h"
#include "host/process.h"

enum {
    SYSTEM_FILE_LIMIT = 4096
};

/* The first of these paths that exists gives the kind of container. */
static const struct {
    const char *path, *name;
} container_signs[] = {
    {"/var/run/secrets/kubernetes.io", "kubernetes"},
    {"/.singularity.d", "apptainer"},
    {"/run/.containerenv", "podman"},
    {"/.dockerenv", "docker"},
};

static char *read_under(struct arena *arena, const char *root, const char *path, size_t *length)
{
    return read_small_file(arena, arena_printf(arena, "%s%s", root, path), SYSTEM_FILE_LIMIT, length);
}

/* NULL if the file is absent or the line empty. */
static char *first_line(struct arena *arena, const char *root, const char *path)
{
    char *line = read_under(arena, root, path, NULL);
    if (line)
        line[strcspn(line, "\n")] = '\0';
    return line && *line ? line : NULL;
}

static const char *find_distribution(struct arena *arena, const char *root)
{
    const char *release = read_under(arena, root, "/etc/os-release", NULL);
    const char *name = release ? strstr(release, "PRETTY_NAME=") : NULL;
    if (!name)
        return NULL;
    name = strchr(name, '=') + 1;
    name += *name == '"';
    return arena_strndup(arena, name, strcspn(name, "\"\n"));
}

/* "36.4.3" from "# R36 (release), REVISION: 4.3, GCID: ...". */
static const char *parse_l4t(struct arena *arena, const char *line)
{
    static const char start[] = "# R", revision_label[] = "REVISION: ";
    const char *revision = line && starts_with(line, start) ? strstr(line, revision_label) : NULL;
    if (!revision)
        return NULL;
    const char *major = line + strlen(start);
    revision += strlen(revision_label);
    int major_length = (int)strspn(major, DIGITS), revision_length = (int)strspn(revision, "0123456789.");
    if (!major_length || !revision_length)
        return NULL;
    return arena_printf(arena, "%.*s.%.*s", major_length, major, revision_length, revision);
}

static bool has_tegra_chip(struct arena *arena, const char *root)
{
    static const char tegra[] = "nvidia,tegra";
    size_t length = 0;
    const char *names = read_under(arena, root, "/proc/device-tree/compatible", &length);
    return names && memmem(names, length, tegra, strlen(tegra));
}

/* Both signs of a Jetson are checked. In Docker the device tree is hidden, but NVIDIA's runtime mounts the release
 * file. Other systems have only the device tree. */
static void recognise_jetson(struct arena *arena, const char *root, struct machine *machine)
{
    const char *model = first_line(arena, root, "/proc/device-tree/model");
    machine->l4t = parse_l4t(arena, first_line(arena, root, "/etc/nv_tegra_release"));
    machine->jetson = NULL;
    if (machine->l4t || (model && strstr(model, "Jetson")) || has_tegra_chip(arena, root))
        machine->jetson = model ? model : "Jetson";
}

const char *container_kind(struct arena *arena, const char *root)
{
    for (size_t i = 0; i < COUNT_OF(container_signs); i++) {
        const char *path = arena_printf(arena, "%s%s", root, container_signs[i].path);
        if (!path)
            return NULL;
        if (path_exists(path))
            return container_signs[i].name;
    }
    /* systemd counts WSL as a container, which would mislead here. */
    const char *name = first_line(arena, root, "/run/systemd/container");
    return same_string(name, "wsl") ? NULL : name;
}

void machine_describe(struct arena *arena, const char *root, struct machine *machine)
{
    const char *release = first_line(arena, root, "/proc/sys/kernel/osrelease");
    machine->linux_release = release;
    machine->wsl = release && (strstr(release, "microsoft") || strstr(release, "Microsoft"));
    machine->system = find_distribution(arena, root);
    machine->container = container_kind(arena, root);
    recognise_jetson(arena, root, machine);
}
