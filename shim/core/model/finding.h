/* A finding holds the facts about one failure. Every output is made from findings. A string that is not known is
 * NULL. */
#pragma once

#include "model/premises.h"
#include "verdict/library.h"

enum severity {
    SEVERITY_ERROR = 0,
    SEVERITY_WARNING,
};

struct device {
    int index;   /* as the process numbers it; -1 for a GPU that was only named, or that Linux listed */
    unsigned sm; /* 0 if the driver did not report it */
    const char *name;
};

enum installer {
    INSTALLER_NONE = 0, /* no package claims the file */
    INSTALLER_PIP,
    INSTALLER_UV,
    INSTALLER_CONDA,
    INSTALLER_DPKG,
    INSTALLER_RPM, /* without a package, this is a guess from the file's directory */
    INSTALLER_PACMAN,
    INSTALLER_NIX,
    INSTALLER_SPACK,
};

/* The tool through which an environment's packages are changed, where that is not their installer's own command. */
enum manager {
    MANAGER_NONE = 0,
    MANAGER_MAMBA,
    MANAGER_MICROMAMBA,
    MANAGER_PIXI,
};

struct library {
    const char *path; /* absolute and clean */
    const char *build_id;
    const char *package, *version;
    enum installer installer;
    enum library_state state; /* of the library as a whole, on this GPU */

    /* library_identify gathers the rest, for choosing advice. */
    const char *environment;      /* the prefix of the conda or pixi environment that owns it */
    const char *python;           /* the interpreter of the environment that pip or uv installed it into */
    const char *target;           /* the directory, if it was installed with --target */
    const char *source;           /* the directory or URL that it was built from */
    const char *setuptools_build; /* setuptools' build directory in `source` */
    const char *cmake_build;      /* the CMake build directory that it lies in */
    const char *pinned_in;        /* a build file that names architectures itself, and so may overrule a setting */
    const char *other_copy;       /* the directory of another installed copy of the package */
    const char *torch;            /* the version of the PyTorch that it belongs with: "2.5.1+cu118" */
    unsigned cuda;                /* the CUDA release of that PyTorch or of its conda environment, major * 10 + minor */
    bool built_locally;           /* the package was compiled at install time, not by its publisher */
    bool from_index;              /* it was compiled from a source archive that the installer can fetch again */
    bool from_file;               /* it was installed from a wheel's path or URL, so an index may not have it */
    bool editable, links_libtorch;
    bool with_torchvision, with_torchaudio; /* installed beside that PyTorch, and tied to its release */
    bool unclaimed;                         /* the package records were searched, and none lists it */
    enum manager manager;
    const char *manifest;   /* pixi's file of requirements */
    const char *uv_project; /* the directory whose uv.lock governs the environment */
    bool by_cmake;          /* its wheel was made by scikit-build, which runs CMake */

    /* These serve only for the advice, and are not saved. */
    bool pinned;            /* another installed package may need this very build of it, or of that PyTorch */
    bool downloaded;        /* it is not installed, but was downloaded for `python` */
    bool from_download;     /* `from_file`, and that is on this machine, in the form that an index serves */
    bool own_wheel;         /* it is in a wheel that the user has built for others to install */
    const char *client;     /* the conda client that last changed the environment, as it was started */
    const char *cmake_nvcc; /* the compiler that `cmake_build` is set to use */
    struct premises premises;
};

static inline const char *conda_client_name(const struct library *library)
{
    return library->manager == MANAGER_MICROMAMBA ? "micromamba"
           : library->manager == MANAGER_MAMBA    ? "mamba"
                                                  : "conda";
}

/* Whether pip or uv installed the library, or nothing shows that another package manager did. */
static inline bool installed_by_python(const struct library *library)
{
    return library->installer <= INSTALLER_UV;
}

