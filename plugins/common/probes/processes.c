#include "common/probes/processes.h"

#include <inttypes.h>

#include "common/symbols/process.h"

#define MAX_PROGRAMS 1024
#define LOOKS_PER_POLL 16

struct followed {
    int32_t pid;
    struct file_version executable;
    bool is_command;
};

struct processes {
    GQueue followed;      /* The next to be looked at is first. */
    GHashTable *programs; /* Each is a text that stands for a set of files. */
};

struct processes *processes_new(void)
{
    struct processes *processes = g_new0(struct processes, 1);
    processes->programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return processes;
}

void processes_free(struct processes *processes)
{
    g_queue_clear_full(&processes->followed, g_free);
    g_hash_table_unref(processes->programs);
    g_free(processes);
}

void processes_forget_programs(struct processes *processes)
{
    g_hash_table_remove_all(processes->programs);
}

static struct file_version executable_of(int32_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", process_live_thread(pid));
    return file_version_at(link);
}

static void append_inode(void *text, const struct pav_mapping *mapping)
{
    if (mapping->inode)
        g_string_append_printf(text, " %" PRIu64, mapping->inode);
}

bool processes_add(struct processes *processes, int32_t pid)
{
    struct followed process = {pid, executable_of(pid)};
    if (!process.executable.inode)
        return false;
    g_autoptr(GString) files = g_string_new(NULL);
    process_each_mapping(pid, append_inode, files);
    /* In the middle of an exec nothing is mapped yet, so the next poll has to find it changed. */
    if (files->len == 0)
        process.executable = (struct file_version){0};
    g_queue_push_tail(&processes->followed, g_memdup2(&process, sizeof process));
    if (files->len == 0)
        return false;
    if (g_hash_table_size(processes->programs) == MAX_PROGRAMS)
        processes_forget_programs(processes);
    g_string_append_printf(files, " at %" PRId64, process.executable.modified);
    return g_hash_table_add(processes->programs, g_strdup(files->str));
}

void processes_add_command(struct processes *processes, int32_t pid,
                           const struct probed_file *executable)
{
    struct followed process = {pid, executable->version, .is_command = true};
    g_queue_push_tail(&processes->followed, g_memdup2(&process, sizeof process));
}

/* A command starts as a fork of pavcore, and a script may reach its interpreter through `env`. */
static bool is_launcher(const struct file_version *executable)
{
    struct file_version own = file_version_at("/proc/self/exe");
    struct file_version env = file_version_at("/usr/bin/env");
    return file_is_same(executable, &own) || file_is_same(executable, &env);
}

int32_t processes_poll(struct processes *processes)
{
    for (guint n = MIN(processes->followed.length, LOOKS_PER_POLL); n > 0; n--) {
        g_autofree struct followed *process = g_queue_pop_head(&processes->followed);
        struct file_version now = executable_of(process->pid);
        if (!now.inode)
            continue;
        if (!file_is_same(&now, &process->executable) &&
            !(process->is_command && is_launcher(&now)))
            return process->pid;
        g_queue_push_tail(&processes->followed, g_steal_pointer(&process));
    }
    return 0;
}
