/* Makes CUDA calls fail under threads, forks and resource limits, and prints what CUDA returned. IMAGE holds the
 * kernel `plain`, and LIBRARY is built from kernel_library.cu.
 * usage: stress SCENARIO COUNT IMAGE LIBRARY */
#include <cuda.h>
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static long count;
static const char *image_path, *library_path;
static char image[1 << 16];
static CUcontext context;
static atomic_long results[1000];

static void note(int result)
{
    results[result]++;
}

static void start_cuda(void)
{
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
        exit(2);
}

static void load_and_unload(void)
{
    CUlibrary library;
    CUkernel kernel;
    CUmodule module;
    const char *text;
    cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0);
    note(cuLibraryGetKernel(&kernel, library, "plain"));
    cuLibraryUnload(library);
    CUresult result = cuModuleLoad(&module, image_path);
    note(result);
    cuGetErrorString(result, &text);
    if (result == CUDA_SUCCESS)
        cuModuleUnload(module);
}

static void launch_from_library(long times)
{
    void *library = dlopen(library_path, RTLD_NOW);
    int (*launch)(void) = dlsym(library, "launch"), result = 0;
    for (long i = 0; i < times; i++)
        note(result = launch());
    if (!*((const char *(*)(int))dlsym(library, "text"))(result))
        exit(2);
    dlclose(library);
}

static void *fail_both_ways(void *barrier)
{
    cuCtxSetCurrent(context);
    if (barrier)
        pthread_barrier_wait(barrier);
    launch_from_library(1);
    load_and_unload();
    return NULL;
}

static void cycles(void)
{
    start_cuda();
    for (long i = 0; i < count; i++)
        fail_both_ways(NULL);
}

static void launches(void)
{
    launch_from_library(count);
}

static void threads(void)
{
    pthread_t started[64];
    pthread_barrier_t barrier;
    start_cuda();
    dlopen(library_path, RTLD_NOW); /* keeps it loaded, so that the threads do not race to unload it */
    pthread_barrier_init(&barrier, NULL, count);
    for (long i = 0; i < count; i++)
        pthread_create(&started[i], NULL, fail_both_ways, &barrier);
    for (long i = 0; i < count; i++)
        pthread_join(started[i], NULL);
}

static void small_stack(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    start_cuda();
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, count);
    pthread_create(&thread, &attributes, fail_both_ways, NULL);
    pthread_join(thread, NULL);
}

static atomic_bool stop;

static void *keep_failing(void *unused)
{
    CUmodule module;
    cuCtxSetCurrent(context);
    while (!stop)
        cuModuleLoad(&module, image_path);
    return unused;
}

static void wait_for(pid_t child)
{
    int status;
    waitpid(child, &status, 0);
    note(status != 0);
}

/* Each child needs the shim's lock and the loader's, and is killed by the alarm if either is never released. */
static void forks(void)
{
    pthread_t thread;
    start_cuda();
    pthread_create(&thread, NULL, keep_failing, NULL);
    for (long i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(20);
            _exit(!dlsym(RTLD_DEFAULT, "cuModuleLoad") || dlclose(dlopen("libresolv.so.2", RTLD_NOW)));
        }
        wait_for(child);
    }
    stop = true;
    pthread_join(thread, NULL);
}

static void workers(void)
{
    dlopen(library_path, RTLD_NOW);
    for (long i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0) {
            launch_from_library(1);
            exit(0);
        }
        wait_for(child);
    }
}

static void no_descriptors(void)
{
    start_cuda();
    void *library = dlopen(library_path, RTLD_NOW);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256});
    int last = 0;
    for (int fd; (fd = dup(0)) >= 0;)
        last = fd;
    for (long i = 0; i < count; i++)
        close(last--);
    note(((int (*)(void))dlsym(library, "launch"))());
    close_range(128, 256, 0);
}

static void no_room_on_disk(void)
{
    start_cuda();
    launch_from_library(0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){count, count});
    load_and_unload();
}

static void sudden_exit(void)
{
    start_cuda();
    load_and_unload();
    _exit(count);
}

static int open_descriptors(void)
{
    int found = 0;
    DIR *directory = opendir("/proc/self/fd");
    while (directory && readdir(directory))
        found++;
    return directory && closedir(directory) == 0 ? found : -1;
}

int main(int argc, char **argv)
{
#define SCENARIO(name) \
    {                  \
#name, name    \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(cycles),         SCENARIO(launches),        SCENARIO(threads),
                     SCENARIO(small_stack),    SCENARIO(forks),           SCENARIO(workers),
                     SCENARIO(no_descriptors), SCENARIO(no_room_on_disk), SCENARIO(sudden_exit)};
    if (argc != 5)
        return 2;
    count = strtol(argv[2], NULL, 10);
    image_path = argv[3];
    library_path = argv[4];
    int fd = open(image_path, O_RDONLY);
    if (read(fd, image, sizeof image) <= 0 || close(fd) != 0)
        return 2;
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0)
            scenarios[i].run();
    for (int result = 0; result < 1000; result++)
        if (results[result])
            printf("%ld returned %d\n", results[result], result);
    printf("%d descriptors open\n", open_descriptors());
    return 0;
}
