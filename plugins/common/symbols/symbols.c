/* Keeps track of which process has which file where. */
#include "common/symbols/symbols.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "common/symbols/files.h"
#include "common/symbols/jit.h"
#include "common/symbols/kernel.h"
#include "common/symbols/resolver.h"

/* A process's last samples can follow its exit record, so this many are remembered after it. */
#define EXITED_KEPT 1024

struct process {
    struct space *space;
    uint64_t exit_number; /* 0 while it runs. */
};

struct symbols {
    struct resolver resolver;
    GHashTable *modules;   /* By path and identity. */
    GHashTable *processes; /* By pid. */
    struct process *kernel;
    int32_t exited[EXITED_KEPT]; /* Pids, by exit number. */
    uint64_t n_exits;
};

static void process_free(gpointer data)
{
    struct process *process = data;
    space_unref(process->space);
    g_free(process);
}

static struct process *find_process(const struct symbols *symbols, int32_t pid)
{
    return g_hash_table_lookup(symbols->processes, GINT_TO_POINTER(pid));
}

/* Takes over the reference to `space`. */
static struct process *reset_process(struct symbols *symbols, int32_t pid, struct space *space)
{
    struct process *process = find_process(symbols, pid);
    if (process) {
        space_unref(process->space);
    } else {
        process = g_new(struct process, 1);
        g_hash_table_insert(symbols->processes, GINT_TO_POINTER(pid), process);
    }
    *process = (struct process){.space = space};
    return process;
}

struct symbols *symbols_new(const char *symfs, bool live)
{
    struct symbols *symbols = g_new0(struct symbols, 1);
    struct resolver *resolver = &symbols->resolver;
    g_mutex_init(&resolver->lock);
    resolver->symfs = symfs && *symfs ? g_strdup(symfs) : NULL;
    resolver->live = live;
    resolver->arch = arch_native();
    resolver->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    resolver->kernel = kernel_new();
    resolver->jit_maps = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)jit_map_free);
    resolver->draft =
        (struct draft){g_ptr_array_new(), g_array_new(FALSE, FALSE, sizeof(struct pav_frame))};
    resolver->walks = walks_new();
    symbols->modules =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)module_free);
    symbols->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    symbols->kernel = reset_process(symbols, SYMBOLS_KERNEL_PID, space_new());
    return symbols;
}

void symbols_free(struct symbols *symbols)
{
    if (!symbols)
        return;
    struct resolver *resolver = &symbols->resolver;
    g_hash_table_unref(symbols->processes);
    g_hash_table_unref(symbols->modules);
    g_ptr_array_unref(resolver->draft.frames);
    g_array_unref(resolver->draft.own);
    walks_free(resolver->walks);
    g_hash_table_unref(resolver->jit_maps);
    kernel_free(resolver->kernel);
    g_hash_table_unref(resolver->build_ids);
    g_free(resolver->symfs);
    g_mutex_clear(&resolver->lock);
    g_free(symbols);
}

void symbols_set_arch(struct symbols *symbols, const struct arch *arch)
{
    g_mutex_lock(&symbols->resolver.lock);
    symbols->resolver.arch = arch;
    g_mutex_unlock(&symbols->resolver.lock);
}

void symbols_set_host(struct symbols *symbols, const char *name, const char *release)
{
    g_mutex_lock(&symbols->resolver.lock);
    struct utsname here;
    uname(&here);
    if (name)
        symbols->resolver.other_host = strcmp(name, here.nodename) != 0;
    if (release)
        symbols->resolver.other_kernel = strcmp(release, here.release) != 0;
    g_mutex_unlock(&symbols->resolver.lock);
}

void symbols_set_recording(struct symbols *symbols, int fd)
{
    g_mutex_lock(&symbols->resolver.lock);
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        symbols->resolver.recorded = file_time(status.st_mtim);
    g_mutex_unlock(&symbols->resolver.lock);
}

void symbols_expect_build_id(struct symbols *symbols, const char *path, const uint8_t *id,
                             size_t size)
{
    g_mutex_lock(&symbols->resolver.lock);
    char *text = build_id_text(id, size);
    if (text)
        g_hash_table_insert(symbols->resolver.build_ids, g_strdup(path), text);
    g_mutex_unlock(&symbols->resolver.lock);
}

void symbols_take_kallsyms(struct symbols *symbols, char *text)
{
    kernel_take_text(symbols->resolver.kernel, text ? text : g_strdup(""));
}

