/* The mapped file: it grows a chunk at a time, and a chunk is unmapped when its last record is closed. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "spool/spool.h"

enum { CHUNK_RECORDS = 2048, CHUNK_BYTES = CHUNK_RECORDS * TK_RECORD_BYTES };

struct tk_chunk {
    union tk_record *records;
    atomic_uint open; /* records not yet closed, the unreserved included */
    _Alignas(void *) char scratch[CHUNK_RECORDS][TK_SCRATCH_BYTES];
};

uint32_t tk_generation = 1;

static char folder[PATH_MAX - 32];
static const char *api_name;
static atomic_uint last_id;

static struct file {
    pthread_mutex_t lock;
    char path[PATH_MAX];
    off_t size;
    struct tk_header *header; /* never closed, so a loss can always be counted */
    struct tk_chunk *chunk;
    unsigned room;
    bool stopped;
} file = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Returns an errno. A sparse chunk would turn a full disk into a SIGBUS in the program, so it is written out. */
static int allocate(int fd) {
    static char zeros[CHUNK_BYTES];
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && (rlim_t)file.size + CHUNK_BYTES > limit.rlim_cur)
        return EFBIG; /* trying would raise SIGXFSZ */
    for (size_t done = 0; done < CHUNK_BYTES;) {
        ssize_t count = pwrite(fd, zeros, CHUNK_BYTES - done, file.size + done);
        if (count > 0) done += count;
        else if (!count || errno != EINTR) return count ? errno : ENOSPC;
    }
    return 0;
}

static int map_chunk(int fd) {
    struct tk_chunk *chunk = malloc(sizeof *chunk);
    if (!chunk) return ENOMEM;
    chunk->records = mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, file.size);
    if (chunk->records == MAP_FAILED) {
        int error = errno;
        free(chunk);
        return error;
    }
    madvise(chunk->records, CHUNK_BYTES, MADV_DONTFORK);
#ifdef MADV_POPULATE_WRITE
    madvise(chunk->records, CHUNK_BYTES, MADV_POPULATE_WRITE); /* cheaper than a fault per page */
#endif
    atomic_init(&chunk->open, CHUNK_RECORDS);
    file.chunk = chunk;
    file.room = CHUNK_RECORDS;
    file.size += CHUNK_BYTES;
    return 0;
}

static int create(void) {
    snprintf(file.path, sizeof file.path, "%s/%d-XXXXXX.records", folder, getpid());
    return mkostemps(file.path, strlen(".records"), O_CLOEXEC);
}

static void write_header(void) {
    struct tk_slot slot = {file.chunk->records, file.chunk};
    struct tk_header *header = file.header = &slot.record->header;
    file.room--;
    header->version = TK_VERSION;
    header->pid = getpid();
    memcpy(header->magic, TK_MAGIC, sizeof header->magic);
    snprintf(header->api, sizeof header->api, "%s", api_name);
    snprintf(header->process, sizeof header->process, "%s", program_invocation_short_name);
    tk_publish(slot, TK_HEADER, 0);
}

/* No descriptor is kept: programs close those that they do not know, and the number would be reused. */
static void grow(void) {
    int saved = errno, cancellable;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
    int fd = file.header ? open(file.path, O_RDWR | O_CLOEXEC | O_NOFOLLOW) : create();
    int error = fd < 0 ? errno : allocate(fd);
    if (!error) error = map_chunk(fd);
    if (fd >= 0) close(fd);
    file.stopped = error;
    if (file.header) file.header->error = error;
    else if (!error) write_header();
    pthread_setcancelstate(cancellable, NULL);
    errno = saved;
}

/* Another thread may have held the lock, so the child starts afresh and reads nothing of the parent's. */
static void after_fork(void) {
    file = (struct file){.lock = PTHREAD_MUTEX_INITIALIZER};
    tk_generation++;
}

bool tk_open(const char *api) {
    const char *given = secure_getenv("TRACEKIT_SPOOL");
    pthread_mutex_lock(&file.lock);
    if (!api_name && given && *given && strlen(given) < sizeof folder) {
        strcpy(folder, given);
        api_name = api;
        pthread_atfork(NULL, NULL, after_fork);
    }
    if (api_name && !file.header && !file.stopped) grow();
    bool opened = file.header;
    pthread_mutex_unlock(&file.lock);
    return opened;
}

struct tk_slot tk_reserve(void) {
    struct tk_slot slot = {0};
    pthread_mutex_lock(&file.lock);
    if (!file.room && !file.stopped && api_name) grow();
    if (file.room) slot = (struct tk_slot){&file.chunk->records[CHUNK_RECORDS - file.room--], file.chunk};
    else if (file.header) file.header->lost++;
    pthread_mutex_unlock(&file.lock);
    return slot;
}

void *tk_scratch(struct tk_slot slot) { return slot.chunk->scratch[slot.record - slot.chunk->records]; }

void tk_close(struct tk_slot slot) {
    if (atomic_fetch_sub_explicit(&slot.chunk->open, 1, memory_order_acq_rel) > 1) return;
    munmap(slot.chunk->records, CHUNK_BYTES);
    free(slot.chunk);
}

void tk_append(enum tk_type type, enum tk_phase phase, const union tk_record *record) {
    struct tk_slot slot = tk_reserve();
    if (!slot.record) return;
    size_t skip = sizeof(tk_state);
    memcpy((char *)slot.record + skip, (const char *)record + skip, TK_RECORD_BYTES - skip);
    tk_publish(slot, type, phase);
    tk_close(slot);
}

tk_id tk_new_id(void) { return ++last_id; }
