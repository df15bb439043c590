/* kernel:exec: a program has been loaded, and is about to run its first instruction. */
#include "output.bpf.h"

struct linux_binprm {
    const char *filename;
} RELOCATED;

struct mm_struct {
    unsigned long arg_start, arg_end;
} RELOCATED;

struct task_struct___memory {
    struct mm_struct *mm;
} RELOCATED;

SEC("raw_tp/sched_process_exec")
int exec_done(struct bpf_raw_tracepoint_args *context)
{
    if (!target_has_current())
        return 0;
    struct exec_record *record = begin_record(RECORD_EXEC, sizeof *record, now(), UNKNOWN_DURATION);
    if (!record)
        return 0;
    struct task_struct *task = current_task();
    describe_owner(&record->head.owner, task);
    record->parent = visible_id(BPF_CORE_READ(task, real_parent, group_leader));
    struct linux_binprm *program = (struct linux_binprm *)context->args[2];
    bpf_probe_read_kernel_str(record->path, sizeof record->path, BPF_CORE_READ(program, filename));

    struct task_struct___memory *process = (struct task_struct___memory *)task;
    struct mm_struct *memory = BPF_CORE_READ(process, mm);
    uint64_t start = BPF_CORE_READ(memory, arg_start);
    uint64_t size = BPF_CORE_READ(memory, arg_end) - start;
    record->argv_size = size;
    if (size > sizeof record->argv)
        size = sizeof record->argv;
    barrier_var(
        size); /* Or it is copied before the test, and Linux 6.1 loses track of its range. */
    if (bpf_probe_read_user(record->argv, size, (const void *)start) != 0)
        record->argv_size = 0;
    end_record(record);
    return 0;
}
