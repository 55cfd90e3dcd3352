/*
 * An LD_PRELOAD shim for Linux that hides part of /proc, as a sandbox or another user's process does.
 *
 * CLOSED_FOLDER=PATH   that folder cannot be listed
 * CLOSED_LINKS=PREFIX  links whose path starts so cannot be read
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

DIR *opendir(const char *path) {
    const char *closed = getenv("CLOSED_FOLDER");
    if (closed && strcmp(path, closed) == 0) {
        errno = EACCES;
        return NULL;
    }
    return ((DIR *(*)(const char *))dlsym(RTLD_NEXT, "opendir"))(path);
}

ssize_t readlink(const char *path, char *target, size_t room) {
    const char *closed = getenv("CLOSED_LINKS");
    if (closed && strncmp(path, closed, strlen(closed)) == 0) {
        errno = EACCES;
        return -1;
    }
    return ((ssize_t (*)(const char *, char *, size_t))dlsym(RTLD_NEXT, "readlink"))(path, target, room);
}
