/* Keeps track of which process has which file where. */
#include <pavcore/helpers.h>
#include <pavcore/stacks.h>

#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "common/symbols/files.h"
#include "common/symbols/process.h"
#include "stacks/copied-text.h"
#include "stacks/kernel.h"
#include "stacks/perf-map.h"
#include "stacks/resolver.h"

/* A process's last samples can follow its exit record, so this many are remembered after it. */
#define EXITED_KEPT 1024
#define TRIM_INTERVAL (2 * G_TIME_SPAN_SECOND)

struct process {
    struct space *space;
    struct perf_map *perf_map; /* NULL until its first stack. */
    struct runtimes *runtimes; /* NULL until they are first looked for. */
    int64_t born;              /* The uptime of its fork or exec; 0 if unknown. */
    bool awaits_program;       /* It has run exec, and has not mapped anything since. */
    uint64_t program_start;    /* Of the first thing that it mapped then; or 0. */
    uint64_t exit_number;      /* 0 while its main thread runs. */
    bool has_late_stack;       /* One came after that, and since the last trim. */
    int64_t exec_noticed;      /* The uptime at which /proc first showed another program; or 0. */
    size_t n_deleted;          /* How many of its regions were of deleted files, */
    GHashTable *inodes;        /* and what /proc showed when that last changed; or NULL. */
};

struct pav_symbolizer {
    struct resolver resolver;
    GHashTable *processes; /* By pid. */
    struct process *kernel;
    int32_t exited[EXITED_KEPT]; /* Pids, by exit number. */
    uint64_t n_exits;
    int64_t time; /* Of what is told next; 0 if unknown. */
    int64_t last_trim;
    struct runtime_watcher watcher;
    GHashTable *pending; /* The pids whose runtimes the watcher is still waiting for. */
    uint8_t *runtime_buffer;
    bool ignores_mappings;
    bool has_mappings; /* Until then, stacks may not be wanted, so no file is opened. */
};

static void process_free(gpointer data)
{
    struct process *process = data;
    runtimes_unref(process->runtimes);
    perf_map_unref(process->perf_map);
    space_unref(process->space);
    g_clear_pointer(&process->inodes, g_hash_table_unref);
    g_free(process);
}

static struct process *find_process(const struct pav_symbolizer *symbolizer, int32_t pid)
{
    return g_hash_table_lookup(symbolizer->processes, GINT_TO_POINTER(pid));
}

/* The uptime of what is being told; 0 if unknown. */
static int64_t take_time(struct pav_symbolizer *symbolizer)
{
    int64_t time = symbolizer->resolver.live ? symbolizer->time : 0;
    symbolizer->time = 0;
    if (!time)
        return 0;
    int64_t age = g_get_monotonic_time() - time / PAV_MICROSECOND;
    return uptime_now() - age;
}

static int64_t known_or_now(int64_t time)
{
    return time ? time : uptime_now();
}

static void find_runtimes(struct pav_symbolizer *symbolizer, struct process *process, int32_t pid)
{
    if (!symbolizer->resolver.live || pid == PAV_KERNEL_PID)
        return;
    if (!process->runtimes)
        process->runtimes = runtimes_new(pid);
    runtimes_update(process->runtimes, process->space, symbolizer->watcher);
    if (symbolizer->watcher.visit && runtimes_are_pending(process->runtimes))
        g_hash_table_add(symbolizer->pending, GINT_TO_POINTER(pid));
}

static void end_runtimes(const struct pav_symbolizer *symbolizer, const struct process *process)
{
    if (process && process->runtimes)
        runtimes_end(process->runtimes, symbolizer->watcher);
}

/* Returns whether there is nothing more to wait for. */
static gboolean retry_runtimes(gpointer pid, gpointer unused, gpointer data)
{
    struct pav_symbolizer *symbolizer = data;
    const struct process *process = find_process(symbolizer, GPOINTER_TO_INT(pid));
    if (!process || !process->runtimes)
        return TRUE;
    runtimes_update(process->runtimes, process->space, symbolizer->watcher);
    return !runtimes_are_pending(process->runtimes);
}

