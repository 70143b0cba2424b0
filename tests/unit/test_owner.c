#include "support/unit.h"

#include "base/files.h"
#include "base/util.h"
#include "package/environment.h"
#include "package/identify.h"
#include "package/metadata.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SITE "env/lib/python3.12/site-packages/"

static struct arena arena;
static const char *root;

static const char *at(const char *relative)
{
    return path_in(&arena, root, relative);
}

static void put(const char *relative, const char *contents)
{
    char *path = arena_strdup(&arena, at(relative));
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(contents, file);
    fclose(file);
}

static struct library identified(const char *relative)
{
    struct library library = {.path = at(relative)};
    library_identify(&arena, &library);
    return library;
}

static int make_root(void **state)
{
    (void)state;
    char directory[] = "/tmp/kimgshim-owner-XXXXXX";
    root = arena_strdup(&arena, mkdtemp(directory));
    return !root || unsetenv("PYTHONPATH") || unsetenv("VIRTUAL_ENV") || unsetenv("CONDA_PREFIX") ||
           setenv("HOME", root, 1);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int remove_root(void **state)
{
    (void)state;
    int failed = nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    arena_free(&arena);
    return failed;
}

/* The expected values are those of Python's site.py. */
static void a_venvs_settings_are_read_as_python_reads_them(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"home = /usr/bin\ninclude-system-site-packages = false\n", NULL},
        {"home = /usr/bin\n", "/usr/bin"},
        {"home=/a=b c \r\n Include-System-Site-Packages\t=\tTrue\r\n", "/a=b c"},
        {"home = /usr/bin\ninclude-system-site-packages = true\ninclude-system-site-packages = no", NULL},
        {"home\n=\n", NULL},
    };
    assert_false(venv_read(&disk_tree, &arena, at("env")).exists);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put("env/pyvenv.cfg", cases[i][0]);
        struct venv venv = venv_read(&disk_tree, &arena, at("env"));
        assert_true(venv.exists && !venv.made_by_uv && same_string(venv.shared_home, cases[i][1]));
    }
    put("env/pyvenv.cfg", "uv = 0.9.0\n");
    assert_true(venv_read(&disk_tree, &arena, at("env")).made_by_uv);
}

static void a_wheel_is_found_by_its_record(void **state)
{
    (void)state;
    put(SITE "ops/a,b.so", "code");
    put(SITE "ops-9.0.dist-info/RECORD", "other/ops/a,b.so,,\n");
    put(SITE "unrelated-1.2+cu128.dist-info/RECORD", "x.py,,\r\n\"ops/a,b.so\",sha256=x,4\r\n");
    put(SITE "unrelated-1.2+cu128.dist-info/INSTALLER", "uv");
    put("env/bin/python3.12", "");
    put(".local/lib/python3.12/site-packages/unrelated-1.0.dist-info/RECORD", "");
    struct library library = identified(SITE "ops/a,b.so");
    assert_string_equal(library.package, "unrelated");
    assert_string_equal(library.version, "1.2+cu128");
    assert_int_equal(library.installer, INSTALLER_UV);
    assert_string_equal(library.python, at("env/bin/python3.12"));
    assert_string_equal(library.other_copy, at(".local/lib/python3.12/site-packages"));
    assert_false(library.built_locally || library.unclaimed || library.target);
}

static void of_two_wheels_with_one_file_the_size_decides(void **state)
{
    (void)state;
    put(SITE "nvidia/libcudnn.so.9", "code");
    put(SITE "nvidia_cudnn_cu11-9.1.dist-info/RECORD", "nvidia/libcudnn.so.9,sha256=x,40\n");
    put(SITE "nvidia_cudnn_cu12-9.8.dist-info/RECORD", "nvidia/libcudnn.so.9,sha256=y,4");
    put(SITE "torch/version.py", "__all__ = ['cuda']\n__version__ = '2.7.1+cu126'\ncuda: Optional[str] = '12.6'\n");
    struct library library = identified(SITE "nvidia/libcudnn.so.9");
    assert_string_equal(library.package, "nvidia_cudnn_cu12");
    assert_string_equal(library.torch, "2.7.1+cu126");
    assert_int_equal(library.cuda, 126);
}

static void a_local_install_knows_its_source(void **state)
{
    (void)state;
    put("deps/ops.so", "");
    put("deps/ops-1.0.dist-info/RECORD", "ops.so,,\n");
    put("deps/ops-1.0.dist-info/INSTALLER", "pip\n");
    put("deps/ops-1.0.dist-info/direct_url.json", arena_printf(&arena, "{\"url\": \"file://%s/my%%20ops\"}", root));
    put("my ops/setup.py", "nvcc = ['-gencode=arch=compute_75,code=sm_75']");
    put("my ops/build/notes.txt", "");
    struct library library = identified("deps/ops.so");
    assert_string_equal(library.target, at("deps"));
    assert_string_equal(library.source, at("my ops"));
    assert_string_equal(library.pinned_in, at("my ops/setup.py"));
    assert_true(library.built_locally);
    assert_null(library.setuptools_build);
    put("my ops/build/temp.linux-x86_64-cpython-312/ops.o", "");
    assert_string_equal(identified("deps/ops.so").setuptools_build, at("my ops/build"));
}

