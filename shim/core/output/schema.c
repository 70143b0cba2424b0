/* Released keys must keep working: add rows, but never change or remove one. */
#include "output/schema.h"

#include "base/util.h"
#include "output/phrases.h"

#define NAMES(function, ...)                                  \
    const char *function(unsigned value)                      \
    {                                                         \
        static const char *const names[] = {__VA_ARGS__};     \
        return value < COUNT_OF(names) ? names[value] : NULL; \
    }

// clang-format off
NAMES(severity_name, [SEVERITY_ERROR] = "error", [SEVERITY_WARNING] = "warning")
NAMES(installer_name, [INSTALLER_PIP] = "pip", [INSTALLER_UV] = "uv", [INSTALLER_CONDA] = "conda",
             [INSTALLER_DPKG] = "dpkg", [INSTALLER_RPM] = "rpm", [INSTALLER_PACMAN] = "pacman", [INSTALLER_NIX] = "nix",
             [INSTALLER_SPACK] = "spack")
static NAMES(manager_name, [MANAGER_MAMBA] = "mamba", [MANAGER_MICROMAMBA] = "micromamba", [MANAGER_PIXI] = "pixi")
static NAMES(name_origin, [ORIGIN_LIBRARY] = "library", [ORIGIN_FILE] = "file", [ORIGIN_RUN_TIME] = "run-time",
             [ORIGIN_COMPILER] = "compiler")
static NAMES(name_kind, [IMAGE_CUBIN] = "cubin", [IMAGE_PTX] = "ptx", [IMAGE_LTO] = "lto", [IMAGE_OTHER] = "other",
             [IMAGE_TILE] = "tile")
static NAMES(name_compression, [COMPRESSION_NONE] = "none", [COMPRESSION_LZ4] = "lz4", [COMPRESSION_ZSTD] = "zstd",
             [COMPRESSION_OTHER] = "other")
static NAMES(name_presence, [PRESENCE_YES] = "yes", [PRESENCE_NO] = "no")
NAMES(body_name, [BODY_UNCLEAR] = "unclear", [BODY_REAL] = "real", [BODY_EMPTY] = "empty", [BODY_PRINTS] = "prints",
             [BODY_TRAPS] = "traps", [BODY_ASSERTS] = "asserts")
static NAMES(name_format, [MODULE_FATBIN] = "fatbin", [MODULE_CUBIN] = "cubin", [MODULE_PTX] = "ptx",
             [MODULE_UNRECOGNISED] = "unrecognised", [MODULE_TILE] = "tile", [MODULE_LTO] = "lto")

static const char *name_state(unsigned value)
{
    return value != LIBRARY_NO_CODE ? library_state_name(value) : NULL;
}
// clang-format on

static json_t *derive_image_name(const void *image)
{
    char name[IMAGE_NAME_SIZE];
    return json_string(image_name(image, name));
}

static json_t *with_image_names(json_t *names, const struct module *module)
{
    for (size_t i = 0; i < module->image_count; i++) {
        char name[IMAGE_NAME_SIZE];
        image_name(&module->images[i], name);
        size_t seen = 0;
        while (seen < json_array_size(names) && !same_string(json_string_value(json_array_get(names, seen)), name))
            seen++;
        if (seen == json_array_size(names))
            names = json_with_item(names, json_string(name));
    }
    return names;
}

static json_t *derive_images(const void *record)
{
    const struct module *module = &((const struct finding *)record)->module;
    json_t *names = with_image_names(json_array(), module);
    for (size_t i = 0; i < module->part_count; i++)
        names = with_image_names(names, &module->parts[i]);
    return names;
}

static json_t *derive_rejected_images(const void *record)
{
    static const struct field fields[] = {
        {"image", FIELD_DERIVED, .derive = derive_image_name},
        {"why", FIELD_STRING, .offset = offsetof(struct rejected_image, why)},
        {0},
    };
    struct arena arena = {0};
    size_t count;
    const struct rejected_image *images = rejected_images(&arena, record, &count);
    json_t *array = arena.exhausted ? NULL : json_array();
    for (size_t i = 0; array && i < count; i++)
        array = json_with_item(array, json_of_record(fields, &images[i]));
    arena_free(&arena);
    return array;
}

#define RECORD struct image
static const struct field image_fields[] = {
    {"name", FIELD_DERIVED, .derive = derive_image_name},
    {"kind", ENUM(kind, name_kind, IMAGE_OTHER), .required = true},
    {"sm", FIELD_UNSIGNED, AT(sm), .required = true},
    {"suffix", FIELD_LETTER, AT(suffix)},
    {"version", FIELD_VERSION, AT(version)},
    {"toolkit", FIELD_TENTHS, AT(toolkit)},
    {"packing", ENUM(compression, name_compression, COMPRESSION_OTHER)},
    {"concatenated", FIELD_BOOL, AT(concatenated)},
    {"has_kernel", ENUM(has_kernel, name_presence, PRESENCE_UNKNOWN)},
    {"stored_size", FIELD_SIZE, AT(stored_size)},
    {"size", FIELD_SIZE, AT(payload_size)},
    {"body", ENUM(body, body_name, BODY_UNREAD)},
    {0},
};
#undef RECORD