/* Takes over the reference to `space`. */
static struct process *reset_process(struct pav_symbolizer *symbolizer, int32_t pid,
                                     struct space *space, int64_t born)
{
    const struct process *former = find_process(symbolizer, pid);
    if (former && former->perf_map)
        perf_map_end(former->perf_map, known_or_now(born));
    end_runtimes(symbolizer, former);
    struct process *process = g_new(struct process, 1);
    *process = (struct process){.space = space, .born = born};
    g_hash_table_insert(symbolizer->processes, GINT_TO_POINTER(pid), process);
    return process;
}

/* The kernel reports no unmapping, so /proc is asked whether a deleted library is still loaded. */
static void mark_needed(struct process *process, int32_t pid, int64_t now)
{
    size_t n_regions, n_deleted = 0;
    const struct region *regions = space_regions(process->space, &n_regions);
    for (size_t i = 0; i < n_regions; i++)
        n_deleted += regions[i].module->is_deleted;
    if (n_deleted != process->n_deleted) {
        g_clear_pointer(&process->inodes, g_hash_table_unref);
        process->inodes = process_mapped_inodes(pid);
        process->n_deleted = n_deleted;
    }
    for (size_t i = 0; i < n_regions; i++) {
        struct module *module = regions[i].module;
        if (!module->is_deleted || !process->inodes ||
            g_hash_table_contains(process->inodes, GSIZE_TO_POINTER(module->inode)))
            module->last_needed = now;
    }
}

/* If stacks are being named, this is left for the next call, which must not wait. */
static void trim_modules(struct pav_symbolizer *symbolizer)
{
    if (!g_mutex_trylock(&naming_lock))
        return;
    int64_t now = symbolizer->last_trim = g_get_monotonic_time();
    modules_notice_deletions(symbolizer->resolver.modules);
    GHashTableIter each;
    gpointer pid, value;
    for (g_hash_table_iter_init(&each, symbolizer->processes);
         g_hash_table_iter_next(&each, &pid, &value);) {
        struct process *process = value;
        if (!process->exit_number || process->has_late_stack)
            mark_needed(process, GPOINTER_TO_INT(pid), now);
        else if (process->runtimes && !process_is_running(GPOINTER_TO_INT(pid))) {
            end_runtimes(symbolizer, process);
            g_clear_pointer(&process->runtimes, runtimes_unref);
        }
        process->has_late_stack = false;
    }
    modules_trim(symbolizer->resolver.modules, now);
    g_mutex_unlock(&naming_lock);
}

void pav_symbolizer_tick(struct pav_symbolizer *symbolizer)
{
    g_hash_table_foreach_remove(symbolizer->pending, retry_runtimes, symbolizer);
    if (g_get_monotonic_time() - symbolizer->last_trim >= TRIM_INTERVAL ||
        modules_need_trim(symbolizer->resolver.modules))
        trim_modules(symbolizer);
}

void pav_symbolizer_stop(struct pav_symbolizer *symbolizer)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, symbolizer->processes);
    for (gpointer value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct process *process = value;
        if (process->runtimes)
            runtimes_stop(process->runtimes);
    }
}

