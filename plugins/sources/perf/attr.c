/* The system call, and the parts of its argument that all of our events share. */
#include "attr.h"

#include <pavcore/stacks.h>

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

struct perf_event_attr attr_new(uint32_t type, uint64_t config)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = type,
        .config = config,
        .sample_period = 1,
        .sample_type =
            PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
        .read_format = PERF_FORMAT_LOST,
        .disabled = true,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

void attr_exclude_kernel(struct perf_event_attr *attr)
{
    attr->exclude_kernel = true;
    attr->exclude_hv = true;
    attr->exclude_callchain_kernel = true;
}

void attr_add_user_stack(struct perf_event_attr *attr, uint32_t size)
{
    attr->sample_regs_user = pav_capture_register_mask();
    if (attr->sample_regs_user) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_stack_user = size - size % sizeof(uint64_t);
        attr->exclude_callchain_user = true;
    } else {
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN; /* Frame pointers are all that is left. */
    }
}

void attr_add_kernel_stack(struct perf_event_attr *attr)
{
    if (!attr->exclude_kernel)
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
}

int attr_open(const struct perf_event_attr *attr, int tid, int cpu, int leader)
{
    struct perf_event_attr copy = *attr;
    long fd = syscall(SYS_perf_event_open, &copy, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 && errno == EINVAL) {
        copy.read_format &= ~PERF_FORMAT_LOST; /* Before Linux 6.0. */
        fd = syscall(SYS_perf_event_open, &copy, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
    }
    return (int)fd;
}

int attr_try(const struct perf_event_attr *attr)
{
    int fd = attr_open(attr, 0, -1, -1);
    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}
