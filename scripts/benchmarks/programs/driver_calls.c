/* Prints the least CPU time, in microseconds, that a call took in any of several rounds.
 * usage: driver_calls load|lookup IMAGE */
#include <cuda.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 20,
    CALLS = 200,
};

static char image[1 << 20];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

/* Negative if a call gave the wrong result. */
static double time_round(CUmodule looked_in)
{
    CUmodule loaded[CALLS];
    CUfunction absent;
    double start = now();
    for (int i = 0; i < CALLS; i++)
        if (looked_in ? cuModuleGetFunction(&absent, looked_in, "optional") != CUDA_ERROR_NOT_FOUND
                      : cuModuleLoadData(&loaded[i], image) != CUDA_SUCCESS)
            return -1;
    double taken = now() - start;
    for (int i = 0; !looked_in && i < CALLS; i++)
        cuModuleUnload(loaded[i]);
    return taken / CALLS;
}

int main(int argc, char **argv)
{
    CUcontext context;
    CUmodule module;
    FILE *file = argc == 3 ? fopen(argv[2], "rb") : NULL;
    if (!file || !fread(image, 1, sizeof image, file) || fclose(file) || cuInit(0) ||
        cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) || cuModuleLoadData(&module, image))
        return 2;
    CUmodule looked_in = strcmp(argv[1], "lookup") == 0 ? module : NULL;
    double least = time_round(looked_in);
    /* This call marks the end of start-up in a trace. */
    syscall(SYS_getppid);
    for (int round = 0; round < ROUNDS; round++) {
        double taken = time_round(looked_in);
        least = taken < least ? taken : least;
    }
    printf("%f\n", least);
    return least < 0;
}