enum code_origin {
    ORIGIN_LIBRARY = 0, /* the code is part of `library` */
    ORIGIN_FILE,        /* `library` is a cubin, PTX or fatbin file that `loader` loaded */
    ORIGIN_RUN_TIME,    /* the code was made or unpacked by this run; `library` is the one that loaded it */
    ORIGIN_COMPILER,    /* there is no code; `library` is the compiler that refused to make it for `loader` */
};

/* The compiler that refused to make the code, or that can have made run-time code. */
struct compiler {
    const char *name;  /* "NVRTC", "nvJitLink", "NVVM" or "ptxas"; NULL if none is known */
    unsigned release;  /* of CUDA, major * 10 + minor; 0 if it is not known */
    const char *asked; /* the image that it refused: "sm_121a" */
    bool used;         /* the program was seen to call it; otherwise it is only loaded */
    struct library file;
    const struct library *caller; /* if that is known, and is not the finding's library; it is not saved */
};

struct stack_frame {
    const char *library, *function;
    uint64_t offset; /* within the library, as addr2line takes it */
};

struct python_frame {
    const char *file, *function;
    int line;
};

/* The `call` of a failure that was seen only in the driver's log. The log has no error code, so `error` is then the one
 * that the verdict predicts. */
#define CALL_IN_DRIVER "a load inside the driver"

/* The `call` of an error that a runtime gives for any call. */
#define CALL_TO_RUNTIME "a call to the runtime"

struct finding {
    /* What was observed. */
    enum severity severity;
    int error;              /* 0 when no call was seen to fail, as in `kimgshim check` */
    const char *error_name; /* in the terms of the API that `call` belongs to */
    const char *call;
    unsigned runtime;       /* if the runtime refused the driver: its major release times ten */
    bool suspected;         /* the code cannot run, but nothing shows that the program needed it */
    bool module_is_typical; /* the failing module was not seen, so `module` is the library's example */
    struct library library;
    const char *soname; /* of a library that has no file on disk */
    const char *loader;
    const char *sibling; /* another build of `library`, beside it, that loads */
    struct compiler compiler;
    const char *missing_library; /* a part of the driver that this code needs, and that is not installed */
    const char *kernel;          /* mangled */
    const char *symbol;          /* mangled: the variable, when the call was not about a kernel */
    struct strings candidates;   /* when the kernel is not known: the module's kernels, mangled */
    struct module module;
    struct device device;
    struct target target;
    int python_line;
    const char *python_file, *python_function;
    struct python_frame *python_stack; /* innermost first */
    size_t python_depth;
    struct stack_frame *stack;
    size_t stack_depth;
    enum code_origin origin;
    unsigned jit_seconds; /* if not 0, this is only a note that the driver has compiled so long, and is not saved */

    /* What finding_explain works out. */
    enum cause cause;
    const char *kernel_name; /* demangled, whole */
    const char *why;
    struct strings fix;
};

static inline bool module_loads(const struct module *module, const struct target *target)
{
    return judge_module(module, target).cause == CAUSE_NONE;
}

/* The kernel's body in the image that the driver chose. */
static inline enum body finding_body(const struct finding *finding)
{
    const struct image *chosen = judge_module(&finding->module, &finding->target).image;
    return chosen ? chosen->body : BODY_UNREAD;
}

/* The target that decides the cause. Where the runtime refused the driver, that is the GPU under the newest driver. */
static inline struct target finding_target(const struct finding *finding)
{
    struct target target = finding->target;
    target.cuda = finding->runtime ? 0 : target.cuda;
    return target;
}

/* Whether a runtime refused the driver in a library that has no device code to judge it by. */
static inline bool is_runtime_alone(const struct finding *finding)
{
    return finding->runtime && !finding->module.image_count;
}

/* A loaded library with kernels that lack an image for the GPU. */
struct affected {
    const char *path;
    unsigned sm;
    size_t count;
    bool count_complete;    /* false where counting would have meant decompressing too much */
    struct strings kernels; /* mangled; the first AFFECTED_NAMES_KEPT */
    size_t modules;         /* that cannot load; their headers show this even where kernels cannot be counted */
};

enum {
    AFFECTED_NAMES_KEPT = 1000
};
