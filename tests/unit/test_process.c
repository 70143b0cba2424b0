#include "support/unit.h"

#include "base/util.h"
#include "host/components.h"
#include "host/process.h"
#include "support/scratch.h"

#include <sys/stat.h>
#include <unistd.h>

static struct machine machine_in(struct scratch *scratch)
{
    struct machine machine = {0};
    machine_describe(&scratch->arena, scratch->directory, &machine);
    return machine;
}

static void an_empty_system_has_no_known_properties(void **state)
{
    struct machine machine = machine_in(*state);
    assert_true(!machine.jetson && !machine.l4t && !machine.wsl && !machine.container && !machine.system);
}

static void a_jetson_gives_its_model_and_release(void **state)
{
    static const char model[] = "NVIDIA Jetson AGX Orin Developer Kit";
    scratch_write_bytes(*state, "proc/device-tree/model", model, sizeof model);
    scratch_write(*state, "etc/nv_tegra_release",
                  "# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic, EABI: aarch64\n# KERNEL_VARIANT: oot\n");
    scratch_write(*state, "etc/os-release", "NAME=\"Ubuntu\"\nPRETTY_NAME=\"Ubuntu 22.04.5 LTS\"\n");
    struct machine machine = machine_in(*state);
    assert_string_equal(machine.jetson, model);
    assert_string_equal(machine.l4t, "36.4.3");
    assert_string_equal(machine.system, "Ubuntu 22.04.5 LTS");
}

static void a_container_on_a_jetson_has_only_the_release(void **state)
{
    scratch_write(*state, "etc/nv_tegra_release", "# R32 (release), REVISION: 7.1, GCID: 1, BOARD: t210ref\n");
    scratch_write(*state, ".dockerenv", "");
    struct machine machine = machine_in(*state);
    assert_string_equal(machine.jetson, "Jetson");
    assert_string_equal(machine.l4t, "32.7.1");
    assert_string_equal(machine.container, "docker");
}

static void the_chip_tells_a_jetson_from_other_arm_boards(void **state)
{
    static const char other[] = "raspberrypi,5-model-b\0brcm,bcm2712", tegra[] = "nvidia,p3767-0000\0nvidia,tegra234";
    scratch_write(*state, "proc/device-tree/model", "Some Carrier Board");
    scratch_write(*state, "etc/nv_tegra_release", "# Release notes\n");
    scratch_write_bytes(*state, "proc/device-tree/compatible", other, sizeof other);
    assert_null(machine_in(*state).jetson);
    scratch_write_bytes(*state, "proc/device-tree/compatible", tegra, sizeof tegra);
    assert_string_equal(machine_in(*state).jetson, "Some Carrier Board");
    assert_null(machine_in(*state).l4t);
}

static void wsl_is_not_called_a_container(void **state)
{
    scratch_write(*state, "proc/sys/kernel/osrelease", "5.15.167.4-microsoft-standard-WSL2\n");
    scratch_write(*state, "run/systemd/container", "wsl\n");
    struct machine machine = machine_in(*state);
    assert_true(machine.wsl);
    assert_null(machine.container);
}

static void a_fifo_in_place_of_a_system_file_does_not_block(void **state)
{
    const char *path = scratch_write(*state, "etc/os-release", "");
    assert_int_equal(unlink(path), 0);
    assert_int_equal(mkfifo(path, 0666), 0);
    assert_null(machine_in(*state).system);
}

static void only_listed_variables_are_saved(void **state)
{
    struct scratch *scratch = *state;
    struct report report = {0};
    char *variables[] = {"LD_LIBRARY_PATH=/a", "LD_LIBRARY_PATH_OLD=/b",
                         "HF_TOKEN=abc",       "CUDA_API_KEY=abc",
                         "CUDA_HOME=/c",       "CUDA_\xff=1",
                         "HOME=/home/ana",     NULL};
    environment_describe(&scratch->arena, variables, &report);
    assert_int_equal(report.environment.count, 3);
    assert_string_equal(report.environment.items[0], "CUDA_API_KEY=***");
    assert_string_equal(report_variable(&report, "CUDA_HOME"), "/c");
    assert_string_equal(report_variable(&report, "LD_LIBRARY_PATH"), "/a");
    assert_null(report_variable(&report, "CUDA"));
    assert_string_equal(report.process.home, "/home/ana");
    environment_describe(&scratch->arena, NULL, &report);
    assert_int_equal(report.environment.count, 0);
}

