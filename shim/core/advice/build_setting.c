#include "advice/build_setting.h"

#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/libraries.h"

static char package_letter(char letter)
{
    return letter == '_' ? '-' : ascii_lower(letter);
}

static bool matches(const char *patterns, const char *name, bool is_package)
{
    for (const char *pattern = patterns; name && *pattern; pattern += strspn(pattern, " ")) {
        size_t length = strcspn(pattern, " "), same = 0;
        while (same < length && pattern[same] == (is_package ? package_letter(name[same]) : name[same]))
            same++;
        if (same == length ? name[same] == '\0' : pattern[same] == '*')
            return true;
        pattern += length;
    }
    return false;
}

static const struct project *project_of_package(const char *package)
{
    for (const struct project *project = known_projects; project->name; project++)
        if (matches(project->packages, package, true))
            return project;
    for (const struct known_library *library = known_libraries; library->prefix; library++)
        if (library->project && matches(library->project->packages, package, true))
            return library->project;
    return NULL;
}

static const struct project *project_of_file(const char *path)
{
    const char *name = file_name_of(path);
    for (const struct project *project = known_projects; project->name; project++)
        if (matches(project->files, name, false) || (project->folder && strstr(path, project->folder)))
            return project;
    for (const struct known_library *library = known_libraries; library->prefix; library++)
        if (library->project && starts_with(name, library->prefix))
            return library->project;
    return NULL;
}

const struct project *project_of(const struct library *library)
{
    /* The package comes first: the cuBLAS inside an old PyTorch wheel is replaced by replacing the wheel. */
    const struct project *project = project_of_package(library->package);
    if (!project && library->path)
        project = project_of_file(library->path);
    if (project)
        return project;
    bool own_cmake_build = library->cmake_build && !library->package;
    if (library->links_libtorch)
        return own_cmake_build ? &generic_torch_cmake_project : &generic_torch_extension;
    /* A list in CMakeLists.txt overrules CMake's option, but not nvcc's variable. */
    bool obeys_cmake = library->by_cmake && !(library->pinned_in && ends_with(library->pinned_in, "/CMakeLists.txt"));
    return own_cmake_build || obeys_cmake ? &generic_cmake_project : &generic_nvcc_project;
}

static void add_upper_case(struct text *out, const char *word)
{
    for (; *word; word++)
        text_addf(out, "%c", *word >= 'a' && *word <= 'z' ? *word - 'a' + 'A' : *word);
}

/* The number that stands for the architecture in this template. */
static unsigned number_in(const char *item, unsigned sm)
{
    bool family = strchr(item, '^') || (strchr(item, '%') && sm >= 100 && sm_canonical(sm) == sm);
    return family ? sm_canonical(sm) / 10 * 10 : sm;
}

bool setting_can_name(const struct setting *setting, unsigned sm)
{
    /* Kokkos has an option for each architecture, and none for these. */
    bool unnamed = !gpu_arch_of(sm) || sm < 30 || sm == 62 || sm == 88 || sm_canonical(sm) == 110;
    return setting->item && !(unnamed && strchr(setting->item, '@'));
}

static void add_item(struct text *out, const char *item, unsigned sm, char suffix)
{
    const struct gpu_arch *arch = gpu_arch_of(sm);
    unsigned number = number_in(item, sm);
    const char own_suffix[] = {strchr(item, '!') ? '\0' : suffix, '\0'};
    for (; *item; item++) {
        switch (*item) {
        case '#':
            text_addf(out, "%u%s", sm, own_suffix);
            break;
        case '~':
            text_addf(out, "%u.%u%s", DOTTED(sm), own_suffix);
            break;
        case '^':
        case '%':
            text_addf(out, "%u", number);
            break;
        case '@':
            add_upper_case(out, arch ? arch->name : "");
            text_addf(out, "%u", sm);
            break;
        case '!':
            text_add(out, sm_best_suffix(sm));
            break;
        default:
            text_add_bytes(out, item, 1);
        }
    }
}

void setting_write(struct text *out, const struct setting *setting, const struct arch_list *list, bool for_shell)
{
    bool splits = list->count > 1 && same_string(setting->between, ";");
    const char *quote = for_shell && (setting->quoted || splits) ? "\"" : "";
    text_addf(out, "%s%s", setting->before, quote);
    bool first = true;
    for (size_t i = 0; i < list->count; i++) {
        unsigned sm = list->sms[i];
        bool same_family_again = i && number_in(setting->item, list->sms[i - 1]) == number_in(setting->item, sm);
        if (same_family_again || (!setting->between && sm != list->own))
            continue;
        text_add(out, first ? "" : setting->between);
        add_item(out, setting->item, sm, sm == list->own ? list->own_suffix : '\0');
        first = false;
    }
    text_addf(out, "%s%s", quote, setting->after);
}
