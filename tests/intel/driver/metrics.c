/* Metric streamers, whose reports follow from the kernels in SIM_WORK. A name with _a20_s75 plants 20% active and 75%
 * stalled. The first GPU has Xe2's names and a metric clock at twice the device's rate; the second has Gen12's names.
 *
 *   SIM_DROP_AFTER   each streamer loses reports once, when its GPU has started this many kernels
 *   SIM_GROUPS_ERROR, SIM_OPEN_ERROR   what listing groups, or opening a streamer, returns
 *   SIM_CLOCK_SKEW   ticks by which the metric clock is off
 *   SIM_TWO_TILES    the second device is a tile of the first, as in the flat hierarchy
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "sim.h"

#define COUNT(array) (sizeof array / sizeof *array)
#define METRICS(array) array, COUNT(array)
enum { LOST_REPORTS = 30, LARGEST_BUFFER = 8192 };
enum meaning { STAMP, LENGTH, ACTIVE, STALL, BUSY, BYTES, HITS, MISSES, MHZ, REASON };

struct _zet_metric_handle_t {
    const char *name, *unit;
    enum meaning meaning;
};
typedef struct _zet_metric_handle_t metric;

#define EVERY_GROUP \
    {"GpuTime", "ns", LENGTH}, {"AvgGpuCoreFrequencyMHz", "MHz", MHZ}, {"QueryBeginTime", "ns", STAMP}, {"ReportReason", "", REASON}
#define XE2_GROUP EVERY_GROUP, {"XVE_ACTIVE", "percent", ACTIVE}, {"XVE_STALL", "percent", STALL}, {"GPU_BUSY", "percent", BUSY}
static metric xe2_basic[] = {XE2_GROUP, {"GPU_MEMORY_BYTE_READ", "bytes", BYTES}, {"L3_HIT", "events", HITS},
                             {"L3_MISS", "events", MISSES}, {"TLB_MISS", "events", MISSES}};
static metric xe2_stalls[] = {XE2_GROUP, {"XVE_STALL_SBID", "percent", STALL}};
static metric gen12_basic[] = {EVERY_GROUP, {"EuActive", "percent", ACTIVE}, {"EuStall", "percent", STALL},
                               {"GpuBusy", "percent", BUSY}, {"GtiReadThroughput", "bytes", BYTES}};
static metric untimed[] = {{"SbidStall", "events", HITS}};

#define QUERIED ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_EVENT_BASED
#define STREAMED ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_TIME_BASED
static struct _zet_metric_group_handle_t {
    int device;
    const char *name;
    uint32_t sampling;
    metric *metrics;
    uint32_t count;
} groups[] = {
    {0, "ComputeBasic", QUERIED, METRICS(xe2_basic)},       {0, "ComputeBasic", STREAMED, METRICS(xe2_basic)},
    {0, "VectorEngineStalls", STREAMED, METRICS(xe2_stalls)}, {0, "EuStallSampling", STREAMED, METRICS(untimed)},
    {1, "ComputeBasic", QUERIED, METRICS(gen12_basic)},     {1, "ComputeBasic", STREAMED, METRICS(gen12_basic)},
};

typedef struct {
    int64_t start, end;
    double active, stall;
} kernel;

/* A raw report is the host time at which it was made. */
static struct _zet_metric_streamer_handle_t {
    sim_device *device;
    zet_metric_group_handle_t active;
    ze_context_handle_t context;
    int64_t period, next, previous;
    uint32_t capacity;
    bool dropped;
    int lock;
    FILE *work;
    kernel *kernels;
    size_t count, first;
} streamers[2];
typedef struct _zet_metric_streamer_handle_t streamer;

__attribute__((constructor)) static void make_tiles(void) {
    if (!sim_setting("SIM_TWO_TILES", 0)) return;
    sim_devices[1].bus = sim_devices[0].bus;
    sim_devices[1].slot = sim_devices[0].slot;
    groups[5].metrics = xe2_basic;
    groups[5].count = COUNT(xe2_basic);
}

static ze_result_t get_groups(zet_device_handle_t device, uint32_t *count, zet_metric_group_handle_t *out) {
    if (!sim_setting("ZET_ENABLE_METRICS", 0)) return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    uint32_t found = 0;
    for (size_t i = 0; i < COUNT(groups); i++) {
        if (groups[i].device != device->index) continue;
        if (out && found < *count) out[found] = &groups[i];
        found++;
    }
    if (!*count || *count > found) *count = found;
    return sim_setting("SIM_GROUPS_ERROR", 0);
}

