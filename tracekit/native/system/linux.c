#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "system/system.h"

_Static_assert(TK_PATH_BYTES >= PATH_MAX, "realpath fills this much");

struct caller {
    int error, cancellable;
};

static struct caller shield(void) {
    struct caller caller = {.error = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &caller.cancellable);
    return caller;
}

static void restore(const struct caller *caller) {
    pthread_setcancelstate(caller->cancellable, NULL);
    errno = caller->error;
}

/* Until the function returns, the thread cannot be cancelled. After that, errno is the program's again. */
#define SHIELD_CALLER __attribute__((cleanup(restore), unused)) struct caller caller = shield()

static int64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int64_t tk_now(void) { return read_clock(CLOCK_MONOTONIC); }
int64_t tk_unix_now(void) { return read_clock(CLOCK_REALTIME); }

void tk_sleep(int64_t duration_ns) {
    SHIELD_CALLER;
    nanosleep(&(struct timespec){duration_ns / 1000000000, duration_ns % 1000000000}, NULL);
}

void tk_yield(void) { sched_yield(); }

const char *tk_variable(const char *name) { return secure_getenv(name); }
uint32_t tk_process_id(void) { return getpid(); }
void tk_process_name(char name[TK_NAME_BYTES]) { snprintf(name, TK_NAME_BYTES, "%s", program_invocation_short_name); }

uint32_t tk_identify_thread(char name[TK_NAME_BYTES]) {
    memset(name, 0, TK_NAME_BYTES);
    prctl(PR_GET_NAME, name);
    return syscall(SYS_gettid);
}

bool tk_name_of_thread(uint32_t id, char name[TK_NAME_BYTES]) {
    SHIELD_CALLER;
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%u/comm", id);
    FILE *file = fopen(path, "re");
    if (!file) return false;
    bool found = fgets(name, TK_NAME_BYTES, file);
    fclose(file);
    if (found) name[strcspn(name, "\n")] = 0;
    return found;
}

bool tk_start_thread(void *(*function)(void *)) {
    SHIELD_CALLER;
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = !pthread_create(&thread, NULL, function, NULL);
    if (started) {
        pthread_setname_np(thread, "tracekit");
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

bool tk_at_exit(void (*function)(void)) { return !atexit(function); }

/* Writing past the limit would raise SIGXFSZ in the program. */
static bool may_reach(uint64_t size) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) || size <= limit.rlim_cur;
}

int tk_create_file(char path[TK_PATH_BYTES], const char *folder, const char *suffix) {
    SHIELD_CALLER;
    if (snprintf(path, TK_PATH_BYTES, "%s/%d-XXXXXX%s", folder, getpid(), suffix) >= TK_PATH_BYTES) return ENAMETOOLONG;
    int fd = mkostemps(path, strlen(suffix), O_CLOEXEC);
    if (fd < 0) return errno;
    close(fd);
    return 0;
}

/* A sparse file would turn a full disk into a SIGBUS in the program, so the zeros are written out. */
static int write_zeros(int fd, uint64_t offset, size_t size) {
    static char zeros[256 << 10];
    if (!may_reach(offset + size)) return EFBIG;
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(fd, zeros, size - done < sizeof zeros ? size - done : sizeof zeros, offset + done);
        if (count > 0) done += count;
        else if (!count || errno != EINTR) return count ? errno : ENOSPC;
    }
    return 0;
}

int tk_map_new_part(const char *path, uint64_t offset, size_t size, void **mapped) {
    SHIELD_CALLER;
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0) return errno;
    int error = write_zeros(fd, offset, size);
    if (!error && (*mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset)) == MAP_FAILED)
        error = errno;
    close(fd);
    if (error) return error;
    madvise(*mapped, size, MADV_DONTFORK);
#ifdef MADV_POPULATE_WRITE
    madvise(*mapped, size, MADV_POPULATE_WRITE); /* cheaper than a fault per page */
#endif
    return 0;
}

void *tk_map_start(const char *path, size_t size) {
    SHIELD_CALLER;
    struct stat file;
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0) return NULL;
    bool whole = !fstat(fd, &file) && file.st_size >= (off_t)size;
    void *mapped = whole ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
    close(fd);
    return mapped == MAP_FAILED ? NULL : mapped;
}

void tk_unmap(void *mapped, size_t size) { munmap(mapped, size); }

bool tk_append_to_file(const char *path, const void *bytes, size_t size) {
    SHIELD_CALLER;
    struct stat file;
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0) return false;
    bool written = !fstat(fd, &file) && may_reach(file.st_size + size) && write(fd, bytes, size) == (ssize_t)size;
    close(fd);
    return written;
}

bool tk_rename_file(const char *path, const char *new_path) {
    SHIELD_CALLER;
    return !rename(path, new_path);
}

void tk_remove_file(const char *path) {
    SHIELD_CALLER;
    unlink(path);
}

/* A mapping keeps the lock, in place of a descriptor that the program might close. */
bool tk_try_lock(const char *path, void **lock) {
    SHIELD_CALLER;
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0) return false;
    void *mapping = flock(fd, LOCK_EX | LOCK_NB) ? MAP_FAILED : mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0);
    if (mapping != MAP_FAILED) madvise(*lock = mapping, 1, MADV_DONTFORK);
    close(fd);
    return true;
}

void tk_unlock(void *lock) { munmap(lock, 1); }

bool tk_real_path(const char *path, char real[TK_PATH_BYTES]) {
    SHIELD_CALLER;
    return realpath(path, real);
}

const char *tk_file_name(const char *path) { return basename(path); }

void *tk_load_library(const char *path) {
    SHIELD_CALLER;
    return dlopen(path, RTLD_LAZY);
}

const char *tk_library_error(void) { return dlerror(); }

void *tk_loaded_library(const char *name) {
    SHIELD_CALLER;
    return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

static bool is_named(const char *path, const char *prefix) { return !strncmp(basename(path), prefix, strlen(prefix)); }

struct search {
    const char *prefix;
    char *path;
};

static int match_library(struct dl_phdr_info *library, size_t size, void *data) {
    struct search *search = data;
    (void)size;
    if (!is_named(library->dlpi_name, search->prefix)) return 0;
    snprintf(search->path, TK_PATH_BYTES, "%s", library->dlpi_name);
    return 1;
}

bool tk_find_loaded_library(const char *prefix, char path[TK_PATH_BYTES]) {
    return dl_iterate_phdr(match_library, &(struct search){prefix, path});
}

void *tk_symbol(void *library, const char *name) { return dlsym(library, name); }
bool tk_program_has_symbol(const char *name) { return dlsym(RTLD_DEFAULT, name); }

bool tk_is_in_library(const void *address, const char *prefix) {
    Dl_info library;
    return address && dladdr(address, &library) && is_named(library.dli_fname, prefix);
}

void tk_keep_loaded(const void *address) {
    Dl_info library;
    if (dladdr(address, &library) && !dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)) dlerror();
}
