#define _GNU_SOURCE
#include "level_zero/events.h"

#include <stdlib.h>
#include <string.h>

#include "level_zero/runs.h"

enum { POOL_SIZE = 256, TIMED = EVENT_POOL_FLAG_KERNEL_TIMESTAMP | EVENT_POOL_FLAG_KERNEL_MAPPED_TIMESTAMP };

struct pool {
    handle handle;
    struct kernel_timestamp_result *saved;
    struct event timers[POOL_SIZE];
    uint32_t used;
    struct pool *older;
};

/* A context's timers. */
struct timers {
    struct pool *pool;
    struct event *free;
};

static struct tk_handles contexts, timed_pools, timed_events;

struct event *timed_event(handle event) { return event ? tk_handles_get(&timed_events, event) : NULL; }

static bool add_pool(struct timers *timers, handle context) {
    static const struct host_mem_alloc_desc memory = {.stype = STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    static const struct event_pool_desc desc = {
        .stype = STRUCTURE_TYPE_EVENT_POOL_DESC,
        .flags = EVENT_POOL_FLAG_HOST_VISIBLE | EVENT_POOL_FLAG_KERNEL_TIMESTAMP,
        .count = POOL_SIZE,
    };
    struct pool *pool = calloc(1, sizeof *pool);
    void *saved = NULL;
    if (!pool || next.MemAllocHost(context, &memory, POOL_SIZE * sizeof *pool->saved, sizeof *pool->saved, &saved) ||
        next.EventPoolCreate(context, &desc, 0, NULL, &pool->handle)) {
        if (saved) next.MemFree(context, saved);
        free(pool);
        return false;
    }
    pool->saved = saved;
    pool->older = timers->pool;
    timers->pool = pool;
    return true;
}

struct event *timer_take(handle context) {
    struct timers *timers = tk_handles_get(&contexts, context);
    if (!timers && !(timers = tk_handles_add(&contexts, context, calloc(1, sizeof *timers)))) return NULL;
    struct event *timer = timers->free;
    if (timer) {
        timers->free = timer->next_free;
        return timer;
    }
    if ((!timers->pool || timers->pool->used == POOL_SIZE) && !add_pool(timers, context)) return NULL;
    struct pool *pool = timers->pool;
    struct event_desc desc = {STRUCTURE_TYPE_EVENT_DESC, NULL, pool->used, EVENT_SCOPE_FLAG_HOST, 0};
    timer = &pool->timers[pool->used];
    *timer = (struct event){.owner = timers, .saved = &pool->saved[pool->used]};
    if (next.EventCreate(pool->handle, &desc, &timer->handle)) return NULL;
    pool->used++;
    return timer;
}

void timer_reset(struct event *timer) {
    if (!timer->contested && next.EventHostReset(timer->handle)) timer->contested = true;
}

void timer_return(struct event *timer) {
    timer_reset(timer);
    if (timer->contested) return;
    timer->next_free = timer->owner->free;
    timer->owner->free = timer;
}

/* Our notes stay, marked as unusable, since a list that the program never destroyed may point at them. */
status hook_ContextDestroy(handle context) {
    lock();
    collect(true);
    struct timers *timers = tk_handles_take(&contexts, context);
    for (struct pool *pool = timers ? timers->pool : NULL; pool; pool = pool->older) {
        for (struct event *timer = pool->timers; timer < pool->timers + pool->used; timer++) {
            timer->contested = true;
            settle(timer);
            next.EventDestroy(timer->handle);
        }
        next.EventPoolDestroy(pool->handle);
        next.MemFree(context, pool->saved);
    }
    unlock();
    return next.ContextDestroy(context);
}

/* Pools that the host can see get timestamps. One shared between processes may not, and one with an extension
 * (counter-based events) is left as it is. */
status hook_EventPoolCreate(handle context, const struct event_pool_desc *desc, uint32_t count, handle *devices,
                            handle *pool) {
    if (!desc) return next.EventPoolCreate(context, desc, count, devices, pool);
    struct event_pool_desc ours = *desc;
    bool visible = desc->flags & EVENT_POOL_FLAG_HOST_VISIBLE;
    if (visible && !desc->pNext && !(desc->flags & (TIMED | EVENT_POOL_FLAG_IPC)))
        ours.flags |= EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
    status result = next.EventPoolCreate(context, &ours, count, devices, pool);
    if (result && ours.flags != desc->flags) return next.EventPoolCreate(context, desc, count, devices, pool);
    if (!result && ours.flags & TIMED) tk_handles_add(&timed_pools, *pool, *pool);
    return result;
}

status hook_EventPoolDestroy(handle pool) {
    tk_handles_take(&timed_pools, pool);
    return next.EventPoolDestroy(pool);
}

static void remember(handle handle, bool counter_based) {
    struct event *event = malloc(sizeof *event);
    if (!event) return;
    *event = (struct event){.handle = handle, .counter_based = counter_based};
    if (tk_handles_add(&timed_events, handle, event) != event) free(event);
}

status hook_EventCreate(handle pool, const struct event_desc *desc, handle *event) {
    status result = next.EventCreate(pool, desc, event);
    if (!result && tk_handles_get(&timed_pools, pool)) remember(*event, false);
    return result;
}

static status counter_based_made(status result, const struct event_counter_based_desc *desc, const handle *event) {
    uint32_t timed = EVENT_COUNTER_BASED_FLAG_DEVICE_TIMESTAMP | EVENT_COUNTER_BASED_FLAG_HOST_TIMESTAMP;
    if (!result && desc && desc->flags & timed) remember(*event, true);
    return result;
}

status hook_EventCounterBasedCreate(handle context, handle device, const struct event_counter_based_desc *desc,
                                    handle *event) {
    return counter_based_made(next.EventCounterBasedCreate(context, device, desc, event), desc, event);
}

/* The same function as Intel's driver offers it to SYCL, with the same flags. */
static status (*driver_create)(handle, handle, const struct event_counter_based_desc *, handle *);
static status extension_create(handle context, handle device, const struct event_counter_based_desc *desc,
                               handle *event) {
    return counter_based_made(driver_create(context, device, desc, event), desc, event);
}

static bool submits_work(const char *name) {
    return strstr(name, "AppendLaunch") || strstr(name, "AppendMemoryCopy") || strstr(name, "AppendMemoryFill") ||
           strstr(name, "AppendCommandLists") || strstr(name, "AppendGraph");
}

status hook_DriverGetExtensionFunctionAddress(handle driver, const char *name, void **function) {
    status result = next.DriverGetExtensionFunctionAddress(driver, name, function);
    if (result) return result;
    if (!strcmp(name, "zexCounterBasedEventCreate2") && (!driver_create || driver_create == *function)) {
        driver_create = *function;
        *function = extension_create;
    }
    if (submits_work(name))
        tk_diagnose(TK_WARNING, "level_zero_bypassed",
                    "the program took functions that submit work straight from the driver; "
                    "any work that it gave them is not recorded", 1);
    return result;
}

status hook_EventDestroy(handle handle) {
    lock();
    struct event *event = timed_event(handle);
    if (event) settle(event);
    free(tk_handles_take(&timed_events, handle));
    unlock();
    return next.EventDestroy(handle);
}

status hook_EventHostReset(handle handle) {
    lock();
    struct event *event = timed_event(handle);
    if (event) {
        settle(event);
        event->contested = false;
    }
    unlock();
    return next.EventHostReset(handle);
}