static void editable_installs_and_eggs_have_owners(void **state)
{
    (void)state;
    put("src/ops/_C.so", "");
    put("src2/_C.so", "");
    put(SITE "ops-0.1.dist-info/direct_url.json",
        arena_printf(&arena, "{\"url\": \"file://%s/src\", \"dir_info\": {\"editable\": true}}", root));
    setenv("VIRTUAL_ENV", at("env"), 1);
    struct library library = identified("src/ops/_C.so");
    assert_string_equal(library.package, "ops");
    assert_true(library.editable);
    assert_true(identified("src2/_C.so").unclaimed);

    put(SITE "knn-0.2-py3.12-linux-x86_64.egg/knn.so", "");
    library = identified(SITE "knn-0.2-py3.12-linux-x86_64.egg/knn.so");
    assert_string_equal(library.package, "knn");
    assert_string_equal(library.version, "0.2");
}

static void conda_owns_what_it_installed_even_in_site_packages(void **state)
{
    (void)state;
    put(SITE "cupy/thrust.so", "");
    put(SITE "cupy-14.0.dist-info/RECORD", "cupy/thrust.so,,\n");
    put(SITE "cupy-14.0.dist-info/INSTALLER", "conda");
    put("env/conda-meta/cuda-version-12.9-h4f_3.json", "{\"files\": []}");
    put("env/conda-meta/py-gpu-arrays-14.0.1-py312_0.json",
        "{\"files\": [\"lib/python3.12/site-packages/cupy/thrust.so\"]}");
    assert_int_equal(symlink(at(SITE "cupy/thrust.so"), at("link.so")), 0);
    struct library library = identified("link.so");
    assert_string_equal(library.package, "py-gpu-arrays");
    assert_string_equal(library.version, "14.0.1");
    assert_string_equal(library.environment, at("env"));
    assert_int_equal(library.installer, INSTALLER_CONDA);
    assert_int_equal(library.cuda, 129);
}

static void dpkg_is_read_with_its_architectures_and_old_directories(void **state)
{
    (void)state;
    put("var/lib/dpkg/info/libsolver-dev.list", "/lib/libsolver.so.2.a\n");
    put("var/lib/dpkg/info/libsolver2.1:amd64.list", "/lib\n/lib/libsolver.so.2\n");
    put("var/lib/dpkg/status",
        "Package: libsolver2.10\nVersion: 1\n\nPackage: libsolver2.1\nStatus: ok\nVersion: 1:2.1-3\n\n");
    put("usr/lib/libsolver.so", "");
    put("usr/lib/libsolver.so.2", "");
    assert_true(identified("usr/lib/libsolver.so").unclaimed);
    struct library library = identified("usr/lib/libsolver.so.2");
    assert_string_equal(library.package, "libsolver2.1");
    assert_string_equal(library.version, "1:2.1-3");
}

static void a_fifo_among_the_records_does_not_block(void **state)
{
    (void)state;
    put(SITE "ops.so", "");
    put(SITE "ops-1.0.dist-info/INSTALLER", "pip");
    assert_int_equal(mkfifo(at(SITE "ops-1.0.dist-info/RECORD"), 0600), 0);
    assert_true(identified(SITE "ops.so").unclaimed);
    assert_false(identified("absent.so").unclaimed);
}

static bool add_entry(void *text, const char *entry, uint64_t size)
{
    text_addf(text, "<%.20s %d>", entry, (int)size);
    return true;
}

static const char *entries_of(enum list_format format, const char *bytes)
{
    struct source list = source_of_bytes(bytes, strlen(bytes));
    struct text text = {0};
    assert_true(list_read(&list, format, add_entry, &text));
    return text_to_arena(&arena, &text);
}

static void a_line_is_found_across_every_boundary_of_reading(void **state)
{
    (void)state;
    static const char line[] = "\nops.so,sha256=x,1234";
    static char bytes[66000];
    for (size_t offset = 65480; offset < 65560; offset++) {
        memset(bytes, 'x', sizeof bytes);
        memcpy(bytes + offset, line, sizeof line);
        assert_string_equal(entries_of(LIST_CSV, bytes),
                            offset < 65536 ? "<xxxxxxxxxxxxxxxxxxxx 0><ops.so 1234>" : "<ops.so 1234>");
    }
    assert_string_equal(entries_of(LIST_CSV, "\"a\"\",b\",h,7\r\n\r\n\"cut"), "<a\",b 7><cut 0>");
    assert_string_equal(entries_of(LIST_CONDA, "{\"name\": \"files\", \"depends\": [\"a\"],\n"
                                               "\"files\": [\"b]\", \"c\\\"\\u00e9\\\\\"], \"link\": \"d\"}"),
                        "<b] 0><c\"\u00e9\\ 0>");
}

