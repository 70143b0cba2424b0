#include "kimgshim/gpus/gpus.h"

#include "base/files.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/drivers.h"
#include "catalog/variables.h"
#include "host/cuda_driver.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/gpus/driver_option.h"

#include <fcntl.h>
#include <sys/stat.h>

void gpus_request(struct gpu_request *request, const char *list)
{
    struct text error = {0};
    if (!gpu_parse_list(list, request->gpus, COUNT_OF(request->gpus), &request->count, &error))
        fail_usage("%s", text_str(&error));
}

/* GPUs with one capability count as one, under the first of their names. */
static void add_device(struct hardware *hardware, struct device device, const char *label)
{
    struct report *machine = &hardware->machine;
    size_t i = 0;
    while (i < machine->device_count && machine->devices[i].sm != device.sm)
        i++;
    if (i == CHECK_GPU_LIMIT)
        fail_usage("more than %d different GPUs", CHECK_GPU_LIMIT);
    if (i == machine->device_count)
        machine->devices[machine->device_count++] = device;
    if (!hardware->gpu_labels[i] && label && *label)
        hardware->gpu_labels[i] = label;
}

static void choose_devices(struct arena *arena, const struct gpu_request *request, struct hardware *hardware)
{
    struct report probed = {0};
    hardware->gpus_named = request->count > 0;
    if (!hardware->gpus_named)
        hardware->no_gpu = probe_machine(arena, &probed);
    hardware->machine.driver = probed.driver;
    hardware->machine.devices = arena_alloc(arena, CHECK_GPU_LIMIT, sizeof *hardware->machine.devices);
    for (const struct gpu_choice *gpu = request->gpus; gpu < request->gpus + request->count; gpu++)
        add_device(hardware, (struct device){-1, gpu->sm, gpu->product}, gpu_choice_label(arena, gpu));
    for (size_t i = 0; !hardware->no_gpu && i < probed.device_count; i++)
        add_device(hardware, probed.devices[i], gpu_short_name(arena, probed.devices[i].name));
    if (!hardware->machine.device_count && !hardware->no_gpu)
        hardware->no_gpu = "the driver sees no GPU";
}

static enum driver_support driver_support_for(unsigned sm, unsigned cuda)
{
    if (sm_last_cuda(sm) && cuda > sm_last_cuda(sm))
        return DRIVER_DROPPED_GPU;
    return cuda < sm_first_cuda(sm) ? DRIVER_PREDATES_GPU : DRIVER_SERVES_GPU;
}

static void use_named_driver(struct arena *arena, const struct gpu_request *request, struct hardware *hardware)
{
    const char *given = request->driver;
    struct driver_release release;
    const char *version = driver_option_read(arena, given, &release);
    if (!version)
        fail_usage("'%s' is not %s driver version, such as 575, 575.57.08 or 12.9", given,
                   strchr(given, '\n') ? "one" : "a");
    bool is_branch = major_of_version(version) == release.branch;
    const struct driver_update *update = is_branch ? driver_update_in(release.branch) : NULL;
    if (update && update->release.cuda != release.cuda)
        print_error_line("note: taking driver %s to serve CUDA %u.%u; from %u.%u it serves %u.%u, and --driver also "
                         "takes the CUDA version",
                         version, DOTTED(release.cuda), release.branch, update->first_minor,
                         DOTTED(update->release.cuda));
    hardware->machine.driver = (struct driver){.cuda = release.cuda, .version = is_branch ? version : NULL};
    for (size_t i = 0; i < hardware->machine.device_count; i++) {
        unsigned sm = hardware->machine.devices[i].sm;
        hardware->driver_open_ended[i] = release.branch > driver_newest()->branch && !sm_last_cuda(sm);
        if (!hardware->driver_open_ended[i])
            hardware->driver_support[i] = driver_support_for(sm, release.cuda);
    }
}

static void choose_driver(struct arena *arena, const struct gpu_request *request, struct hardware *hardware)
{
    if (request->driver)
        use_named_driver(arena, request, hardware);
    hardware->driver_assumed = !request->driver && hardware->gpus_named;
    for (size_t i = 0; i < hardware->machine.device_count; i++) {
        struct target *target = &hardware->targets[i];
        target->sm = hardware->machine.devices[i].sm;
        target->cuda = hardware->machine.driver.cuda;
        if (hardware->driver_assumed) {
            unsigned last = sm_last_cuda(target->sm);
            target->cuda = last ? last : driver_newest()->cuda;
            hardware->driver_open_ended[i] = !last;
        }
        if (!hardware->gpus_named || request->pid)
            target_read_environment(target);
    }
}

/* A container numbers only the GPUs that it was given, so its numbers mean other GPUs outside it. */
static bool has_our_devices(struct arena *arena, int pid)
{
    struct stat ours, theirs;
    return stat("/dev", &ours) == 0 && stat(arena_printf(arena, "/proc/%d/root/dev", pid), &theirs) == 0 &&
           ours.st_dev == theirs.st_dev;
}

static void adopt_variable(int pid, const struct text *variables, const char *name)
{
    const char *value = NULL;
    for (size_t at = 0; !value && at < variables->length; at += strlen(variables->data + at) + 1)
        if (starts_with(variables->data + at, name) && variables->data[at + strlen(name)] == '=')
            value = variables->data + at + strlen(name) + 1;
    if (value && !same_string(value, getenv(name)))
        print_error_line("note: using %s=%s, which process %d started with", name, value, pid);
    set_variable(name, value);
}

/* Sets CUDA's variables to those of the process that --pid names, and keeps them for the advice. The parent's were
 * inherited, and /proc lacks its later changes. */
static void choose_variables(struct arena *arena, int pid, struct hardware *hardware)
{
    int fd = pid && pid != getppid() ? open(arena_printf(arena, "/proc/%d/environ", pid), O_RDONLY | O_CLOEXEC) : -1;
    struct text theirs = {0}, none = {0};
    bool adopts = fd >= 0 && descriptor_read_all(fd, SIZE_MAX, &theirs) == 0;
    const unsigned roles = VARIABLE_FORCES_JIT | VARIABLE_DISABLES_JIT | VARIABLE_VISIBLE_GPUS;
    for (const struct known_variable *known = NULL; (known = variable_next(known, roles));) {
        const char *name = known->name;
        if (adopts && starts_with(name, "CUDA_"))
            adopt_variable(pid, known->role != VARIABLE_VISIBLE_GPUS || has_our_devices(arena, pid) ? &theirs : &none,
                           name);
        if (getenv(name))
            strings_add(arena, &hardware->machine.environment, arena_printf(arena, "%s=%s", name, getenv(name)));
    }
    if (fd >= 0)
        close(fd);
    text_free(&theirs);
}

void gpus_choose(struct arena *arena, const struct gpu_request *request, struct hardware *hardware)
{
    choose_variables(arena, request->pid, hardware);
    choose_devices(arena, request, hardware);
    choose_driver(arena, request, hardware);
}

struct target target_for(const struct hardware *hardware, size_t gpu, const struct module *images)
{
    struct target target = hardware->targets[gpu];
    for (size_t i = 0; hardware->driver_open_ended[gpu] && i < images->image_count; i++)
        if (image_oldest_driver(&images->images[i]) > target.cuda)
            target.cuda = image_oldest_driver(&images->images[i]);
    return target;
}
