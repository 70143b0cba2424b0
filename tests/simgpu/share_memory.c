/* One process exports GPU memory and ends. Another then imports it from a socket, as NCCL's ranks do, and prints it. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (dprintf(2, "line %d: %s\n", __LINE__, #condition), _exit(1)))

enum {
    SIZE = 2 << 20
};

static void start_cuda(void)
{
    CUcontext context;
    CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context));
}

static CUdeviceptr map(CUmemGenericAllocationHandle memory)
{
    CUdeviceptr address;
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CHECK(!cuMemAddressReserve(&address, SIZE, 0, 0, 0) && !cuMemMap(address, SIZE, 0, memory, 0));
    CHECK(!cuMemSetAccess(address, SIZE, &access, 1));
    return address;
}

/* Sends *fd, or receives into it if it is -1. */
static void pass_descriptor(int socket, int *fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    char byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *header = (struct cmsghdr *)control;
    *header = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), fd, sizeof *fd);
    CHECK((*fd < 0 ? recvmsg(socket, &message, 0) : sendmsg(socket, &message, 0)) == 1);
    memcpy(fd, CMSG_DATA(header), sizeof *fd);
}

int main(void)
{
    char text[] = "from the exporter";
    int sockets[2], fd = -1, status;
    CUmemGenericAllocationHandle memory;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    if (fork() == 0) {
        CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                    .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                    .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
        start_cuda();
        CHECK(!cuMemCreate(&memory, SIZE, &kind, 0));
        CUdeviceptr address = map(memory);
        CHECK(!cuMemExportToShareableHandle(&fd, memory, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
        CHECK(!cuMemcpyHtoD(address + SIZE - sizeof text, text, sizeof text) && !cuCtxSynchronize());
        pass_descriptor(sockets[0], &fd);
        CHECK(!cuMemUnmap(address, SIZE) && !cuMemRelease(memory));
        return 0;
    }
    CHECK(wait(&status) > 0 && status == 0);
    pass_descriptor(sockets[1], &fd);
    start_cuda();
    CHECK(!cuMemImportFromShareableHandle(&memory, (void *)(long)fd, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
    close(fd);
    memset(text, 0, sizeof text);
    CHECK(!cuMemcpyDtoH(text, map(memory) + SIZE - sizeof text, sizeof text));
    puts(text);
    return 0;
}