static void the_innermost_launcher_gives_the_rank(void **state)
{
    static const struct {
        char *variables[4];
        const char *launcher;
        unsigned rank;
    } cases[] = {
        {{"SLURM_PROCID=1", "RANK=12", "WORLD_SIZE=16"}, "torchrun", 12},
        {{"SLURM_PROCID=0", "OMPI_COMM_WORLD_RANK=5"}, "mpi", 5},
        {{"PMI_RANK=0"}, "mpi", 0},
        {{"RANK=8", "SLURM_PROCID=3"}, "slurm", 3},
        {{"RANK=-1", "WORLD_SIZE=1"}, NULL, 0},
        {{"SLURM_PROCID=99999999999999999999"}, NULL, 0},
        {{"SLURM_PROCID="}, NULL, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct report report = {0};
        environment_describe(&((struct scratch *)*state)->arena, cases[i].variables, &report);
        assert_true(same_string(report.process.launcher, cases[i].launcher));
        assert_int_equal(report.process.rank.known, cases[i].launcher != NULL);
        assert_int_equal(report.process.rank.number, cases[i].rank);
    }
}

static void assert_component(struct scratch *scratch, const char *path, const char *name, const char *version)
{
    struct report report = {0};
    components_describe(&scratch->arena, &(struct strings){&path, 1}, &report);
    assert_int_equal(report.component_count, 1);
    assert_string_equal(report.components[0].name, name);
    assert_true(same_string(report.components[0].version, version));
}

static void versions_come_from_file_names(void **state)
{
    struct scratch *scratch = *state;
    const char *link = arena_printf(&scratch->arena, "%s/libcublas.so.12", scratch->directory);
    assert_int_equal(symlink(scratch_write(scratch, "libcublas.so.12.9.2.10", ""), link), 0);
    assert_component(scratch, link, "cublas", "12.9.2.10");
    assert_component(scratch, "/gone/libcublasLt.so.11", "cublaslt", "11");
    assert_component(scratch, "/gone/libcudart-80664282.so.10.2", "cudart", "10.2");
    assert_component(scratch, "/gone/libcudart.3eda8113.so.13", "cudart", "13");
    assert_component(scratch, "/gone/libnccl.so", "nccl", NULL);
    assert_false(is_component("/x/libnvrtc-builtins.so.12.9") || is_component("/x/libcudnn_ops.so.9"));
}

static void a_wheel_gives_the_version_of_the_file_that_is_there(void **state)
{
    const char *path = scratch_write(*state, "site/nvidia/cudnn/lib/libcudnn.so.9", "12345");
    scratch_write(*state, "site/nvidia_cudnn_cu11-9.1.0.70.dist-info/RECORD",
                  "nvidia/cudnn/lib/libcudnn.so.9,sha256=a,55\r\n");
    assert_component(*state, path, "cudnn", "9");
    scratch_write(*state, "site/nvidia_cudnn_cu12-9.10.2.21.dist-info/RECORD",
                  "nvidia/cudnn/lib/libcudnn.so.9.bak,sha256=b,1\r\nnvidia/cudnn/lib/libcudnn.so.9,sha256=c,5\r\n");
    assert_component(*state, path, "cudnn", "9.10.2.21");
}

static void this_process_describes_itself(void **state)
{
    struct report report = {0};
    report_describe_process(&((struct scratch *)*state)->arena, &report);
    assert_int_equal(report.process.pid, getpid());
    assert_true(ends_with(report.process.command.items[0], "test_process"));
    assert_int_equal(report.component_count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(an_empty_system_has_no_known_properties),
        scratch_test(a_jetson_gives_its_model_and_release),
        scratch_test(a_container_on_a_jetson_has_only_the_release),
        scratch_test(the_chip_tells_a_jetson_from_other_arm_boards),
        scratch_test(wsl_is_not_called_a_container),
        scratch_test(a_fifo_in_place_of_a_system_file_does_not_block),
        scratch_test(only_listed_variables_are_saved),
        scratch_test(the_innermost_launcher_gives_the_rank),
        scratch_test(versions_come_from_file_names),
        scratch_test(a_wheel_gives_the_version_of_the_file_that_is_there),
        scratch_test(this_process_describes_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