struct pav_symbolizer *pav_symbolizer_new(const char *symfs, uint32_t flags)
{
    bool live = flags & PAV_SYMBOLIZER_LIVE;
    struct pav_symbolizer *symbolizer = g_new0(struct pav_symbolizer, 1);
    struct resolver *resolver = &symbolizer->resolver;
    resolver->symfs = symfs && *symfs ? g_strdup(symfs) : NULL;
    resolver->live = live;
    resolver->arch = arch_native();
    resolver->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    resolver->kernel = live ? kernel_running() : kernel_new();
    resolver->modules = modules_new(live);
    frame_builder_init(&resolver->builder);
    resolver->interleaver = interleaver_new();
    resolver->cache = stack_cache_new();
    symbolizer->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    symbolizer->kernel = reset_process(symbolizer, PAV_KERNEL_PID, space_new(), 0);
    symbolizer->pending = g_hash_table_new(NULL, NULL);
    symbolizer->runtime_buffer = g_malloc_n(MAX_RUNTIMES, PAV_MAX_RUNTIME_DATA);
    pav_symbolizer_add_flags(symbolizer, flags);
    return symbolizer;
}

void pav_symbolizer_free(struct pav_symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    struct resolver *resolver = &symbolizer->resolver;
    g_hash_table_unref(symbolizer->processes);
    g_hash_table_unref(symbolizer->pending);
    g_free(symbolizer->runtime_buffer);
    frame_builder_clear(&resolver->builder);
    interleaver_free(resolver->interleaver);
    stack_cache_free(resolver->cache);
    modules_free(resolver->modules);
    kernel_free(resolver->kernel);
    g_hash_table_unref(resolver->build_ids);
    g_free(resolver->symfs);
    g_free(symbolizer);
}

void pav_symbolizer_set_arch(struct pav_symbolizer *symbolizer, const char *name)
{
    g_mutex_lock(&naming_lock);
    symbolizer->resolver.arch = arch_by_name(name);
    g_mutex_unlock(&naming_lock);
}

void pav_symbolizer_set_host(struct pav_symbolizer *symbolizer, const char *name,
                             const char *release)
{
    g_mutex_lock(&naming_lock);
    struct utsname here;
    uname(&here);
    if (name)
        symbolizer->resolver.other_host = strcmp(name, here.nodename) != 0;
    if (release)
        symbolizer->resolver.other_kernel = strcmp(release, here.release) != 0;
    g_mutex_unlock(&naming_lock);
}

void pav_symbolizer_set_recording(struct pav_symbolizer *symbolizer, int32_t fd)
{
    g_mutex_lock(&naming_lock);
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        symbolizer->resolver.recorded = file_time(status.st_mtim);
    g_mutex_unlock(&naming_lock);
}

void pav_symbolizer_expect_build_id(struct pav_symbolizer *symbolizer, const char *path,
                                    const uint8_t *id, uint64_t size)
{
    g_mutex_lock(&naming_lock);
    char *text = build_id_text(id, size);
    if (text)
        g_hash_table_insert(symbolizer->resolver.build_ids, g_strdup(path), text);
    g_mutex_unlock(&naming_lock);
}

void pav_symbolizer_set_kallsyms(struct pav_symbolizer *symbolizer, const char *text)
{
    if (!symbolizer->resolver.live)
        kernel_take_text(symbolizer->resolver.kernel, g_strdup(text ? text : ""));
}

void pav_symbolizer_add_flags(struct pav_symbolizer *symbolizer, uint32_t flags)
{
    if (flags & PAV_SYMBOLIZER_NO_STACKS)
        symbolizer->ignores_mappings = true;
    if (flags & PAV_SYMBOLIZER_PLUMBING)
        symbolizer->resolver.shows_plumbing = true;
}

void pav_symbolizer_watch_runtimes(struct pav_symbolizer *symbolizer, pav_runtime_visitor visit,
                                   void *context)
{
    symbolizer->watcher = (struct runtime_watcher){visit, context};
}

void pav_symbolizer_set_time(struct pav_symbolizer *symbolizer, int64_t time)
{
    symbolizer->time = time;
}

/* perf names the kernel's mapping after a symbol, and gives that symbol's address as the offset. */
static void describe_kernel(struct pav_symbolizer *symbolizer, const struct pav_mapping *mapping)
{
    if (mapping->build_id)
        pav_symbolizer_expect_build_id(symbolizer, PAV_KERNEL_PATH, mapping->build_id,
                                       mapping->build_id_size);
    kernel_set_anchor(symbolizer->resolver.kernel, mapping->path + strlen(PAV_KERNEL_PATH),
                      mapping->offset);
}

