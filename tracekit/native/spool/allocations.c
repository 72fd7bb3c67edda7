#include "spool/allocations.h"

#include <stdlib.h>
#include <string.h>

#include "spool/control.h"
#include "spool/handles.h"

struct held {
    union tk_record record;
    struct held *next, **link;
};

static struct state {
    pthread_mutex_t lock;
    struct tk_handles live, by_address;
    struct held *first;
    atomic_bool holds_any;
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void forget_held(void) { state = (struct state){.lock = PTHREAD_MUTEX_INITIALIZER}; }
AFTER_FORK(forget_held)

static bool forget(uint64_t address) {
    struct held *held = tk_handles_take(&state.by_address, (void *)(uintptr_t)address);
    if (!held) return false;
    if ((*held->link = held->next)) held->next->link = held->link;
    free(held);
    return true;
}

static bool hold(const union tk_record *record) {
    forget(record->allocation.address);
    struct held *held = malloc(sizeof *held);
    if (!held || !tk_handles_add(&state.by_address, (void *)(uintptr_t)record->allocation.address, held)) {
        free(held);
        return false;
    }
    memcpy(&held->record, record, sizeof *record);
    if ((held->next = state.first)) held->next->link = &held->next;
    held->link = &state.first;
    state.first = held;
    return state.holds_any = true;
}

void tk_write_held_allocations(void) {
    if (!atomic_load_explicit(&state.holds_any, memory_order_relaxed)) return;
    pthread_mutex_lock(&state.lock);
    for (state.holds_any = false; state.first; forget(state.first->record.allocation.address))
        tk_append(TK_ALLOCATION, 0, &state.first->record);
    pthread_mutex_unlock(&state.lock);
}

void tk_note_allocation(struct tk_allocation change, bool wanted) {
    union tk_record record = {0};
    void *address = (void *)(uintptr_t)change.address;
    memcpy(&record.allocation, &change, sizeof change);
    if (wanted) tk_write_held_allocations();
    /* Host memory is freed by the same calls, and is no concern of ours. */
    if (change.bytes ? !tk_handles_add(&state.live, address, address) : !tk_handles_take(&state.live, address)) return;
    if (!wanted) {
        pthread_mutex_lock(&state.lock);
        bool is_settled = change.bytes ? hold(&record) : forget(change.address);
        pthread_mutex_unlock(&state.lock);
        if (is_settled) return;
    }
    tk_append(TK_ALLOCATION, 0, &record);
}

void tk_allocated(tk_id device, uint32_t stack, const void *address, size_t size) {
    struct tk_allocation change = {
        .tid = tk_thread_id(),
        .device = device,
        .stack = stack,
        .time_ns = tk_now(),
        .address = (uintptr_t)address,
        .bytes = size,
    };
    tk_note_allocation(change, tk_wanted());
}

void tk_freed(const void *address) {
    tk_note_allocation((struct tk_allocation){.time_ns = tk_now(), .address = (uintptr_t)address}, tk_wanted());
}
