#include "track/link_inputs.h"

#include "base/util.h"
#include "runtime/isolate.h"
#include "runtime/lock.h"
#include "track/devices.h"
#include "track/events.h"
#include "track/load.h"

enum {
    INPUTS_KEPT = 64
};

/* An image in memory is kept only if the linker dropped it. Its kernels are listed at once, because the program may
 * free it. A file is kept by its path. Its kernels are listed at once if the driver's log shows a fault, and otherwise
 * when a lookup fails. */
struct link_input {
    struct arena arena;
    struct load load;
    struct strings kernels;
};

static struct link_input recent[INPUTS_KEPT];
static _Atomic size_t added;
static THREAD_LOCAL bool fault_logged;

void link_inputs_note_logged_fault(void)
{
    fault_logged = true;
}

static void list_kernels(void *context)
{
    struct link_input *input = context;
    struct module_ref ref;
    if (!load_read(&input->arena, &input->load, &ref))
        return;
    module_ref_kernels(&input->arena, &ref, &input->kernels);
    input->load = (struct load){.wrapper = input->load.wrapper, .ref = ref};
}

static bool is_worth_keeping(struct link_input *input, const void *driver)
{
    bool logged = fault_logged;
    fault_logged = false;
    if (input->load.path) {
        if (logged)
            run_isolated(list_kernels, input);
        return true;
    }
    const struct report *machine = devices_learn(driver);
    int device = machine ? device_in_use(NULL) : -1;
    if (device < 0 || (size_t)device >= machine->device_count)
        return false;
    struct target target = device_target(&machine->devices[device]);
    if (!module_loads(&input->load.ref.module, &target))
        run_isolated(list_kernels, input);
    return input->kernels.count;
}

void watch_link_input(const void *image, const char *path, const void *driver)
{
    KEEP_ERRNO;
    struct link_input input = {0};
    if (load_describe(&input.arena, &(struct load_request){image, path, driver, .for_link = true}, &input.load) &&
        is_worth_keeping(&input, driver) && shim_lock()) {
        struct link_input *slot = &recent[added++ % INPUTS_KEPT], oldest = *slot;
        *slot = input;
        input = oldest;
        shim_unlock();
    }
    arena_free(&input.arena);
}

bool link_inputs_exist(void)
{
    return added;
}

/* Copies the input if it is a file, or an image that held this kernel. */
static bool copy_candidate(struct arena *arena, size_t index, const char *kernel, struct load *load)
{
    if (!shim_lock())
        return false;
    const struct link_input *input = &recent[index];
    bool copied =
        (input->load.path || strings_contain(&input->kernels, kernel)) && load_copy(arena, &input->load, load);
    shim_unlock();
    return copied;
}

bool link_input_dropped(struct arena *arena, const char *kernel, const struct target *target, struct module_ref *ref)
{
    for (size_t i = 0; i < INPUTS_KEPT && i < added; i++) {
        struct load load;
        struct strings kernels = {0};
        if (!copy_candidate(arena, i, kernel, &load) || !load_read(arena, &load, ref) ||
            module_loads(&ref->module, target))
            continue;
        if (!load.path || (module_ref_kernels(arena, ref, &kernels) && strings_contain(&kernels, kernel)))
            return true;
    }
    return false;
}

void link_inputs_abandon(void)
{
    memset(recent, 0, sizeof recent);
    added = 0;
}