static struct module *intern_module(struct symbols *symbols, int32_t pid,
                                    const struct mapping *mapping)
{
    g_autofree char *id = build_id_text(mapping->build_id, mapping->build_id_size);
    g_autofree char *key = g_strdup_printf("%s %" PRIx64 " %" PRIx64 " %s", id ? id : "",
                                           mapping->inode, mapping->generation, mapping->path);
    struct module *module = g_hash_table_lookup(symbols->modules, key);
    if (!module) {
        module = module_new(pid, mapping);
        g_hash_table_insert(symbols->modules, g_steal_pointer(&key), module);
    }
    return module;
}

/* perf names the kernel's mapping after a symbol, and gives that symbol's address as the offset. */
static void describe_kernel(struct symbols *symbols, const struct mapping *mapping)
{
    if (mapping->build_id)
        symbols_expect_build_id(symbols, SYMBOLS_KERNEL, mapping->build_id, mapping->build_id_size);
    kernel_set_anchor(symbols->resolver.kernel, mapping->path + strlen(SYMBOLS_KERNEL),
                      mapping->offset);
}

void symbols_map(struct symbols *symbols, int32_t pid, const struct mapping *mapping)
{
    if (g_str_has_prefix(mapping->path, SYMBOLS_KERNEL)) {
        describe_kernel(symbols, mapping);
        return;
    }
    struct region region = {.start = mapping->start, .offset = mapping->offset};
    if (!mapping->length || !g_uint64_checked_add(&region.end, mapping->start, mapping->length))
        return;
    region.module = intern_module(symbols, pid, mapping);

    struct process *process = find_process(symbols, pid);
    if (!process)
        process = reset_process(symbols, pid, space_new());
    process->space = space_map(process->space, &region);
}

void symbols_fork(struct symbols *symbols, int32_t parent, int32_t child)
{
    if (parent == child || child == SYMBOLS_KERNEL_PID)
        return;
    if (symbols->resolver.live && !find_process(symbols, parent))
        symbols_read_process(symbols, parent);
    const struct process *original = find_process(symbols, parent);
    reset_process(symbols, child, original ? space_ref(original->space) : space_new());
}

void symbols_exec(struct symbols *symbols, int32_t pid)
{
    reset_process(symbols, pid, space_new());
}

void symbols_exit(struct symbols *symbols, int32_t pid)
{
    struct process *process = find_process(symbols, pid);
    if (!process || process == symbols->kernel)
        return;
    process->exit_number = ++symbols->n_exits;

    int32_t *slot = &symbols->exited[symbols->n_exits % EXITED_KEPT];
    const struct process *oldest = find_process(symbols, *slot);
    if (oldest && oldest->exit_number && oldest->exit_number + EXITED_KEPT == symbols->n_exits)
        g_hash_table_remove(symbols->processes, GINT_TO_POINTER(*slot));
    *slot = pid;
}

void symbols_each_mapping(int32_t pid, mapping_visitor visit, void *context)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;

    /* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
    char *rest = text;
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        g_auto(GStrv) words = g_strsplit(line, " ", 6);
        if (g_strv_length(words) < 6 || !strchr(words[1], 'x'))
            continue;
        char *dash;
        struct mapping mapping = {
            .start = g_ascii_strtoull(words[0], &dash, 16),
            .offset = g_ascii_strtoull(words[2], NULL, 16),
            .inode = g_ascii_strtoull(words[4], NULL, 10),
            .path = *g_strchug(words[5]) ? words[5] : "//anon",
        };
        mapping.length = g_ascii_strtoull(dash + 1, NULL, 16) - mapping.start;
        visit(context, &mapping);
    }
}

struct reading {
    struct symbols *symbols;
    int32_t pid;
    bool any;
};

static void take_mapping(void *context, const struct mapping *mapping)
{
    struct reading *reading = context;
    symbols_map(reading->symbols, reading->pid, mapping);
    reading->any = true;
}

bool symbols_read_process(struct symbols *symbols, int32_t pid)
{
    struct reading reading = {symbols, pid};
    symbols_each_mapping(pid, take_mapping, &reading);
    return reading.any;
}

struct pav_stack *symbols_stack(struct symbols *symbols, const struct capture *capture)
{
    if (!capture->ip && !capture->chain_length && !capture->registers)
        return NULL;
    const struct process *process = find_process(symbols, capture->pid);
    if (!process) {
        process = reset_process(symbols, capture->pid, space_new());
        /* One that cannot be read counts as exited, so that it is forgotten in time. */
        if (!symbols->resolver.live || !symbols_read_process(symbols, capture->pid))
            symbols_exit(symbols, capture->pid);
    }
    struct scene scene = {*capture, process->space, symbols->kernel->space};
    return stack_new(&symbols->resolver, &scene);
}