#define RECORD struct module
static const struct field part_fields[] = {
    {"format", ENUM(format, name_format, MODULE_UNRECOGNISED)},
    {"damage", FIELD_STRING, AT(corruption)},
    {"images", LIST(images, image_count, image_fields)},
    {0},
};
const struct field module_fields[] = {
    {"format", ENUM(format, name_format, MODULE_UNRECOGNISED)},
    {"damage", FIELD_STRING, AT(corruption)},
    {"images", LIST(images, image_count, image_fields)},
    {"parts", LIST(parts, part_count, part_fields)},
    {0},
};
#undef RECORD

#define RECORD struct target
static const struct field target_fields[] = {
    {"arch", FIELD_ARCH, AT(sm)},
    {"cuda", FIELD_TENTHS, AT(cuda)},
    {"jit_forced", FIELD_BOOL, AT(jit_forced)},
    {"jit_disabled", FIELD_BOOL, AT(jit_disabled)},
    {"jit_missing", FIELD_BOOL, AT(jit_missing)},
    {0},
};
#undef RECORD

#define RECORD struct device
static const struct field device_fields[] = {
    {"index", FIELD_INT, AT(index)},
    {"name", FIELD_STRING, AT(name)},
    {"arch", FIELD_ARCH, AT(sm)},
    {0},
};
#undef RECORD

#define RECORD struct library
const struct field library_fields[] = {
    {"path", FIELD_STRING, AT(path)},
    {"package", FIELD_STRING, AT(package)},
    {"version", FIELD_STRING, AT(version)},
    {"build_id", FIELD_STRING, AT(build_id)},
    {"installer", ENUM(installer, installer_name, INSTALLER_NONE)},
    {"links_libtorch", FIELD_BOOL, AT(links_libtorch)},
    {"verdict", ENUM(state, name_state, LIBRARY_UNKNOWN)},
    {"environment", FIELD_STRING, AT(environment)},
    {"interpreter", FIELD_STRING, AT(python)},
    {"target_folder", FIELD_STRING, AT(target)},
    {"source", FIELD_STRING, AT(source)},
    {"setuptools_build", FIELD_STRING, AT(setuptools_build)},
    {"cmake_build", FIELD_STRING, AT(cmake_build)},
    {"pinned_in", FIELD_STRING, AT(pinned_in)},
    {"other_copy", FIELD_STRING, AT(other_copy)},
    {"torch", FIELD_STRING, AT(torch)},
    {"cuda", FIELD_TENTHS, AT(cuda)},
    {"built_locally", FIELD_BOOL, AT(built_locally)},
    {"from_index", FIELD_BOOL, AT(from_index)},
    {"with_torchvision", FIELD_BOOL, AT(with_torchvision)},
    {"with_torchaudio", FIELD_BOOL, AT(with_torchaudio)},
    {"editable", FIELD_BOOL, AT(editable)},
    {"unclaimed", FIELD_BOOL, AT(unclaimed)},
    {"manager", ENUM(manager, manager_name, MANAGER_NONE)},
    {"manifest", FIELD_STRING, AT(manifest)},
    {"uv_project", FIELD_STRING, AT(uv_project)},
    {"from_file", FIELD_BOOL, AT(from_file)},
    {"by_cmake", FIELD_BOOL, AT(by_cmake)},
    {0},
};
#undef RECORD

#define RECORD struct compiler
static const struct field compiler_fields[] = {
    {"name", FIELD_STRING, AT(name), .required = true},
    {"release", FIELD_TENTHS, AT(release)},
    {"asked", FIELD_STRING, AT(asked)},
    {"used", FIELD_BOOL, AT(used)},
    {"file", OBJECT(file, library_fields)},
    {0},
};
#undef RECORD

#define RECORD struct stack_frame
static const struct field stack_fields[] = {
    {"library", FIELD_STRING, AT(library)},
    {"function", FIELD_STRING, AT(function)},
    {"offset", FIELD_SIZE, AT(offset)},
    {0},
};
#undef RECORD

#define RECORD struct python_frame
static const struct field python_frame_fields[] = {
    {"file", FIELD_STRING, AT(file), .required = true},
    {"line", FIELD_INT, AT(line)},
    {"function", FIELD_STRING, AT(function)},
    {0},
};
#undef RECORD

