/* The events that perf knows by name on every processor. */
#include "counters.h"

#include "common/tracepoints/tracepoint.h"

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define CACHE(cache, operation, result)                                                            \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |    \
                            PERF_COUNT_HW_CACHE_RESULT_##result << 16

const struct counter known_counters[] = {
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "A timer's tick while on a CPU"},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), "A tick of the thread's own CPU time"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "A page fault"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "A page fault served from memory"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "A page fault that waited for storage"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "A thread left its CPU"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "A thread moved to another CPU"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "The kernel fixed an unaligned access"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "The kernel emulated an instruction"},
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS)},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES)},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"L1-dcache-loads", NULL, CACHE(L1D, READ, ACCESS)},
    {"L1-dcache-load-misses", NULL, CACHE(L1D, READ, MISS)},
    {"L1-dcache-stores", NULL, CACHE(L1D, WRITE, ACCESS)},
    {"L1-icache-load-misses", NULL, CACHE(L1I, READ, MISS)},
    {"LLC-loads", NULL, CACHE(LL, READ, ACCESS)},
    {"LLC-load-misses", NULL, CACHE(LL, READ, MISS)},
    {"LLC-stores", NULL, CACHE(LL, WRITE, ACCESS)},
    {"LLC-store-misses", NULL, CACHE(LL, WRITE, MISS)},
    {"dTLB-loads", NULL, CACHE(DTLB, READ, ACCESS)},
    {"dTLB-load-misses", NULL, CACHE(DTLB, READ, MISS)},
    {"dTLB-store-misses", NULL, CACHE(DTLB, WRITE, MISS)},
    {"iTLB-load-misses", NULL, CACHE(ITLB, READ, MISS)},
    {0},
};

const struct counter *counter_by_name(const char *name)
{
    for (const struct counter *counter = known_counters; counter->name; counter++)
        if (g_str_equal(name, counter->name) || g_strcmp0(name, counter->alias) == 0)
            return counter;
    return NULL;
}

const struct counter *counter_by_attr(const struct perf_event_attr *attr)
{
    /* On a processor with two kinds of core, the upper half says which. */
    uint64_t config = attr->config & PERF_HW_EVENT_MASK;
    for (const struct counter *counter = known_counters; counter->name; counter++)
        if (counter->type == attr->type && counter->config == config)
            return counter;
    return NULL;
}

bool counter_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

const struct pav_event *counter_declare(const struct perf_event_attr *attr,
                                        struct pav_instance *self, const char *name,
                                        const char *const *aliases)
{
    const struct pav_field own[N_COUNTER_FIELDS] = {
        [COUNTER_PERIOD] = PAV_FIELD(.name = "period", .kind = PAV_UINT, .flags = PAV_FIELD_DEFAULT,
                                     .unit = counter_is_clock(attr) ? "ns" : NULL,
                                     .help = "How much was counted since the previous sample"),
        [COUNTER_IP] = PAV_FIELD(.name = "ip", .kind = PAV_UINT, .flags = PAV_FIELD_HEX,
                                 .help = "The instruction"),
        [COUNTER_ADDR] = PAV_FIELD(.name = "addr", .kind = PAV_UINT, .flags = PAV_FIELD_HEX,
                                   .help = "The memory that it touched, if known"),
    };
    g_autoptr(GArray) fields = g_array_new(TRUE, TRUE, sizeof(struct pav_field));
    g_array_append_vals(fields, own, N_COUNTER_FIELDS);
    task_fields_append(fields, self->run->flags & PAV_RUN_LIVE || layout_of(attr).cgroup);

    const struct counter *known = counter_by_attr(attr);
    struct pav_declaration declaration = {.size = sizeof declaration,
                                          .name = name,
                                          .aliases = aliases,
                                          .help = known ? known->help : NULL,
                                          .fields = &g_array_index(fields, struct pav_field, 0)};
    return self->host->declare(self, &declaration);
}
