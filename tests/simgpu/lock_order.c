/* Healthy programs whose own locks and fork handlers meet simgpu's lock. Each case exits 0, or hangs or fails.
 * usage: lock_order CASE */
#include <cuda.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FORKS = 100,
    SECONDS_UNTIL_HUNG = 30
};

#define CHECK(condition) ((condition) ? (void)0 : (dprintf(2, "line %d: %s\n", __LINE__, #condition), _exit(1)))

static pthread_mutex_t cache = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool stop;
static int device = -1;
static int probe_at_thread_start, probes;

static void lock_cache(void)
{
    pthread_mutex_lock(&cache);
}

static void unlock_cache(void)
{
    pthread_mutex_unlock(&cache);
}

static void open_and_close_a_device(void)
{
    int fd = open("/dev/nvidiactl", O_RDWR);
    CHECK(fd >= 0 && close(fd) == 0);
}

static void start_cuda(void)
{
    CUcontext context;
    CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context));
}

static void copy_there_and_back(void)
{
    CUdeviceptr memory;
    int sent = 209, received = 0;
    CHECK(!cuMemAlloc(&memory, 4 << 20) && !cuMemcpyHtoD(memory, &sent, sizeof sent));
    CHECK(!cuMemcpyDtoH(&received, memory, sizeof received) && !cuMemFree(memory) && received == sent);
}

static void *use_cuda_under_the_mutex(void *unused)
{
    start_cuda();
    while (!stop) {
        lock_cache();
        copy_there_and_back();
        unlock_cache();
        usleep(200);
    }
    return unused;
}

static void *keep_simgpu_busy(void *unused)
{
    while (!stop)
        open_and_close_a_device();
    return unused;
}

/* Forks `count` times while `work` runs in another thread. Each child runs `in_child`. */
static void fork_beside(void *(*work)(void *), void (*in_child)(void), int count)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    for (int i = 0, status; i < count; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(SECONDS_UNTIL_HUNG);
            in_child();
            _exit(0);
        }
        CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    }
    stop = 1;
    pthread_join(thread, NULL);
}

/* Closes a device, and maps an ordinary file under the same descriptor number. */
static void reuse_the_descriptor(void)
{
    alarm(SECONDS_UNTIL_HUNG);
    CHECK(close(device) == 0 && open("/proc/self/exe", O_RDONLY) == device);
    const char *bytes = mmap(NULL, 4, PROT_READ, MAP_PRIVATE, device, 0);
    CHECK(bytes != MAP_FAILED && memcmp(bytes, "\177ELF", 4) == 0);
    open_and_close_a_device();
}

static void start_cuda_and_copy(void)
{
    start_cuda();
    copy_there_and_back();
}

/* Runs before every constructor, so these handlers are older than simgpu's. */
static void register_first(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "mutex") == 0)
        pthread_atfork(lock_cache, unlock_cache, unlock_cache);
    if (argc == 2 && strcmp(argv[1], "child-handler") == 0)
        pthread_atfork(NULL, NULL, reuse_the_descriptor);
}
__attribute__((used, section(".preinit_array"))) static void (*const early)(int, char **) = register_first;

/* In glibc 2.34, pthread_create waits for constructors in other threads, and those may use a device.
 * This wrapper uses a device itself, so it hangs if its caller holds simgpu's lock. */
int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *), void *arg)
{
    Dl_info caller;
    if (probe_at_thread_start && dladdr(__builtin_return_address(0), &caller) &&
        strstr(caller.dli_fname, "simgpu.so")) {
        open_and_close_a_device();
        probes++;
    }
    return ((__typeof__(pthread_create) *)dlsym(RTLD_NEXT, "pthread_create"))(newthread, attr, start_routine, arg);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    alarm(SECONDS_UNTIL_HUNG);
    if (strcmp(argv[1], "mutex") == 0) {
        start_cuda();
        fork_beside(use_cuda_under_the_mutex, open_and_close_a_device, FORKS);
        copy_there_and_back();
    } else if (strcmp(argv[1], "child-handler") == 0) {
        device = open("/dev/nvidiactl", O_RDWR);
        fork_beside(keep_simgpu_busy, open_and_close_a_device, FORKS);
    } else if (strcmp(argv[1], "cuda-in-child") == 0) {
        open_and_close_a_device();
        fork_beside(keep_simgpu_busy, start_cuda_and_copy, 5);
    } else {
        CHECK(strcmp(argv[1], "thread-start") == 0);
        probe_at_thread_start = 1;
        start_cuda_and_copy();
        CHECK(probes == 1);
    }
    return 0;
}