#define RECORD struct finding
static const struct field kernel_fields[] = {
    {"name", FIELD_STRING, AT(kernel_name)},
    {"mangled", FIELD_STRING, AT(kernel), .required = true},
    {0},
};
static const struct field python_fields[] = {
    {"file", FIELD_STRING, AT(python_file), .required = true},
    {"line", FIELD_INT, AT(python_line)},
    {"function", FIELD_STRING, AT(python_function)},
    {"stack", LIST(python_stack, python_depth, python_frame_fields)},
    {0},
};
const struct field finding_fields[] = {
    {"severity", ENUM(severity, severity_name, SEVERITY_WARNING), .required = true},
    {"cause", ENUM(cause, cause_name, CAUSE_NONE)},
    {"why", FIELD_STRING, AT(why)},
    {"fix", FIELD_STRINGS, AT(fix)},
    {"error", FIELD_INT, AT(error)},
    {"error_name", FIELD_STRING, AT(error_name)},
    {"call", FIELD_STRING, AT(call)},
    {"runtime", FIELD_TENTHS, AT(runtime)},
    {"suspected", FIELD_BOOL, AT(suspected)},
    {"library", OBJECT(library, library_fields), .required = true},
    {"origin", ENUM(origin, name_origin, ORIGIN_LIBRARY)},
    {"soname", FIELD_STRING, AT(soname)},
    {"loader", FIELD_STRING, AT(loader)},
    {"sibling", FIELD_STRING, AT(sibling)},
    {"compiler", OBJECT(compiler, compiler_fields)},
    {"missing_library", FIELD_STRING, AT(missing_library)},
    {"kernel", FIELD_OBJECT, .fields = kernel_fields},
    {"symbol", FIELD_STRING, AT(symbol)},
    {"candidates", FIELD_STRINGS, AT(candidates)},
    {"device", OBJECT(device, device_fields), .required = true},
    {"images", FIELD_DERIVED, .derive = derive_images},
    {"passed_over", FIELD_DERIVED, .derive = derive_rejected_images},
    {"target", OBJECT(target, target_fields), .required = true},
    {"module", OBJECT(module, module_fields), .required = true},
    {"module_is_typical", FIELD_BOOL, AT(module_is_typical)},
    {"python", FIELD_OBJECT, .fields = python_fields},
    {"stack", LIST(stack, stack_depth, stack_fields)},
    {0},
};
#undef RECORD

#define RECORD struct affected
static const struct field affected_fields[] = {
    {"path", FIELD_STRING, AT(path)},
    {"arch", FIELD_ARCH, AT(sm)},
    {"count", FIELD_SIZE, AT(count)},
    {"count_complete", FIELD_BOOL, AT(count_complete)},
    {"kernels", FIELD_STRINGS, AT(kernels)},
    {"modules", FIELD_SIZE, AT(modules)},
    {0},
};
#undef RECORD

#define RECORD struct component
static const struct field component_fields[] = {
    {"name", FIELD_STRING, AT(name), .required = true},
    {"version", FIELD_STRING, AT(version)},
    {"path", FIELD_STRING, AT(path)},
    {0},
};
#undef RECORD

#define RECORD struct driver
static const struct field driver_fields[] = {
    {"version", FIELD_STRING, AT(version)},
    {"cuda", FIELD_TENTHS, AT(cuda)},
    {"path", FIELD_STRING, AT(path)},
    {0},
};
#undef RECORD

#define RECORD struct report
static const struct field machine_fields[] = {
    {"cpu", FIELD_STRING, AT(machine.cpu)},
    {"system", FIELD_STRING, AT(machine.system)},
    {"linux", FIELD_STRING, AT(machine.linux_release)},
    {"jetson", FIELD_STRING, AT(machine.jetson)},
    {"l4t", FIELD_STRING, AT(machine.l4t)},
    {"wsl", FIELD_BOOL, AT(machine.wsl)},
    {"container", FIELD_STRING, AT(machine.container)},
    {0},
};
const struct field report_fields[] = {
    {"kimgshim", FIELD_STRING, AT(shim_version)},
    {"processes", FIELD_SIZE, AT(process_count)},
    {"host", FIELD_STRING, AT(process.host)},
    {"pid", FIELD_INT, AT(process.pid)},
    {"rank", FIELD_RANK, AT(process.rank)},
    {"launcher", FIELD_STRING, AT(process.launcher)},
    {"program", FIELD_STRING, AT(machine.program)},
    {"command", FIELD_STRINGS, AT(process.command)},
    {"home", FIELD_STRING, AT(process.home)},
    {"machine", FIELD_OBJECT, .fields = machine_fields},
    {"driver", OBJECT(driver, driver_fields)},
    {"devices", LIST(devices, device_count, device_fields)},
    {"components", LIST(components, component_count, component_fields)},
    {"environment", FIELD_VARIABLES, AT(environment)},
    {"findings", LIST(findings, finding_count, finding_fields), .required = true},
    {"affected", LIST(affected, affected_count, affected_fields)},
    {0},
};
#undef RECORD
