#define _GNU_SOURCE
#include "opencl/allocations.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

struct allocation {
    uintptr_t start, end;
    const void *owner;
};

static struct allocations {
    pthread_mutex_t lock;
    void *tree;
} allocations = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void forget_allocations(void) { allocations = (struct allocations){.lock = PTHREAD_MUTEX_INITIALIZER}; }
AFTER_FORK(forget_allocations)

/* Those that overlap are equal. */
static int compare(const void *first, const void *second) {
    const struct allocation *a = first, *b = second;
    return a->end <= b->start ? -1 : b->end <= a->start;
}

static struct allocation *overlapping(const void *address, size_t size) {
    struct allocation key = {(uintptr_t)address, (uintptr_t)address + size, NULL};
    struct allocation **found = tfind(&key, &allocations.tree, compare);
    return found ? *found : NULL;
}

static void discard(struct allocation *allocation) {
    tdelete(allocation, &allocations.tree, compare);
    free(allocation);
}

void *allocation_add(void *address, size_t size, const void *owner) {
    struct allocation *added = address && size ? malloc(sizeof *added) : NULL;
    if (!added) return address;
    *added = (struct allocation){(uintptr_t)address, (uintptr_t)address + size, owner};
    pthread_mutex_lock(&allocations.lock);
    /* Memory can also be freed with its context. */
    for (struct allocation *stale; (stale = overlapping(address, size));) discard(stale);
    if (!tsearch(added, &allocations.tree, compare)) free(added);
    pthread_mutex_unlock(&allocations.lock);
    return address;
}

void allocation_remove(const void *address) {
    pthread_mutex_lock(&allocations.lock);
    struct allocation *found = overlapping(address, 1);
    if (found && found->start == (uintptr_t)address) discard(found);
    pthread_mutex_unlock(&allocations.lock);
}

/* Zeroed for the host's memory. */
static struct allocation around(const void *address) {
    pthread_mutex_lock(&allocations.lock);
    struct allocation *found = overlapping(address, 1), allocation = found ? *found : (struct allocation){0};
    pthread_mutex_unlock(&allocations.lock);
    return allocation;
}

size_t allocation_size(const void *address) {
    struct allocation allocation = around(address);
    return allocation.end - allocation.start;
}

enum tk_direction direction_of(const void *from, const void *to) {
    struct allocation source = around(from), target = around(to);
    if (!source.end) return target.end ? TK_H2D : TK_H2H;
    if (!target.end) return TK_D2H;
    return source.owner && target.owner && source.owner != target.owner ? TK_P2P : TK_D2D;
}
