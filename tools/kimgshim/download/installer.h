/* Lists and downloads wheels through the user's own pip or uv, so that their index, proxy and credentials apply.
 * Nothing is built. Only downloader_install and downloader_run change the environment. */
#pragma once

#include "kimgshim/common/requirement.h"
#include "kimgshim/download/meter.h"
#include "kimgshim/download/python.h"
#include "kimgshim/download/requirements_file.h"
#include "kimgshim/process/child.h"

enum trouble_kind {
    TROUBLE_NONE = 0,
    TROUBLE_NO_PACKAGE,
    TROUBLE_OUT_OF_BOUNDS,
    TROUBLE_ONLY_SOURCE,
    TROUBLE_OTHER_PYTHON, /* its wheels are for another Python, processor or C library */
    TROUBLE_EXCLUDED,     /* the release is yanked, or the user's constraints forbid it */
    TROUBLE_CONFLICT,     /* the resolver found no set of releases */
    TROUBLE_INSTALLER,    /* any other failure of pip or uv */
    /* The kinds below end a search, because any other release would meet them too. */
    TROUBLE_UNREACHABLE,
    TROUBLE_DISK_FULL,
    TROUBLE_LIMIT,
};

struct trouble {
    enum trouble_kind kind;
    const char *message;   /* one line for the user */
    bool has_source;       /* the release has a source archive, from which an install would build it */
    bool has_final_source; /* from pip: one of those archives is not a pre-release */
};

struct published_release {
    const char *version;
    const char *hashes; /* the hashes of its files, as the index gives them; NULL if it gives none */
};

struct release_list {
    struct published_release *items;
    size_t count;
};

enum installer_input {
    INPUT_SETTINGS,
    INPUT_REQUIREMENTS,
    INPUT_CONSTRAINTS,
    INPUT_COUNT,
};

struct downloader {
    struct arena *arena;
    struct python_environment python;
    struct meter meter;
    const char *scratch;       /* holds everything that is written */
    const char *work;          /* the part of it that the installer writes to */
    const char *wheels;        /* the part of that where downloads end up: pip's as wheels, and uv's unpacked */
    const char *kept;          /* where downloads stay for a later install, or NULL */
    const char *settings;      /* a requirements file with options such as --index-url, or NULL */
    struct strings expansions; /* of the variables in the requirements files */
    json_t *sources;           /* for each package that has an index of its own: that index */
    int inputs[INPUT_COUNT];   /* the descriptors of the files that were written for the installer, or 0 */
    bool strict_listing;       /* a list fails at once if any index cannot be reached */
    bool uses_cache;           /* the installer may read and fill the user's cache */
};

/* Starts the scratch directory, which forks, and chooses the environment. On failure, prints an error. */
bool downloader_open(struct arena *arena, const char *python, struct downloader *downloader);
void downloader_close(struct downloader *downloader);

/* Has the installer obey the options of these requirements files. Returns NULL, or an error. */
const char *downloader_use_settings(struct downloader *downloader, const struct requirement_lines *files);

/* The text as it may be printed: with the names of the files' variables, and with its URLs hidden. */
const char *downloader_shown(const struct downloader *downloader, const char *text);

/* The command for a shell, as it may be printed. */
const char *downloader_command_text(const struct downloader *downloader, const struct strings *words);

/* The index that serves this package alone, as one of PyTorch's or of a uv project's does; or NULL for the usual ones.
 * It applies wherever a request names the package. */
const char *downloader_source(const struct downloader *downloader, const char *package);
void downloader_set_source(struct downloader *downloader, const char *package, const char *index);

/* Lists the releases within the bounds that have a wheel for this Python, newest first. As with pip, pre-releases are
 * left out unless the bounds name one or there is nothing else. Without trouble, there is at least one. */
struct trouble downloader_list(struct downloader *downloader, const struct requirement *wanted,
                               struct release_list *releases);

/* Whether the only releases within the bounds are source archives that an install would build. */
bool downloader_would_build(struct downloader *downloader, const struct requirement *wanted);

struct download_request {
    const char *title; /* for progress lines, if one release is fetched */
    struct strings requirements, constraints;
    bool with_dependencies;
    bool into_empty; /* a resolution ignores what is installed */
};

/* Downloads into downloader->wheels, which is emptied first. */
struct trouble downloader_fetch(struct downloader *downloader, const struct download_request *request);

/* From now on, each download stays for downloader_install. The installer's cache is used too, unless a URL holds a
 * variable, which may be a secret. */
struct trouble downloader_keep(struct downloader *downloader);

/* The file of a wheel that pip has downloaded and that was kept, or NULL. */
const char *downloader_kept_file(const struct downloader *downloader, const char *name, const char *version);

struct resolved_release {
    const char *name;
    struct published_release published;
    const char *url; /* if it was required by its URL or path; else NULL */
};

struct resolved_list {
    struct resolved_release *items;
    size_t count;
};

/* Lists what an install would add or replace. The installer prefers the releases that are installed. */
struct trouble downloader_resolve(struct downloader *downloader, const struct download_request *request,
                                  struct resolved_list *resolution);

/* Installs releases that were kept, without their dependencies and without the network. A dry run only proves that
 * they are all there. */
struct trouble downloader_install(struct downloader *downloader, const struct strings *pins, bool dry_run);

/* Runs a command of the installer's. */
struct trouble downloader_run(struct downloader *downloader, const struct strings *command);

/* The rest is internal to download/. */

#define BUILD_REFUSED "kimgshim refuses to build"

/* Writes a file for the installer, and returns its path. NULL, with errno set, if it cannot. The file has no name on
 * disk, since it may hold a secret. */
const char *downloader_write(struct downloader *downloader, enum installer_input input, const char *text);

/* For a file that could not be written. Call it before anything else can change errno. */
struct trouble trouble_of_errno(const struct downloader *downloader);

/* For an installer that failed for a reason that may have nothing to do with the package. */
struct trouble trouble_of_failure(const struct downloader *downloader, const struct child_outcome *outcome);

struct trouble trouble_unreachable(const struct downloader *downloader, const char *detail);

/* Appends the options that name the request's files and the indexes of its packages. False, with errno set, if the
 * files cannot be written. */
bool downloader_add_request(struct downloader *downloader, const struct download_request *request,
                            struct strings *command);

/* Runs the installer on the request, under the meter. */
struct trouble downloader_run_metered(struct downloader *downloader, struct strings command,
                                      const struct download_request *request, struct child_outcome *outcome);

/* pip.c and uv.c. A list may be in any order. downloader_list writes the message for a trouble below TROUBLE_INSTALLER.
 * A command lacks the options that name the requirements. */
void pip_adopt_install_settings(const struct downloader *downloader);
struct trouble pip_list(struct downloader *downloader, const struct requirement *wanted, struct release_list *releases);
struct trouble uv_list(struct downloader *downloader, const struct requirement *wanted, struct release_list *releases);
struct trouble pip_resolve(struct downloader *downloader, const struct download_request *request,
                           struct resolved_list *resolution);
struct trouble uv_resolve(struct downloader *downloader, const struct download_request *request,
                          struct resolved_list *resolution);
void pip_add_sources(const struct downloader *downloader, const struct strings *names, struct strings *lines);
const char *uv_write_sources(const struct downloader *downloader, const struct strings *names);
struct strings uv_offline_install_command(const struct downloader *downloader);
bool uv_would_build(struct downloader *downloader, const struct requirement *wanted);
struct strings pip_download_command(const struct downloader *downloader);
struct strings uv_download_command(const struct downloader *downloader);
