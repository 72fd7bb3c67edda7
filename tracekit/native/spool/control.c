#define _GNU_SOURCE
#include "spool/control.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct tk_control whole_run;
struct tk_control *tk_control = &whole_run;

static void map_file(int fd) {
    struct stat file;
    if (fstat(fd, &file) || file.st_size < (off_t)sizeof whole_run) return;
    void *shared = mmap(NULL, sizeof whole_run, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared != MAP_FAILED) tk_control = shared;
}

__attribute__((constructor)) static void map_control(void) {
    const char *folder = secure_getenv("TRACEKIT_SPOOL");
    char path[PATH_MAX];
    if (!folder || snprintf(path, sizeof path, "%s/control", folder) >= PATH_MAX) return;
    int saved = errno, fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd >= 0) {
        map_file(fd);
        close(fd);
    }
    errno = saved;
}
