#include "tasks.h"

static enum task_outcome take_exit(struct threads *threads, struct pav_symbolizer *symbols,
                                   const struct task_record *task)
{
    bool is_detached = threads_get(threads, task->tid)->awaits_mapping;
    threads_exit(threads, task->tid);
    if (task->pid == task->tid)
        pav_symbolizer_exit(symbols, task->pid);
    return is_detached ? TASK_DETACHED : TASK_FOLLOWED;
}

static enum task_outcome take_task(struct threads *threads, struct pav_symbolizer *symbols,
                                   const uint8_t *record)
{
    struct task_record task;
    if (!task_record_parse(&task, record))
        return TASK_MALFORMED;
    if (record_type(record) == PERF_RECORD_EXIT)
        return take_exit(threads, symbols, &task);
    threads_fork(threads, task.parent_pid, task.parent_tid, task.pid, task.tid);
    /* perf makes up such a FORK for a process that was there already, with mappings of its own. */
    if (!(record_misc(record) & PERF_RECORD_MISC_FORK_EXEC))
        pav_symbolizer_fork(symbols, task.parent_pid, task.pid);
    return TASK_FOLLOWED;
}

static enum task_outcome take_comm(struct threads *threads, struct pav_symbolizer *symbols,
                                   const uint8_t *record)
{
    struct comm_record comm;
    if (!comm_record_parse(&comm, record))
        return TASK_MALFORMED;
    bool is_exec = record_misc(record) & PERF_RECORD_MISC_COMM_EXEC;
    threads_rename(threads, comm.pid, comm.tid, comm.comm, is_exec);
    if (is_exec)
        pav_symbolizer_exec(symbols, comm.pid);
    return TASK_FOLLOWED;
}

static enum task_outcome take_mapping(struct threads *threads, struct pav_symbolizer *symbols,
                                      const uint8_t *record)
{
    struct pav_mapping mapping;
    int32_t pid;
    if (!mmap_record_parse(&mapping, &pid, record))
        return TASK_MALFORMED;
    uint16_t mode = record_misc(record) & PERF_RECORD_MISC_CPUMODE_MASK;
    if (record_misc(record) & PERF_RECORD_MISC_MMAP_DATA || mode == PERF_RECORD_MISC_GUEST_KERNEL)
        return TASK_FOLLOWED;
    /* Events of the whole machine go on after a thread's own have been taken away. */
    if (threads_map(threads, pid, mapping.path))
        pav_symbolizer_exec(symbols, pid);
    pav_symbolizer_map(symbols, pid, &mapping);
    return TASK_FOLLOWED;
}

enum task_outcome tasks_apply(struct threads *threads, struct pav_symbolizer *symbols,
                              const uint8_t *record)
{
    switch (record_type(record)) {
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return take_task(threads, symbols, record);
    case PERF_RECORD_COMM:
        return take_comm(threads, symbols, record);
    default:
        return take_mapping(threads, symbols, record);
    }
}

struct pav_stack *tasks_stack(struct pav_symbolizer *symbols, const struct channel *channel,
                              const uint8_t *record, bool walk_now)
{
    struct sample sample;
    sample_parse(&sample, record, &channel->attr, &channel->layout);
    sample.capture.flags |=
        (channel->at_entry ? PAV_CAPTURE_AT_ENTRY : 0) | (walk_now ? PAV_CAPTURE_UNWIND_NOW : 0);
    if (channel->amender.amend)
        channel->amender.amend(channel->amender.context, channel, &sample.capture);
    return pav_symbolizer_stack(symbols, &sample.capture);
}
