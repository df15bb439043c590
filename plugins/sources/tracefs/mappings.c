#include "mappings.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "common/perf/record.h"

#define RING_SIZE ((size_t)256 * 1024)

struct watcher {
    struct lane lane;
    struct pav_symbolizer *symbols;
    struct perf_event_mmap_page *ring;
    uint8_t record[RECORD_MAX_SIZE];
};

static size_t mapped_size(void)
{
    return RING_SIZE + (size_t)getpagesize();
}

static void copy_from_ring(struct watcher *watcher, size_t size)
{
    const uint8_t *data = (const uint8_t *)watcher->ring + getpagesize();
    size_t start = watcher->ring->data_tail % RING_SIZE;
    size_t before_end = MIN(size, RING_SIZE - start);
    memcpy(mempcpy(watcher->record, data + start, before_end), data, size - before_end);
}

static bool pull(struct lane *lane)
{
    struct watcher *watcher = (struct watcher *)lane;
    struct perf_event_mmap_page *ring = watcher->ring;
    if (__atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) == ring->data_tail)
        return false;
    copy_from_ring(watcher, RECORD_HEADER_SIZE);
    size_t size = record_size(watcher->record);
    copy_from_ring(watcher, size);
    __atomic_store_n(&ring->data_tail, ring->data_tail + size, __ATOMIC_RELEASE);
    lane->time = (int64_t)load_u64(watcher->record + size - sizeof(uint64_t));
    return true;
}

static void take(struct lane *lane)
{
    struct watcher *watcher = (struct watcher *)lane;
    struct pav_mapping mapping;
    int32_t pid;
    pav_symbolizer_set_time(watcher->symbols, lane->time);
    if (record_type(watcher->record) == PERF_RECORD_MMAP2 &&
        mmap_record_parse(&mapping, &pid, watcher->record))
        pav_symbolizer_map(watcher->symbols, pid, &mapping);
    struct task_record task;
    if (record_type(watcher->record) == PERF_RECORD_EXIT &&
        task_record_parse(&task, watcher->record) && task.pid == task.tid)
        pav_symbolizer_exit(watcher->symbols, task.pid);
}

static void watcher_free(gpointer watcher)
{
    munmap(((struct watcher *)watcher)->ring, mapped_size());
    g_free(watcher);
}

/* The mapping keeps the event alive. */
static void *open_ring(int32_t pid, int cpu)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .inherit = true,
        .exclude_kernel = true,
        .mmap = true,
        .mmap2 = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return MAP_FAILED;
    void *ring = mmap(NULL, mapped_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return ring;
}

GPtrArray *mappings_follow(struct ftrace *ftrace, int32_t pid)
{
    g_autoptr(GPtrArray) watchers = g_ptr_array_new_with_free_func(watcher_free);
    for (int cpu = 0; cpu < get_nprocs_conf(); cpu++) {
        void *ring = open_ring(pid, cpu);
        if (ring == MAP_FAILED)
            continue;
        struct watcher *watcher = g_new(struct watcher, 1);
        watcher->lane = (struct lane){.pull = pull, .take = take};
        watcher->symbols = ftrace->symbols;
        watcher->ring = ring;
        g_ptr_array_add(watchers, watcher);
        ftrace_add_lane(ftrace, &watcher->lane);
    }
    return watchers->len ? g_steal_pointer(&watchers) : NULL;
}
