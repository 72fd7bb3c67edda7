#define _GNU_SOURCE
#include "spool/control.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static char path[PATH_MAX];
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
    if (!folder || snprintf(path, sizeof path, "%s/control", folder) >= PATH_MAX) return;
    int saved = errno, fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd >= 0) {
        map_file(fd);
        close(fd);
    }
    errno = saved;
}

static void log_change(int64_t entry) {
    struct rlimit limit;
    struct stat file;
    int saved = errno, fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
    /* Writing past the limit would raise SIGXFSZ in the program. */
    bool room = fd >= 0 && !fstat(fd, &file) && !getrlimit(RLIMIT_FSIZE, &limit) &&
                file.st_size + sizeof entry <= limit.rlim_cur;
    if (!room || write(fd, &entry, sizeof entry) != sizeof entry)
        tk_diagnose(TK_WARNING, "pause_lost", "a pause or resume could not be logged, so samples may not follow it", 1);
    if (fd >= 0) close(fd);
    errno = saved;
}

void tk_set_paused(bool paused) {
    if (atomic_exchange(&tk_control->paused, paused) == paused || tk_control == &whole_run) return;
    if (!paused) tk_control->resumes++;
    log_change(paused ? -tk_now() : tk_now());
}