static bool is_copied_text(const struct pav_symbolizer *symbolizer, int32_t pid,
                           const struct pav_mapping *mapping)
{
    const struct process *process = find_process(symbolizer, pid);
    const struct region *region = process ? space_find(process->space, mapping->start) : NULL;
    if (!region)
        return false;
    const struct region *program = space_find(process->space, process->program_start);
    return copied_text_replaces(pid, mapping, region, program && program->module == region->module,
                                symbolizer->resolver.live);
}

void pav_symbolizer_map(struct pav_symbolizer *symbolizer, int32_t pid,
                        const struct pav_mapping *mapping)
{
    if (g_str_has_prefix(mapping->path, PAV_KERNEL_PATH)) {
        if (!symbolizer->resolver.live)
            describe_kernel(symbolizer, mapping);
        return;
    }
    struct region region = {.start = mapping->start, .offset = mapping->offset};
    if (symbolizer->ignores_mappings || !mapping->length ||
        !g_uint64_checked_add(&region.end, mapping->start, mapping->length) ||
        is_copied_text(symbolizer, pid, mapping)) {
        symbolizer->time = 0;
        return;
    }
    if (modules_need_trim(symbolizer->resolver.modules))
        trim_modules(symbolizer);
    region.module = modules_intern(symbolizer->resolver.modules, pid, mapping,
                                   boot_time() + known_or_now(take_time(symbolizer)));

    struct process *process = find_process(symbolizer, pid);
    if (!process)
        process = reset_process(symbolizer, pid, space_new(), 0);
    process->space = space_map(process->space, &region);
    if (process->awaits_program && region.module->is_file)
        process->program_start = mapping->start;
    process->awaits_program &= !process->program_start;
    symbolizer->has_mappings = true;
    if (symbolizer->watcher.visit && region.module->is_file)
        find_runtimes(symbolizer, process, pid);
}

void pav_symbolizer_fork(struct pav_symbolizer *symbolizer, int32_t parent, int32_t child)
{
    int64_t born = take_time(symbolizer);
    if (parent == child || child == PAV_KERNEL_PID)
        return;
    if (symbolizer->resolver.live && symbolizer->has_mappings && !find_process(symbolizer, parent))
        pav_symbolizer_read_process(symbolizer, parent);
    const struct process *original = find_process(symbolizer, parent);
    struct process *copy =
        reset_process(symbolizer, child, original ? space_ref(original->space) : space_new(), born);
    copy->program_start = original ? original->program_start : 0;
    if (symbolizer->watcher.visit)
        find_runtimes(symbolizer, copy, child);
}

void pav_symbolizer_exec(struct pav_symbolizer *symbolizer, int32_t pid)
{
    if (pid != PAV_KERNEL_PID)
        reset_process(symbolizer, pid, space_new(), take_time(symbolizer))->awaits_program = true;
}

void pav_symbolizer_exit(struct pav_symbolizer *symbolizer, int32_t pid)
{
    int64_t time = take_time(symbolizer);
    struct process *process = find_process(symbolizer, pid);
    if (!process || process == symbolizer->kernel)
        return;
    if (process->perf_map)
        perf_map_lose_leader(process->perf_map, known_or_now(time));
    process->exit_number = ++symbolizer->n_exits;

    int32_t *slot = &symbolizer->exited[symbolizer->n_exits % EXITED_KEPT];
    const struct process *oldest = find_process(symbolizer, *slot);
    if (oldest && oldest->exit_number && oldest->exit_number + EXITED_KEPT == symbolizer->n_exits) {
        end_runtimes(symbolizer, oldest);
        g_hash_table_remove(symbolizer->processes, GINT_TO_POINTER(*slot));
    }
    *slot = pid;
}