/* Each list is longer than the buffer, and the file is on every side of the buffer's end in turn. */
static void one_file_is_found_anywhere_in_a_long_list(void **state)
{
    (void)state;
    put("env/lib/libk.so", "");
    put(SITE "libk.so", "");
    for (size_t padding = 65480; padding < 65560; padding++) {
        struct text record = {0}, json = {0};
        for (size_t i = 0; i < padding / 8; i++) {
            text_add(&record, "a/b.h,,\n");
            text_add(&json, " \"a/b\",\n");
        }
        int rest = (int)(padding % 8);
        put(SITE "k-1.dist-info/RECORD", arena_printf(&arena, "%s%*s\nlibk.so,,\n", record.data, rest, ""));
        put("env/conda-meta/c-2-0.json",
            arena_printf(&arena, "{\"files\": [\n%s%*s\"lib/libk.so\"\n]}", json.data, rest, ""));
        put("env/conda-meta/b-2-0.json", "{\"files\": [\n\"a\",\n\"b\"\n],\n\"other\": [\n\"lib/libk.so\"]}");
        assert_string_equal(identified(SITE "libk.so").package, "k");
        assert_string_equal(identified("env/lib/libk.so").package, "c");
        text_free(&record);
        text_free(&json);
    }
}

static struct library in_conda_with_history(const char *history)
{
    put("env/lib/libk.so", "");
    put("env/conda-meta/k-1.0-0.json", "{\"files\": [\"lib/libk.so\"]}");
    put("env/conda-meta/history", history);
    return identified("env/lib/libk.so");
}

static void the_last_command_in_the_history_names_the_manager(void **state)
{
    (void)state;
    assert_int_equal(in_conda_with_history("# cmd: conda create\n# cmd: /bin/micromamba install\n+k\n").manager,
                     MANAGER_MICROMAMBA);
    assert_int_equal(in_conda_with_history("# cmd: mamba install\n").manager, MANAGER_MAMBA);
    assert_int_equal(in_conda_with_history("# cmd: mamba x\n# cmd: /mamba/bin/conda install a/mamba\n").manager,
                     MANAGER_NONE);
    put("env/conda-meta/pixi", "{\"manifest_path\": \"/ws/pixi.toml\"}");
    assert_string_equal(in_conda_with_history("").manifest, "/ws/pixi.toml");
}

static void a_link_into_a_store_belongs_to_the_store(void **state)
{
    (void)state;
#define STORE "nix/store/0123456789abcdfghijklmnpqrsvwxyz-python3.12-ops-1.0/lib/python3.12/site-packages/"
    put(STORE "ops.so", "");
    put(STORE "ops-1.0.dist-info/RECORD", "ops.so,,\n");
    put(SITE "ops-1.0.dist-info/INSTALLER", "pip");
    assert_int_equal(symlink(at(STORE "ops.so"), at(SITE "ops.so")), 0);
    assert_int_equal(symlink(at(STORE "ops-1.0.dist-info/RECORD"), at(SITE "ops-1.0.dist-info/RECORD")), 0);
    struct library library = identified(SITE "ops.so");
    assert_string_equal(library.package, "ops");
    assert_int_equal(library.installer, INSTALLER_NIX);
}

static const char *source_in(const char *json)
{
    struct direct_url url;
    assert_true(direct_url_read(&arena, json, strlen(json), &url));
    return url.source;
}

static void a_direct_url_gives_what_pip_would_take(void **state)
{
    (void)state;
    assert_string_equal(source_in("{\"url\": \"ssh://git@example.com/ops\", \"subdirectory\": \"csrc\","
                                  " \"vcs_info\": {\"vcs\": \"git\", \"commit_id\": \"ab12\"}}"),
                        "git+ssh://git@example.com/ops@ab12#subdirectory=csrc");
    assert_null(source_in("{\"url\": \"https://example.com/ops-1.0-py3-none-any.whl\"}"));
    assert_null(source_in("{\"url\": \"https://token@example.com/ops.tar.gz\"}"));
    assert_false(direct_url_read(&arena, "[1", 2, &(struct direct_url){0}));
}

#define IN_A_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_DIRECTORY(a_venvs_settings_are_read_as_python_reads_them),
        IN_A_DIRECTORY(a_wheel_is_found_by_its_record),
        IN_A_DIRECTORY(of_two_wheels_with_one_file_the_size_decides),
        IN_A_DIRECTORY(a_local_install_knows_its_source),
        IN_A_DIRECTORY(editable_installs_and_eggs_have_owners),
        IN_A_DIRECTORY(conda_owns_what_it_installed_even_in_site_packages),
        IN_A_DIRECTORY(dpkg_is_read_with_its_architectures_and_old_directories),
        IN_A_DIRECTORY(a_fifo_among_the_records_does_not_block),
        IN_A_DIRECTORY(a_line_is_found_across_every_boundary_of_reading),
        IN_A_DIRECTORY(one_file_is_found_anywhere_in_a_long_list),
        IN_A_DIRECTORY(the_last_command_in_the_history_names_the_manager),
        IN_A_DIRECTORY(a_link_into_a_store_belongs_to_the_store),
        IN_A_DIRECTORY(a_direct_url_gives_what_pip_would_take),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