static ze_result_t group_properties(zet_metric_group_handle_t group, zet_metric_group_properties_t *properties) {
    REQUIRE(properties->stype == ZET_STRUCTURE_TYPE_METRIC_GROUP_PROPERTIES);
    strcpy(properties->name, group->name);
    properties->samplingType = group->sampling;
    properties->metricCount = group->count;
    return 0;
}

static ze_result_t get_metrics(zet_metric_group_handle_t group, uint32_t *count, zet_metric_handle_t *out) {
    if (!*count || *count > group->count) *count = group->count;
    for (uint32_t i = 0; out && i < *count; i++) out[i] = &group->metrics[i];
    return 0;
}

static ze_result_t metric_properties(zet_metric_handle_t metric, zet_metric_properties_t *properties) {
    REQUIRE(properties->stype == ZET_STRUCTURE_TYPE_METRIC_PROPERTIES);
    strcpy(properties->name, metric->name);
    strcpy(properties->resultUnits, metric->unit);
    properties->metricType = metric->meaning == STAMP    ? ZET_METRIC_TYPE_TIMESTAMP
                             : metric->meaning == REASON ? ZET_METRIC_TYPE_RAW
                                                         : ZET_METRIC_TYPE_EVENT;
    return 0;
}

static ze_result_t activate(zet_context_handle_t context, zet_device_handle_t device, uint32_t count,
                            zet_metric_group_handle_t *chosen) {
    REQUIRE(count <= 1 && !streamers[device->index].context);
    REQUIRE(!count || chosen[0]->device == device->index);
    streamers[device->index].active = count ? chosen[0] : NULL;
    return 0;
}

static ze_result_t open_streamer(zet_context_handle_t context, zet_device_handle_t device,
                                 zet_metric_group_handle_t group, zet_metric_streamer_desc_t *desc,
                                 ze_event_handle_t event, zet_metric_streamer_handle_t *out) {
    streamer *made = &streamers[device->index];
    REQUIRE(desc->stype == ZET_STRUCTURE_TYPE_METRIC_STREAMER_DESC);
    REQUIRE(made->active == group && group->sampling == STREAMED && !made->context);
    if (sim_setting("SIM_OPEN_ERROR", 0)) return sim_setting("SIM_OPEN_ERROR", 0);
    if (desc->notifyEveryNReports > LARGEST_BUFFER) return ZE_RESULT_ERROR_UNKNOWN;
    /* A GPU allows one streamer, across all processes. */
    char path[4096];
    snprintf(path, sizeof path, "%s.streamer%d", getenv("SIM_WORK"), device->index);
    int lock = open(path, O_CREAT | O_RDWR, 0600);
    if (flock(lock, LOCK_EX | LOCK_NB)) return close(lock), ZE_RESULT_ERROR_UNKNOWN;
    /* The hardware rounds the period down to a power of two ticks. */
    int64_t ticks = 1;
    while (2 * ticks * 1e9 / device->timer_hz <= desc->samplingPeriod) ticks *= 2;
    *made = (streamer){device, group, context, .period = ticks * 1e9 / device->timer_hz, .next = sim_now(),
                       .capacity = 2 * desc->notifyEveryNReports, .lock = lock, .work = fopen(getenv("SIM_WORK"), "a+")};
    context->children++;
    *out = made;
    return 0;
}

static ze_result_t close_streamer(streamer *self) {
    self->context->children--;
    self->context = NULL;
    close(self->lock);
    fclose(self->work);
    free(self->kernels);
    return 0;
}

static void read_work(streamer *self) {
    char line[1024], address[32], name[900];
    for (long at = ftell(self->work); fgets(line, sizeof line, self->work); at = ftell(self->work)) {
        if (!strchr(line, '\n')) {
            fseek(self->work, at, SEEK_SET);
            break;
        }
        kernel ran = {0};
        REQUIRE(sscanf(line, "%31s %ld %ld %899s", address, &ran.start, &ran.end, name) == 4);
        if (strcmp(address, self->device->pci_address)) continue;
        for (char *part = name; (part = strchr(part, '_')); part++) sscanf(part, "_a%lf_s%lf", &ran.active, &ran.stall);
        /* A kernel that states no end runs until the next starts. */
        kernel *last = self->count ? &self->kernels[self->count - 1] : NULL;
        if (last && last->end == INT64_MAX) last->end = ran.start;
        if (ran.end < 0) ran.end = INT64_MAX;
        self->kernels = realloc(self->kernels, (self->count + 1) * sizeof ran);
        self->kernels[self->count++] = ran;
    }
    clearerr(self->work);
}