struct reading {
    struct pav_symbolizer *symbolizer;
    int32_t pid;
    bool any;
};

static void take_mapping(void *context, const struct pav_mapping *mapping)
{
    struct reading *reading = context;
    pav_symbolizer_map(reading->symbolizer, reading->pid, mapping);
    reading->any = true;
}

int32_t pav_symbolizer_read_process(struct pav_symbolizer *symbolizer, int32_t pid)
{
    symbolizer->time = 0;
    /* A source that only reads /proc is told of no fork, and so of no reuse of a pid. */
    int64_t started = process_start_time(pid);
    const struct process *known = find_process(symbolizer, pid);
    if (started && (!known || (known->born && started > known->born + CLOCK_TICK)))
        reset_process(symbolizer, pid, space_new(), started);
    struct reading reading = {symbolizer, pid};
    copied_text_each_mapping(pid, take_mapping, &reading);
    return reading.any ? PAV_OK : PAV_NO;
}

static bool runs_another_program(const struct process *process, int32_t pid)
{
    size_t n_regions;
    const struct region *regions = space_regions(process->space, &n_regions);
    for (size_t i = 0; i < n_regions; i++) {
        if (g_str_equal(regions[i].module->path, VDSO_PATH)) {
            uint64_t address = process_vdso_address(pid);
            return address && address != regions[i].start;
        }
    }
    return false;
}

void pav_symbolizer_refresh_process(struct pav_symbolizer *symbolizer, int32_t pid)
{
    int64_t time = take_time(symbolizer);
    struct process *process = find_process(symbolizer, pid);
    if (process && runs_another_program(process, pid)) {
        process->exec_noticed = known_or_now(process->exec_noticed);
        if (time <= process->exec_noticed)
            return;
        /* The record of the exec would have come by now, so it was lost. */
        reset_process(symbolizer, pid, space_new(), 0);
    }
    pav_symbolizer_read_process(symbolizer, pid);
}

static struct process *discover_process(struct pav_symbolizer *symbolizer, int32_t pid)
{
    if (symbolizer->resolver.live && pav_symbolizer_read_process(symbolizer, pid) == PAV_OK &&
        symbolizer->has_mappings)
        return find_process(symbolizer, pid);
    /* One that cannot be read counts as exited, so that it is forgotten in time. */
    struct process *process = reset_process(symbolizer, pid, space_new(), 0);
    pav_symbolizer_exit(symbolizer, pid);
    return process;
}

uint64_t pav_capture_register_mask(void)
{
    return arch_sample_mask(arch_native());
}

struct pav_stack *pav_symbolizer_stack(struct pav_symbolizer *symbolizer,
                                       const struct pav_capture *capture)
{
    if (!capture->ip && !capture->chain_length && !capture->registers)
        return NULL;
    struct process *process = find_process(symbolizer, capture->pid);
    if (G_UNLIKELY(!process))
        process = discover_process(symbolizer, capture->pid);
    if (G_UNLIKELY(!process->perf_map))
        process->perf_map = perf_map_new(capture->pid, process->born);
    process->has_late_stack = process->exit_number;
    if (G_UNLIKELY(modules_need_trim(symbolizer->resolver.modules)))
        trim_modules(symbolizer);
    struct sample_context sample = {*capture, process->space, symbolizer->kernel->space,
                                    process->perf_map};
    struct runtime_data data[MAX_RUNTIMES];
    find_runtimes(symbolizer, process, capture->pid);
    if (process->runtimes)
        sample.n_runtimes =
            runtimes_capture(process->runtimes, capture, symbolizer->runtime_buffer, data);
    if (sample.n_runtimes) {
        sample.runtimes = process->runtimes;
        sample.runtime_data = data;
    }
    return stack_new(&symbolizer->resolver, &sample);
}
