/* nvidia-smi for the simulated GPU: the forms that programs use to learn which GPU and driver they have. */
#include "simgpu/smi/query.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USAGE "nvidia-smi [-i ID,...] [-L | --version | --query-gpu=FIELD,... [--format=csv[,noheader][,nounits]]]"

enum {
    MOST_FIELDS = 256
};

struct request {
    char *ids;
    const char *fields[MOST_FIELDS];
    size_t field_count;
    bool list, version, no_header, no_units;
};

struct selection {
    const struct nvml_device *devices[MAX_GPUS];
    unsigned count;
};

/* NVIDIA's nvidia-smi exits with NVML's status too. */
__attribute__((format(printf, 2, 3))) static _Noreturn void quit(enum nvml_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("nvidia-smi (simulated): ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
    exit(status);
}

static void read_fields(char *list, struct request *request)
{
    struct field field;
    for (const char *name = strtok(list, ", "); name; name = strtok(NULL, ", ")) {
        if (!field_find(name, &field))
            quit(NVML_INVALID_ARGUMENT, "--query-gpu has no field \"%s\"", name);
        if (request->field_count == MOST_FIELDS)
            quit(NVML_INVALID_ARGUMENT, "--query-gpu takes at most %d fields", MOST_FIELDS);
        request->fields[request->field_count++] = name;
    }
    if (request->field_count == 0)
        quit(NVML_INVALID_ARGUMENT, "--query-gpu needs a field, such as name");
}

static void read_format(char *list, struct request *request)
{
    for (const char *word = strtok(list, ", "); word; word = strtok(NULL, ", ")) {
        if (!strcmp(word, "noheader"))
            request->no_header = true;
        else if (!strcmp(word, "nounits"))
            request->no_units = true;
        else if (strcmp(word, "csv") != 0)
            quit(NVML_INVALID_ARGUMENT, "--format takes csv, noheader and nounits, not \"%s\"", word);
    }
}

static void read_options(int argc, char **argv, struct request *request)
{
    enum {
        QUERY_GPU = 256,
        FORMAT,
        VERSION
    };
    static const struct option known[] = {
        {"query-gpu", required_argument, NULL, QUERY_GPU},
        {"query", no_argument, NULL, '?'}, /* it would be taken for the start of --query-gpu */
        {"format", required_argument, NULL, FORMAT},
        {"id", required_argument, NULL, 'i'},
        {"list-gpus", no_argument, NULL, 'L'},
        {"version", no_argument, NULL, VERSION},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    int option;
    while ((option = getopt_long(argc, argv, ":i:Lh", known, NULL)) != -1 && option != '?' && option != ':') {
        if (option == QUERY_GPU)
            read_fields(optarg, request);
        else if (option == FORMAT)
            read_format(optarg, request);
        else if (option == 'i')
            request->ids = optarg;
        else if (option == 'h')
            exit(puts("Usage: " USAGE) < 0);
        request->list |= option == 'L';
        request->version |= option == VERSION;
    }
    if (option != -1 || optind < argc)
        quit(NVML_NOT_SUPPORTED, "that is not supported; it has only: " USAGE);
}

static const struct nvml_device *device_named(const char *id)
{
    const struct nvml_device *device;
    char *rest;
    unsigned long index = strtoul(id, &rest, 10);
    if ((!*rest && index < MAX_GPUS && nvmlDeviceGetHandleByIndex(index, &device) == NVML_SUCCESS) ||
        nvmlDeviceGetHandleByUUID(id, &device) == NVML_SUCCESS ||
        nvmlDeviceGetHandleByPciBusId(id, &device) == NVML_SUCCESS)
        return device;
    quit(NVML_NOT_FOUND, "no GPU has the index, UUID or bus id \"%s\"", id);
}

static struct selection select_devices(char *ids)
{
    struct selection chosen = {0};
    for (const char *id = ids ? strtok(ids, ", ") : NULL; id && chosen.count < MAX_GPUS; id = strtok(NULL, ", "))
        chosen.devices[chosen.count++] = device_named(id);
    while (!ids && nvmlDeviceGetHandleByIndex(chosen.count, &chosen.devices[chosen.count]) == NVML_SUCCESS)
        chosen.count++;
    if (chosen.count == 0)
        quit(NVML_NOT_FOUND, "there is no GPU");
    return chosen;
}

static void print_header(const struct request *request)
{
    for (size_t i = 0; i < request->field_count; i++) {
        struct field field;
        field_find(request->fields[i], &field);
        printf("%s%s", i ? ", " : "", field.name);
        if (field.unit)
            printf(" [%s]", field.unit);
    }
    putchar('\n');
}

static void print_row(const struct request *request, const struct nvml_device *device)
{
    char value[NVML_TEXT_SIZE];
    for (size_t i = 0; i < request->field_count; i++)
        printf("%s%s", i ? ", " : "", field_value(request->fields[i], device, !request->no_units, value));
    putchar('\n');
}

static void print_listed(const struct nvml_device *device)
{
    char index[NVML_TEXT_SIZE], name[NVML_TEXT_SIZE], uuid[NVML_TEXT_SIZE];
    printf("GPU %s: %s (UUID: %s)\n", field_value("index", device, true, index),
           field_value("name", device, true, name), field_value("uuid", device, true, uuid));
}

/* Installers search the output for these labels, in this spelling. */
static void print_versions(const struct nvml_device *device, bool one_line)
{
    char driver[NVML_TEXT_SIZE], cuda[NVML_TEXT_SIZE] = "N/A";
    int version;
    field_value("driver_version", device, true, driver);
    if (nvmlSystemGetCudaDriverVersion(&version) == NVML_SUCCESS)
        snprintf(cuda, sizeof cuda, "%d.%d", version / 1000, version % 1000 / 10);
    if (one_line)
        printf("| NVIDIA-SMI %s    Driver Version: %s    CUDA Version: %s |\nSimulated by kimgshim:\n", driver, driver,
               cuda);
    else
        printf("NVIDIA-SMI version  : %s\nDRIVER version      : %s\nCUDA Version        : %s\n", driver, driver, cuda);
}

int main(int argc, char **argv)
{
    struct request request = {0};
    read_options(argc, argv, &request);
    if (nvmlInit() != NVML_SUCCESS)
        quit(NVML_DRIVER_NOT_LOADED, "libsimgpu.so is not in LD_PRELOAD; 'kimgshim simulate' puts it there");
    struct selection chosen = select_devices(request.ids);
    if (request.field_count == 0 && !request.list)
        print_versions(chosen.devices[0], !request.version);
    else if (request.field_count > 0 && !request.no_header)
        print_header(&request);
    for (unsigned i = 0; i < chosen.count; i++) {
        if (request.field_count > 0)
            print_row(&request, chosen.devices[i]);
        else if (!request.version)
            print_listed(chosen.devices[i]);
    }
    return fflush(stdout) != 0;
}
