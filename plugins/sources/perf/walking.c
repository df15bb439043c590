#include "walking.h"

#include <fcntl.h>
#include <unistd.h>

#define START_UP_TIME PAV_SECOND

/* What runs the walkers for a channel's samples. */
enum route { BY_GENERATED_PROGRAM, BY_FILTER, BY_FORK_TRACEPOINT, NO_ROUTE };

static enum route route_of(const struct channel *channel)
{
    const struct perf_event_attr *attr = &channel->attr;
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT)
        return BY_GENERATED_PROGRAM;
    if (attr->type != PERF_TYPE_TRACEPOINT)
        return BY_FILTER;
    return channel->tracepoint && g_str_equal(channel->tracepoint->name, "sched:sched_process_fork")
               ? BY_FORK_TRACEPOINT
               : NO_ROUTE;
}

/* The source's own samples, of blocked threads, are walked just before too. */
static void join(void *walkers, const struct channel *channel, struct pav_capture *capture)
{
    enum route route = route_of(channel);
    if (route == BY_GENERATED_PROGRAM)
        walkers_join_later(walkers, capture);
    else if (route == NO_ROUTE)
        walkers_join_none(walkers, capture);
    else
        walkers_join_earlier(walkers, capture);
}

void walking_plan(struct plan *plan)
{
    plan->walkers = walkers_new(plan->self, plan->stream->symbols);
    plan->stream->channels.amender = (struct amender){join, plan->walkers};
}

static bool names_interpreter(const char *text)
{
    return text &&
           (strstr(text, "python") || strstr(text, "node") || g_str_has_suffix(text, ".py"));
}

static bool is_script(const char *path)
{
    char start[2];
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return false;
    bool is_marked = read(fd, start, sizeof start) == sizeof start && memcmp(start, "#!", 2) == 0;
    close(fd);
    return is_marked;
}

/* A wrong guess costs only the time to load the walkers, or the frames of the first moment. */
static bool may_start_interpreter(const struct pav_run *run)
{
    if (run->target != PAV_TARGET_COMMAND)
        return false;
    for (const char *const *word = run->command; *word; word++)
        if (names_interpreter(*word))
            return true;
    return is_script(run->program);
}

/* Node's event loop alone takes 12 KiB, and up to Python 3.10 each call takes half of one. Only
 * root's buffers have room for more. */
uint32_t walking_stack_size(const struct plan *plan)
{
    enum { LARGEST = 63 << 10 };
    const struct pav_run *run = plan->self->run;
    uint32_t chosen = (uint32_t)pav_option_int(plan->self, "stack-size");
    g_autofree char *target = run->program ? g_file_read_link(run->program, NULL) : NULL;
    g_autofree char *name =
        run->program ? g_path_get_basename(target ? target : run->program) : NULL;
    return geteuid() == 0 && names_interpreter(name) ? MIN(2 * chosen, LARGEST) : chosen;
}

void walking_start(struct plan *plan, const struct target_set *target)
{
    if (!plan->needs_mappings)
        return;
    walkers_start(plan->walkers, target);
    for (guint i = 0; i < plan->openings->len; i++) {
        struct opening *opening = &g_array_index(plan->openings, struct opening, i);
        if (!(opening->channel->attr.sample_type & PERF_SAMPLE_STACK_USER))
            continue;
        enum route route = route_of(opening->channel);
        if (route == BY_FORK_TRACEPOINT)
            walkers_walk_forks(plan->walkers);
        int filter = route == BY_FILTER
                         ? walkers_filter_fd(plan->walkers, opening->ring == RING_WAIT_STACKS)
                         : -1;
        if (filter >= 0)
            opening->program = filter;
    }
    if (may_start_interpreter(plan->self->run)) {
        walkers_load(plan->walkers);
        plan->urgent_until = pav_now() + START_UP_TIME;
    }
}

void walking_expect(struct plan *plan, int32_t pid)
{
    if (plan->needs_mappings && plan->uses_bpf)
        pav_symbolizer_read_process(plan->stream->symbols, pid);
}

bool walking_is_urgent(const struct plan *plan)
{
    return plan->urgent_until && pav_now() < plan->urgent_until;
}
