#include "spool/handles.h"

#include <stdint.h>
#include <stdlib.h>

struct tk_handle {
    const void *handle;
    void *value;
    struct tk_handle *next;
};

static uint64_t hash(const void *handle) { return (uintptr_t)handle * UINT64_C(0x9E3779B97F4A7C15) >> 32; }

/* The link that leads to the handle's entry, or the empty one at which to add it. */
static struct tk_handle **find(struct tk_handles *map, const void *handle) {
    struct tk_handle **link = &map->buckets[hash(handle) & (map->size - 1)];
    while (*link && (*link)->handle != handle) link = &(*link)->next;
    return link;
}

static void grow(struct tk_handles *map) {
    size_t old_size = map->size, size = old_size ? 2 * old_size : 64;
    struct tk_handle **old = map->buckets, **buckets = calloc(size, sizeof *buckets);
    if (!buckets) return;
    map->buckets = buckets;
    map->size = size;
    for (size_t i = 0; i < old_size; i++) {
        for (struct tk_handle *entry = old[i], *next; entry; entry = next) {
            next = entry->next;
            entry->next = NULL;
            *find(map, entry->handle) = entry;
        }
    }
    free(old);
}

void *tk_handles_get(struct tk_handles *map, const void *handle) {
    pthread_mutex_lock(&map->lock);
    struct tk_handle *entry = map->size ? *find(map, handle) : NULL;
    void *value = entry ? entry->value : NULL;
    pthread_mutex_unlock(&map->lock);
    return value;
}

void *tk_handles_get_kept(struct tk_handles *map, const void *handle) {
    _Atomic(struct tk_handle *) *recent = &map->recent[hash(handle) % TK_RECENT_HANDLES];
    struct tk_handle *entry = atomic_load_explicit(recent, memory_order_acquire);
    if (entry && entry->handle == handle) return entry->value;
    pthread_mutex_lock(&map->lock);
    entry = map->size ? *find(map, handle) : NULL;
    pthread_mutex_unlock(&map->lock);
    if (!entry) return NULL;
    atomic_store_explicit(recent, entry, memory_order_release);
    return entry->value;
}

void *tk_handles_add(struct tk_handles *map, const void *handle, void *value) {
    pthread_mutex_lock(&map->lock);
    if (map->count >= map->size) grow(map);
    struct tk_handle **link = map->size ? find(map, handle) : NULL;
    if (link && !*link && (*link = malloc(sizeof **link))) {
        **link = (struct tk_handle){handle, value, NULL};
        map->count++;
    }
    value = link && *link ? (*link)->value : NULL;
    pthread_mutex_unlock(&map->lock);
    return value;
}

void *tk_handles_take(struct tk_handles *map, const void *handle) {
    void *value = NULL;
    pthread_mutex_lock(&map->lock);
    struct tk_handle **link = map->size ? find(map, handle) : NULL;
    if (link && *link) {
        struct tk_handle *entry = *link;
        value = entry->value;
        *link = entry->next;
        map->count--;
        free(entry);
    }
    pthread_mutex_unlock(&map->lock);
    return value;
}
