/* A report is written to a draft file and then moved, so that it appears whole and never replaces another process's. */
#include "findings/save.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/util.h"
#include "output/json.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    MOST_SAME_NAMES = 100000, /* a container that restarts for weeks has the same host name and pid each time */
    HOST_SIZE = 65,
    NAME_SIZE = 128,
};

struct destination {
    int directory;
    char host[HOST_SIZE];
    int pid;
    char draft[NAME_SIZE];
};

static int open_directory(const char *path)
{
    int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0 && errno == ENOENT && make_directories(path, 0777))
        directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return directory;
}

/* A host name may hold any bytes, even a slash, so unsafe ones are replaced. */
static void set_host(struct destination *to, const char *host)
{
    snprintf(to->host, sizeof to->host, "%s", host && *host ? host : "unknown");
    for (char *letter = to->host; *letter; letter++)
        if (!is_in(*letter, LOWER UPPER DIGITS "_-."))
            *letter = '_';
}

static const char *name_numbered(const struct destination *to, unsigned number, char name[NAME_SIZE])
{
    if (number == 1)
        snprintf(name, NAME_SIZE, "kimgshim-%s-%d.json", to->host, to->pid);
    else
        snprintf(name, NAME_SIZE, "kimgshim-%s-%d-%u.json", to->host, to->pid, number);
    return name;
}

static int create_exclusively(const struct destination *to, const char *name)
{
    return openat(to->directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static int write_draft(struct destination *to, const struct text *text)
{
    int fd = -1;
    for (unsigned number = 1; fd < 0; number++) {
        snprintf(to->draft, sizeof to->draft, ".kimgshim-%s-%d-%u.draft", to->host, to->pid, number);
        fd = create_exclusively(to, to->draft);
        if (fd < 0 && (errno != EEXIST || number == MOST_SAME_NAMES))
            return errno;
    }
    int error = descriptor_write_all(fd, text->data, text->length);
    /* NFS reports a full disk only when the file is closed. */
    if (close(fd) != 0 && errno != EINTR && !error)
        error = errno;
    if (error)
        unlinkat(to->directory, to->draft, 0);
    return error;
}

/* Returns the identity of the report file with this number; all zeros if there is no such file. */
static struct report_file identify(const struct destination *to, unsigned number)
{
    char name[NAME_SIZE];
    struct stat status;
    if (fstatat(to->directory, name_numbered(to, number, name), &status, AT_SYMLINK_NOFOLLOW) != 0)
        return (struct report_file){0};
    return (struct report_file){number, status.st_ino, (uint64_t)nanoseconds_of(status.st_mtim)};
}

static int rename_draft(const struct destination *to, const char *name)
{
    return renameat(to->directory, to->draft, to->directory, name) == 0 ? 0 : errno;
}

/* Moves the draft to `name`, unless that is taken. */
static int claim(const struct destination *to, const char *name)
{
    if (linkat(to->directory, to->draft, to->directory, name, 0) == 0) {
        unlinkat(to->directory, to->draft, 0);
        return 0;
    }
    if (errno == EEXIST)
        return EEXIST;
    /* FAT and mounted buckets have no hard links. There, an empty file reserves the name, and the draft then replaces
     * it. */
    int placeholder = create_exclusively(to, name);
    if (placeholder < 0)
        return errno;
    close(placeholder);
    int error = rename_draft(to, name);
    if (error)
        unlinkat(to->directory, name, 0);
    return error;
}

static int publish(const struct destination *to, struct report_file *file)
{
    char name[NAME_SIZE];
    unsigned number = file->number;
    struct report_file found = number ? identify(to, number) : *file;
    int error = EEXIST;
    if (found.number && found.inode == file->inode && found.modified == file->modified)
        error = rename_draft(to, name_numbered(to, number, name));
    else
        for (number = 0; error == EEXIST && number < MOST_SAME_NAMES;)
            error = claim(to, name_numbered(to, ++number, name));
    if (error)
        unlinkat(to->directory, to->draft, 0);
    else
        *file = identify(to, number);
    return error;
}

static int save_text(const struct text *text, const struct process *process, const char *directory,
                     struct report_file *file)
{
    /* Writing past this limit raises SIGXFSZ, which would end the program. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && text->length > limit.rlim_cur)
        return EFBIG;
    struct destination to = {.directory = open_directory(directory), .pid = process->pid};
    if (to.directory < 0)
        return errno;
    set_host(&to, process->host);
    int error = write_draft(&to, text);
    if (!error)
        error = publish(&to, file);
    close(to.directory);
    return error;
}

int report_save(const struct report *report, const char *directory, struct report_file *file)
{
    json_t *json = json_of_report(report);
    if (!json)
        return ENOMEM;
    struct text text = {0};
    text_add_json(&text, json);
    json_decref(json);
    int error = text.failed ? ENOMEM : save_text(&text, &report->process, directory, file);
    text_free(&text);
    return error;
}
