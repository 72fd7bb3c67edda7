/* When to record: the spool's file `control`, which every process of a run maps as the library loads. */
#ifndef TRACEKIT_CONTROL_H
#define TRACEKIT_CONTROL_H

#include "spool/spool.h"

struct tk_control {
    int64_t from_ns, until_ns; /* on the host's clock; both 0 for the whole run */
    _Atomic uint32_t paused, resumes;
};

/* Never NULL: with no file it points at one that wants everything. */
extern struct tk_control *tk_control;

/* False while paused, before --delay and after --duration. Ask as a call begins, and finish what was begun. */
static inline bool tk_wanted(void) {
    if (atomic_load_explicit(&tk_control->paused, memory_order_relaxed)) return false;
    if (!tk_control->until_ns) return true;
    int64_t now = tk_now();
    return tk_control->from_ns <= now && now < tk_control->until_ns;
}

/* Pause or resume the whole run. Each change is logged at the file's end, so that samples can be cut to match. */
void tk_set_paused(bool paused);

#endif
