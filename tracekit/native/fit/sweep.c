/* Sweeps launches against sample windows, and cuts them into a piece for each window. See `Mixture` in mixture.py. */

#include "fit.h"

struct sweep {
    /* Launches in order of their start. Those before `first` end by `reach`, which no window begins before. */
    int64_t launches, first, reach;
    const int64_t *start, *end;
    const int32_t *group;
    const uint16_t *term_of_group;
    const uint8_t *term_is_kernel;
    /* Both the starts and the ends rise. */
    int64_t windows;
    const int64_t *window_start, *window_end;
    int64_t shortest_pause;
};

struct totals {
    double pieces, presence, sampled_ns;
};

struct pieces {
    const int64_t *starts;
    uint16_t *columns;
    float *running, *cut, *beside, *divided; /* the last two hold 0, and are written only where kernels overlap */
    double *idle, *paused;
    struct totals *of_term;
};

/* The launches in one window, in order of their start. */
struct open {
    int64_t *launches, count;
    int64_t next;  /* the first launch that starts after the window */
    int64_t reach; /* the latest end of those that have left */
};

static int64_t lower(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t higher(int64_t a, int64_t b) { return a > b ? a : b; }

static inline void move_to(const struct sweep *s, int64_t window, struct open *open) {
    int64_t from = s->window_start[window], to = s->window_end[window];
    int64_t kept = 0, reach = open->reach, next = open->next, *launches = open->launches;
    for (int64_t place = 0, count = open->count; place < count; place++) {
        int64_t end = s->end[launches[kept] = launches[place]];
        kept += end > from;
        reach = higher(reach, end > from ? reach : end);
    }
    for (int64_t count = s->launches; next < count && s->start[next] < to; next++) {
        if (s->end[next] > from)
            launches[kept++] = next;
        else
            reach = higher(reach, s->end[next]);
    }
    *open = (struct open){launches, kept, next, reach};
}

/* `room` holds a number for each launch that starts before the last window ends. */
EXPORTED void tk_count_pieces(const struct sweep *s, int64_t *room, int64_t *counts) {
    struct open open = {room, 0, s->first, s->reach};
    for (int64_t window = 0; window < s->windows; window++) {
        move_to(s, window, &open);
        counts[window] = open.count;
    }
}

/* A kernel's piece, and the window's totals of crowded and divided time when it began. */
struct running {
    int64_t end, entry, crowded;
    double divided;
};

/* The running pieces, as a heap with the earliest end on top, and the totals up to `now`. */
struct crowd {
    struct running *heap;
    int64_t count, now, crowded;
    double divided;
};

static void push(struct crowd *c, struct running piece) {
    int64_t place = c->count++;
    for (; place && c->heap[(place - 1) / 2].end > piece.end; place = (place - 1) / 2)
        c->heap[place] = c->heap[(place - 1) / 2];
    c->heap[place] = piece;
}

static struct running pop(struct crowd *c) {
    struct running top = c->heap[0], last = c->heap[--c->count];
    int64_t place = 0;
    for (int64_t child; (child = 2 * place + 1) < c->count; place = child) {
        child += child + 1 < c->count && c->heap[child + 1].end < c->heap[child].end;
        if (last.end <= c->heap[child].end)
            break;
        c->heap[place] = c->heap[child];
    }
    c->heap[place] = last;
    return top;
}

static void pass_time(struct crowd *c, int64_t until) {
    if (c->count > 1) {
        c->crowded += until - c->now;
        c->divided += (double)(until - c->now) / (double)c->count;
    }
    c->now = until;
}

static void end_pieces(struct crowd *c, int64_t until, double length, const struct pieces *out) {
    while (c->count && c->heap[0].end <= until) {
        pass_time(c, c->heap[0].end);
        struct running piece = pop(c);
        if (c->crowded > piece.crowded) {
            out->beside[piece.entry] = (float)((double)(c->crowded - piece.crowded) / length);
            out->divided[piece.entry] = (float)((c->divided - piece.divided) / length);
        }
    }
    pass_time(c, until);
}

/* Copy engines work beside the EUs, so only kernels compete. Returns whether any did. */
static int share_time(const struct sweep *s, int64_t window, const struct open *open, struct running *heap,
                      const struct pieces *out) {
    int64_t from = s->window_start[window], to = s->window_end[window];
    struct crowd crowd = {heap, 0, from, 0, 0};
    for (int64_t place = 0; place < open->count; place++) {
        int64_t launch = open->launches[place], entry = out->starts[window] + place;
        if (s->term_is_kernel[out->columns[entry]]) {
            end_pieces(&crowd, higher(s->start[launch], from), (double)(to - from), out);
            push(&crowd, (struct running){lower(s->end[launch], to), entry, crowd.crowded, crowd.divided});
        }
    }
    end_pieces(&crowd, to, (double)(to - from), out);
    return crowd.crowded > 0;
}

/* Returns whether any of the window's launches overlap. */
static int cut_window(const struct sweep *s, int64_t window, const struct open *open, const struct pieces *out) {
    int64_t from = s->window_start[window], to = s->window_end[window], entry = out->starts[window];
    int64_t reach = open->reach, idle = 0, paused = 0;
    double length = (double)(to - from), per_ns = 1 / length;
    int overlap = 0;
    for (int64_t place = 0; place < open->count; place++, entry++) {
        int64_t launch = open->launches[place], start = s->start[launch], end = s->end[launch];
        int64_t within = lower(end, to) - higher(start, from), gap = higher(start - higher(reach, from), 0);
        struct totals *totals = out->of_term + (out->columns[entry] = s->term_of_group[s->group[launch]]);
        double share = out->running[entry] = (float)((double)within * per_ns);
        *totals = (struct totals){totals->pieces + 1, totals->presence + share, totals->sampled_ns + share * length};
        out->cut[entry] = (float)((double)lower(within, end - start - within) * per_ns);
        idle += gap;
        paused += start >= reach + s->shortest_pause ? gap : 0;
        overlap |= start < reach;
        reach = higher(reach, end);
    }
    int64_t gap = higher(to - higher(reach, from), 0);
    int is_pause = open->next == s->launches || s->start[open->next] >= reach + s->shortest_pause;
    out->idle[window] = (double)(idle + gap) / length;
    out->paused[window] = (double)(paused + is_pause * gap) / length;
    return overlap;
}

/* `heap` has room for the pieces of any one window. Returns whether kernels ever ran side by side. */
EXPORTED int tk_cut_pieces(const struct sweep *s, int64_t *room, struct running *heap, const struct pieces *out) {
    struct open open = {room, 0, s->first, s->reach};
    int concurrent = 0;
    for (int64_t window = 0; window < s->windows; window++) {
        move_to(s, window, &open);
        if (cut_window(s, window, &open, out))
            concurrent |= share_time(s, window, &open, heap, out);
    }
    return concurrent;
}
