/*
 * kill_at.c: kill a program just before its Nth step towards making something last. An LD_PRELOAD shim for
 * Linux with glibc.
 *
 * KILL_AT=N  counts the calls that sync, rename or remove a file, from 1. Every commit ends in one of them,
 *            so trying N = 1, 2, 3 and so on stops a program on both sides of each.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static void step(void) {
    static atomic_long steps;
    if (++steps == atol(getenv("KILL_AT"))) kill(getpid(), SIGKILL);
}

/* A kill loses nothing that was written, so the wait for the disk is left out. */
int fsync(int fd) {
    step();
    return 0;
}

int fdatasync(int fd) { return fsync(fd); }

int rename(const char *from, const char *to) {
    step();
    return NEXT(rename)(from, to);
}

int unlink(const char *path) {
    step();
    return NEXT(unlink)(path);
}