static ze_result_t read_data(streamer *self, uint32_t most, size_t *size, uint8_t *raw) {
    REQUIRE(self->context);
    if (!*size) return *size = self->capacity * sizeof(int64_t), 0;
    REQUIRE(raw);
    read_work(self);
    bool drops = !self->dropped && (int64_t)self->count >= sim_setting("SIM_DROP_AFTER", INT64_MAX);
    self->dropped |= drops;
    if (drops) self->next += LOST_REPORTS * self->period;
    size_t used = 0;
    for (int64_t now = sim_now(); self->next <= now && used + sizeof now <= *size; self->next += self->period) {
        memcpy(raw + used, &self->next, sizeof now);
        used += sizeof now;
    }
    *size = used;
    return drops ? ZE_RESULT_WARNING_DROPPED_DATA : 0;
}

static uint64_t stamp(const sim_device *device, int64_t host_ns) {
    uint64_t rate = device->index ? 1 : 2, ticks = sim_ticks(device, host_ns) * rate + sim_setting("SIM_CLOCK_SKEW", 0);
    return sim_low_bits(ticks, 32) * 1000000000 / (device->timer_hz * rate);
}

static zet_typed_value_t whole(uint64_t value) { return (zet_typed_value_t){ZET_VALUE_TYPE_UINT64, {.ui64 = value}}; }
static zet_typed_value_t real(float value) { return (zet_typed_value_t){ZET_VALUE_TYPE_FLOAT32, {.fp32 = value}}; }

static void measure(streamer *self, int64_t from, int64_t to, zet_typed_value_t *out) {
    double busy = 0, active = 0, stall = 0, length = to - from;
    while (self->first < self->count && self->kernels[self->first].end <= from) self->first++;
    for (kernel *ran = self->kernels + self->first; ran < self->kernels + self->count; ran++) {
        int64_t overlap = (ran->end < to ? ran->end : to) - (ran->start > from ? ran->start : from);
        if (overlap > 0) busy += overlap, active += overlap * ran->active, stall += overlap * ran->stall;
    }
    /* A kernel reads 10 bytes in each nanosecond, and three in four of its L3 accesses hit. */
    zet_typed_value_t values[] = {
        [STAMP] = whole(stamp(self->device, to)), [LENGTH] = whole(length),   [ACTIVE] = real(active / length),
        [STALL] = real(stall / length),           [BYTES] = whole(10 * busy), [BUSY] = real(100 * busy / length),
        [HITS] = whole(3 * busy),                 [MISSES] = whole(busy),     [REASON] = whole(1),
        /* The rest of the union is not part of the value. */
        [MHZ] = {ZET_VALUE_TYPE_UINT32, {.ui64 = 0xdead00000000 | 2000}},
    };
    for (uint32_t i = 0; i < self->active->count; i++) out[i] = values[self->active->metrics[i].meaning];
}

/* As in Intel's library, a row is the difference of two reports, and the last is kept for the next call. */
static ze_result_t calculate(zet_metric_group_handle_t group, zet_metric_group_calculation_type_t type, size_t size,
                             const uint8_t *raw, uint32_t *count, zet_typed_value_t *values) {
    streamer *self = &streamers[group->device];
    size_t reports = size / sizeof(int64_t);
    REQUIRE(type == ZET_METRIC_GROUP_CALCULATION_TYPE_METRIC_VALUES && reports && group == self->active);
    if (!*count) return *count = reports * group->count, 0;
    REQUIRE(values && *count >= reports * group->count);
    read_work(self);
    *count = 0;
    for (size_t i = 0; i < reports; i++) {
        int64_t made;
        memcpy(&made, raw + i * sizeof made, sizeof made);
        REQUIRE(made > self->previous);
        if (self->previous) measure(self, self->previous, made, values + *count), *count += group->count;
        self->previous = made;
    }
    return 0;
}

SIM_TABLE(zetGetContextProcAddrTable, zet_context_dditable_t) { table->pfnActivateMetricGroups = activate; }

SIM_TABLE(zetGetMetricGroupProcAddrTable, zet_metric_group_dditable_t) {
    table->pfnGet = get_groups;
    table->pfnGetProperties = group_properties;
    table->pfnCalculateMetricValues = calculate;
}

SIM_TABLE(zetGetMetricProcAddrTable, zet_metric_dditable_t) {
    table->pfnGet = get_metrics;
    table->pfnGetProperties = metric_properties;
}

SIM_TABLE(zetGetMetricStreamerProcAddrTable, zet_metric_streamer_dditable_t) {
    table->pfnOpen = open_streamer;
    table->pfnClose = close_streamer;
    table->pfnReadData = read_data;
}
