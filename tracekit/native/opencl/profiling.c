#define _GNU_SOURCE
#include "opencl/profiling.h"

#include "spool/control.h"

/* A command that began at a window's very end may still be on its way to the driver, on another thread. */
enum { GRACE_NS = 100000000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void forget_lock(void) { lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER; }
AFTER_FORK(forget_lock)

static bool is_ours_to_switch(const struct queue *queue) {
    return queue->device->can_switch_profiling && queue->request.hidden;
}

static bool is_clear_of_window(void) {
    int64_t now = tk_now();
    return now < tk_control->from_ns || now - GRACE_NS > tk_control->until_ns;
}

static void switch_profiling(const dispatch *next, cl_command_queue handle, struct queue *queue, bool on) {
    pthread_mutex_lock(&lock);
    if (is_ours_to_switch(queue) && (on || tk_resting())) {
        next->clSetCommandQueueProperty(handle, CL_QUEUE_PROFILING_ENABLE, on, NULL);
        queue->is_profiling_off = !on;
    }
    pthread_mutex_unlock(&lock);
}

void rest_queue_profiling(const dispatch *next, cl_command_queue handle) {
    struct queue *queue = known_queue(handle);
    if (!queue || queue->is_profiling_off || !is_ours_to_switch(queue) || !is_clear_of_window()) return;
    /* A queue without profiling need not give the times of its earlier commands. */
    if (backlog_drain(&queue->backlog)) switch_profiling(next, handle, queue, false);
}

void resume_profiling(const dispatch *next, cl_command_queue handle, struct queue *queue) {
    if (queue->is_profiling_off) switch_profiling(next, handle, queue, true);
}

/* The program can make the same call, and from then on sees what it asked for there. */
HOOK(cl_int, clSetCommandQueueProperty, (cl_command_queue handle, cl_ulong flags, cl_bool on, cl_ulong *old_flags),
     (handle, flags, on, old_flags)) {
    struct queue *queue = known_queue(handle);
    bool is_switch = queue && flags & CL_QUEUE_PROFILING_ENABLE, was_hidden = queue && queue->request.hidden;
    if (is_switch) {
        /* A change of order can wait for the queue, so the lock is not held across the call. */
        pthread_mutex_lock(&lock);
        queue->request.hidden = false;
        pthread_mutex_unlock(&lock);
    }
    cl_int result = next->clSetCommandQueueProperty(handle, flags, on, old_flags);
    if (!result && old_flags && was_hidden) *old_flags &= ~(cl_ulong)CL_QUEUE_PROFILING_ENABLE;
    if (is_switch && !result) queue->is_profiling_off = !on;
    if (is_switch) queue->request.hidden = result ? was_hidden : !on;
    return result;
}
