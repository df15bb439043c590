#include "calls.h"

#include <pavcore/helpers.h>

#include "probe-lines.h"

/* The kernel takes a time quadratic in an event's probes to define it, and about as long to close
 * an event as to define this many. */
#define PROBES_PER_EVENT 1000
/* On x86-64, the system call by which a return probe enters the kernel. */
#define URETPROBE_SYSCALL "335"

/* Every input has its value and the thread in its first columns, and then fields of its own. */
enum { COLUMN_VALUE, COLUMN_PID, COLUMN_TID, COLUMN_FIELDS };
/* What inputs deliver, besides the values of enum probe_kind. */
enum { INPUT_SAMPLES = N_PROBE_KINDS, INPUT_SYSTEM_CALLS };

struct calls {
    struct calls_plan plan;
    struct census *census;
    struct tracker *tracker;
    struct callee *callees;
    GByteArray *inputs;   /* What each of them delivers. */
    uint64_t load_offset; /* Of the program, in the process that made the last call. */
    uint64_t *counted;
    uint64_t *omitted;
};

static uint32_t add_input(struct calls *calls, struct pav_instance *self, uint8_t kind,
                          const char *subject, const char *const *request)
{
    uint32_t input = self->host->subscribe(self, subject, request ? 0 : PAV_INPUT_OPTIONAL);
    if (request)
        self->host->request(self, input, request);
    self->host->want(self, input, NULL, PAV_ROLE_PID, 0);
    self->host->want(self, input, NULL, PAV_ROLE_TID, 0);
    g_byte_array_append(calls->inputs, &kind, 1);
    return input;
}

static void request_probes(struct calls *calls, struct pav_instance *self, enum probe_kind kind,
                           const GPtrArray *lines)
{
    static const char *const names[N_PROBE_KINDS] = {"entries", "returns", "branches"};
    for (guint first = 0; first < lines->len; first += PROBES_PER_EVENT) {
        const char *request[PROBES_PER_EVENT + 1] = {NULL};
        memcpy(request, lines->pdata + first,
               MIN(lines->len - first, PROBES_PER_EVENT) * sizeof *request);
        g_autofree char *subject = g_strdup_printf("probes:%s-%s-%u", self->name, names[kind],
                                                   first / PROBES_PER_EVENT + 1);
        uint32_t input = add_input(calls, self, kind, subject, request);
        for (const char *const *field = probe_fields(kind); *field; field++)
            self->host->want(self, input, *field, PAV_ROLE_NONE, 0);
    }
}

struct calls *calls_new(struct pav_instance *self, const struct calls_plan *plan,
                        struct census *census)
{
    struct probe_lines probes = probe_lines_write(plan);
    struct calls *calls = g_new(struct calls, 1);
    *calls = (struct calls){
        .plan = *plan,
        .census = census,
        .tracker = tracker_new(&census->tree),
        .callees = probes.callees,
        .inputs = g_byte_array_new(),
        .counted = self->host->counter(self, "calls"),
        .omitted = self->host->counter(self, "omitted-calls"),
    };
    for (enum probe_kind kind = 0; kind < N_PROBE_KINDS; kind++) {
        request_probes(calls, self, kind, probes.lines[kind]);
        g_ptr_array_unref(probes.lines[kind]);
    }
    uint32_t samples = add_input(calls, self, INPUT_SAMPLES, "cpu-clock", NULL);
    self->host->want(self, samples, "ip", PAV_ROLE_NONE, 0);
    if (plan->hotspots)
        self->host->add_flags(self, samples, PAV_INPUT_STACKS);
    uint32_t system_calls =
        add_input(calls, self, INPUT_SYSTEM_CALLS, "raw_syscalls:sys_enter", NULL);
    self->host->require(self, system_calls, "id", PAV_NOT_EQUAL, URETPROBE_SYSCALL);
    return calls;
}

void calls_free(struct calls *calls)
{
    if (!calls)
        return;
    tracker_free(calls->tracker);
    g_byte_array_unref(calls->inputs);
    g_free(calls->callees);
    g_free(calls);
}

static uint64_t field(const struct pav_batch *batch, uint32_t row, unsigned index)
{
    return batch->columns[COLUMN_FIELDS + index][row].as.u;
}

static void count_site(struct calls *calls, const struct call *call)
{
    /* The byte before a return address belongs to the call. */
    uint64_t address = call->return_address - calls->load_offset - 1;
    const struct entry_point *caller = executable_entry_at(calls->plan.program, address);
    if (caller)
        census_add_site(calls->census,
                        (struct return_site){caller->routine, call->callee->routine,
                                             address + 1 - caller->function->address, 1, address});
}

static void take_entry(struct calls *calls, struct thread_id thread, const struct pav_batch *batch,
                       uint32_t row)
{
    uint64_t id = field(batch, row, ENTRY_ID);
    if (id >= calls->plan.program->entries->len)
        return;
    struct call call = {&calls->callees[id], field(batch, row, ENTRY_SP),
                        field(batch, row, ENTRY_IP), field(batch, row, ENTRY_RETURN_ADDRESS)};
    for (unsigned i = 0; i < KEY_ARGUMENTS; i++)
        call.arguments[i] = field(batch, row, ENTRY_ARGUMENTS + i);
    calls->load_offset = call.ip - executable_entry(calls->plan.program, id)->function->address;
    bool placed = tracker_enter(calls->tracker, thread, batch->times[row], &call);
    count_site(calls, &call);
    pav_count(placed ? calls->counted : calls->omitted, 1);
}

static void take_sample(struct calls *calls, struct thread_id thread, const struct pav_batch *batch,
                        uint32_t row)
{
    uint64_t ip = field(batch, row, 0);
    uint32_t routine = executable_routine_at(calls->plan.program, ip - calls->load_offset);
    if (routine != ROUTINE_NONE && !routines_at(calls->plan.routines, routine)->probed[BAD])
        ++*census_unprobed(calls->census, routine);
    uint32_t charged =
        tracker_sample(calls->tracker, thread, batch->times[row], ip, routine != ROUTINE_NONE);
    if (calls->plan.hotspots && charged != ROUTINE_NONE)
        hotspots_take(calls->plan.hotspots, charged, batch, row);
}

void calls_take(struct calls *calls, const struct pav_batch *batch, uint32_t row)
{
    struct thread_id thread = {batch->columns[COLUMN_PID][row].as.u,
                               batch->columns[COLUMN_TID][row].as.u};
    switch (calls->inputs->data[batch->ids[row]]) {
    case PROBE_ENTRY:
        take_entry(calls, thread, batch, row);
        break;
    case PROBE_RETURN:
        tracker_leave(calls->tracker, thread, batch->times[row],
                      field(batch, row, RETURN_SP) - field(batch, row, RETURN_POPPED),
                      field(batch, row, RETURN_RESULT));
        break;
    case PROBE_BRANCH:
        zoom_count(calls->plan.zoom, calls->census, field(batch, row, BRANCH_ID),
                   field(batch, row, BRANCH_FLAGS));
        return;
    case INPUT_SYSTEM_CALLS:
        tracker_enter_kernel(calls->tracker, thread);
        return;
    default:
        calls->census->sample_period = batch->columns[COLUMN_VALUE][row].as.u;
        take_sample(calls, thread, batch, row);
        return;
    }
    calls->census->events++;
}

void calls_lose(struct calls *calls)
{
    tracker_lose(calls->tracker);
}

void calls_finish(struct calls *calls)
{
    tracker_finish(calls->tracker);
}
