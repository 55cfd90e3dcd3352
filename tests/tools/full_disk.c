/*
 * full_disk.c: make a disk fill up at a chosen moment. An LD_PRELOAD shim for Linux with glibc.
 *
 * FULL_DISK_DIR=/canonical/path  the files whose path starts that way are on the disk.
 * FULL_DISK_AFTER=N              N calls that take room succeed, and all later ones give ENOSPC.
 *                                Until then statvfs shows the real room, as when another program
 *                                fills the disk meanwhile.
 *
 * A call takes room if it makes a file or a folder, or writes past the end of a file.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static atomic_long calls;

static long allowance(void) { return atol(getenv("FULL_DISK_AFTER")); }

static int is_on_disk(const char *path) {
    const char *dir = getenv("FULL_DISK_DIR");
    return path[0] != '/' || strncmp(path, dir, strlen(dir)) == 0;
}

/* Counts a call that takes room, and sets errno if there is none. */
static int is_refused(const char *path) {
    if (!is_on_disk(path) || atomic_fetch_add(&calls, 1) < allowance()) return 0;
    errno = ENOSPC;
    return 1;
}

static int cannot_make(const char *path) { return access(path, F_OK) != 0 && is_refused(path); }

/* An offset of -1 is the file's own position. */
static int cannot_write(int fd, off64_t offset, size_t length) {
    struct stat64 file;
    if (length == 0 || fstat64(fd, &file) != 0 || !S_ISREG(file.st_mode)) return 0;
    if (offset < 0) offset = fcntl(fd, F_GETFL) & O_APPEND ? file.st_size : lseek64(fd, 0, SEEK_CUR);
    if (offset + (off64_t)length <= file.st_size) return 0;
    char link[64], path[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && is_refused(path);
}

#define WRAP_OPEN(name)                                                            \
    int name(const char *path, int flags, ...) {                                   \
        va_list args;                                                              \
        va_start(args, flags);                                                     \
        mode_t mode = va_arg(args, mode_t);                                        \
        va_end(args);                                                              \
        return flags & O_CREAT && cannot_make(path) ? -1 : NEXT(name)(path, flags, mode); \
    }
WRAP_OPEN(open)
WRAP_OPEN(open64)

int mkdir(const char *path, mode_t mode) { return cannot_make(path) ? -1 : NEXT(mkdir)(path, mode); }

ssize_t write(int fd, const void *bytes, size_t length) {
    return cannot_write(fd, -1, length) ? -1 : NEXT(write)(fd, bytes, length);
}

ssize_t pwrite(int fd, const void *bytes, size_t length, off_t offset) {
    return cannot_write(fd, offset, length) ? -1 : NEXT(pwrite)(fd, bytes, length, offset);
}

ssize_t pwrite64(int fd, const void *bytes, size_t length, off64_t offset) {
    return cannot_write(fd, offset, length) ? -1 : NEXT(pwrite64)(fd, bytes, length, offset);
}

ssize_t copy_file_range(int from, off64_t *from_offset, int to, off64_t *offset, size_t length, unsigned flags) {
    if (cannot_write(to, offset ? *offset : -1, length)) return -1;
    return NEXT(copy_file_range)(from, from_offset, to, offset, length, flags);
}

int statvfs(const char *path, struct statvfs *disk) {
    int outcome = NEXT(statvfs)(path, disk);
    if (outcome == 0 && is_on_disk(path) && calls >= allowance()) disk->f_bavail = disk->f_bfree = 0;
    return outcome;
}
