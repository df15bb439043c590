#include "target-set.h"

#include <bpf/bpf.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "loader.h"

#define MAP_NAME "pavcore_target"
#define BELL_NAME "pavcore_bell"

/* Each scan finds what the one before had not made a member in time to see it fork. */
enum { MAX_SCANS = 16 };

extern const struct ebpf_image target_set_bpf;

struct target_set {
    struct pav_instance *self;
    struct bpf_object *object;
    GPtrArray *links;
    struct target_map *map;
    struct ring_buffer *bell;
    uint64_t n_taken; /* Of those that have joined. */
};

static int program_fd(const struct target_set *set, const char *name)
{
    return bpf_program__fd(bpf_object__find_program_by_name(set->object, name));
}

static uint64_t count_joined(const struct target_set *set)
{
    return __atomic_load_n(&set->map->n_joined, __ATOMIC_ACQUIRE);
}

static int bell_fd(const struct target_set *set)
{
    return bpf_object__find_map_fd_by_name(set->object, BELL_NAME);
}

static int ignore_ringing(void *context, void *data, size_t size)
{
    return 0;
}

static bool load_programs(struct target_set *set, const struct pav_run *run, GError **error)
{
    ebpf_choose(set->object, "target_fork", !run->cgroup);
    ebpf_choose(set->object, "target_fork_in", run->cgroup != NULL);
    ebpf_choose(set->object, "target_move", run->cgroup != NULL);
    ebpf_choose(set->object, "target_exec", run->target == PAV_TARGET_COMMAND);
    ebpf_choose(set->object, "target_scan", run->target == PAV_TARGET_PROCESS);
    bpf_map__set_max_entries(bpf_object__find_map_by_name(set->object, BELL_NAME), getpagesize());
    return ebpf_load(set->object, error);
}

static bool load(struct target_set *set, const struct pav_run *run, GError **error)
{
    int btf_fd;
    set->object = ebpf_open_trimmed(&target_set_bpf, &btf_fd, error);
    bool is_loaded = set->object && load_programs(set, run, error);
    if (btf_fd >= 0)
        close(btf_fd);
    if (!is_loaded)
        return false;
    void *map =
        mmap(NULL, sizeof *set->map, PROT_READ | PROT_WRITE, MAP_SHARED, target_set_fd(set), 0);
    if (map == MAP_FAILED) {
        ebpf_fail(error, "map the set of the target's processes");
        return false;
    }
    set->map = map;
    if (!(set->bell = ring_buffer__new(bell_fd(set), ignore_ringing, NULL, NULL)))
        return ebpf_fail(error, "map a BPF ring buffer");
    LIBBPF_OPTS(bpf_test_run_opts, once);
    return bpf_prog_test_run_opts(program_fd(set, "target_locate"), &once) == 0 ||
           ebpf_fail(error, "find pavcore's pid namespace");
}

static bool scan(struct target_set *set, GError **error)
{
    struct bpf_program *program = bpf_object__find_program_by_name(set->object, "target_scan");
    uint64_t before = UINT64_MAX;
    for (int i = 0; i < MAX_SCANS && before != count_joined(set); i++) {
        before = count_joined(set);
        if (!ebpf_iterate(program, error))
            return false;
    }
    return true;
}

static void take_machine(struct target_map *map)
{
    memset(&map->members, 0xff, sizeof map->members);
    memset(&map->local, 0xff, sizeof map->local);
    pid_bitmap_put(&map->members, map->own_pid, false);
    pid_bitmap_put(&map->local, getpid(), false);
}

/* The path starts as high as it can, so that any part of it may be removed and made again. */
static bool take_cgroup(struct target_map *map, const char *folder, GError **error)
{
    g_auto(GStrv) names = g_strsplit(folder, "/", -1);
    guint n_names = g_strv_length(names);
    g_autoptr(GString) base = g_string_new(NULL);
    for (guint i = 0; i < n_names; i++) {
        g_string_append_printf(base, "%s/", names[i]);
        guint depth = n_names - 1 - i;
        struct statfs system;
        struct stat status;
        if (depth > TARGET_MAX_CGROUP_DEPTH || statfs(base->str, &system) != 0 ||
            system.f_type != CGROUP2_SUPER_MAGIC || stat(base->str, &status) != 0)
            continue;
        map->cgroup_base = status.st_ino;
        map->cgroup_depth = depth;
        for (guint j = 0; j < depth; j++)
            g_strlcpy((char *)map->cgroup_names[j], names[i + 1 + j], sizeof map->cgroup_names[j]);
        return true;
    }
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                "%s is more than %d levels below any cgroup that exists; watch one higher up",
                folder, TARGET_MAX_CGROUP_DEPTH);
    return false;
}

static bool follow(struct target_set *set, const struct pav_run *run, GError **error)
{
    if (run->target == PAV_TARGET_MACHINE)
        take_machine(set->map);
    if (run->target == PAV_TARGET_COMMAND)
        set->map->command_pid = run->pid;
    set->map->takes_descendants = (run->flags & PAV_RUN_CHILDREN) != 0;
    return (!run->cgroup || take_cgroup(set->map, run->cgroup, error)) &&
           ebpf_attach(set->object, set->links, error) && (!run->cgroup || scan(set, error));
}

struct target_set *target_set_new(struct pav_instance *self, GError **error)
{
    struct target_set *set = g_new0(struct target_set, 1);
    set->self = self;
    set->links = ebpf_links_new();
    if (load(set, self->run, error) && follow(set, self->run, error))
        return set;
    target_set_free(set);
    return NULL;
}

void target_set_free(struct target_set *set)
{
    if (!set)
        return;
    g_ptr_array_unref(set->links);
    ring_buffer__free(set->bell);
    if (set->map)
        munmap(set->map, sizeof *set->map);
    bpf_object__close(set->object);
    g_free(set);
}

bool target_set_add(struct target_set *set, const int32_t *pids, size_t count, GError **error)
{
    bool has_news = false;
    for (size_t i = 0; i < count && !set->map->cgroup_base; i++) {
        has_news |= !target_set_has(set, pids[i]);
        pid_bitmap_put(&set->map->local, pids[i], true);
    }
    return !has_news || scan(set, error);
}

bool target_set_follow(struct target_set *set, GError **error)
{
    struct pav_instance *self = set->self;
    if (self->run->target != PAV_TARGET_PROCESS)
        return true;
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (int32_t pid; (pid = self->host->next_process(self));)
        g_array_append_val(pids, pid);
    return target_set_add(set, (const int32_t *)(void *)pids->data, pids->len, error);
}

bool target_set_has(const struct target_set *set, int32_t pid)
{
    return pid_bitmap_has(&set->map->local, pid);
}

GArray *target_set_take_joined(struct target_set *set)
{
    ring_buffer__consume(set->bell);
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(int32_t));
    uint64_t n_joined = count_joined(set), *words = set->map->joined.words;
    for (int32_t i = 0; i < TARGET_MAX_PIDS / 64 && n_joined != set->n_taken; i++) {
        if (!__atomic_load_n(&words[i], __ATOMIC_RELAXED))
            continue;
        uint64_t word = __atomic_exchange_n(&words[i], 0, __ATOMIC_RELAXED);
        for (; word; word &= word - 1) {
            int32_t pid = i * 64 + __builtin_ctzll(word);
            if (pid > 0) /* Else it is outside of the pid namespace. */
                g_array_append_val(pids, pid);
        }
    }
    set->n_taken = n_joined;
    return pids;
}

int target_set_bell(struct target_set *set, bool for_all)
{
    set->map->rings_for_all = for_all;
    return bell_fd(set);
}

int target_set_fd(const struct target_set *set)
{
    return bpf_object__find_map_fd_by_name(set->object, MAP_NAME);
}

bool target_set_share(const struct target_set *set, struct bpf_object *object, GError **error)
{
    return ebpf_share_map(object, MAP_NAME, target_set_fd(set), error);
}

int target_set_filter_fd(const struct target_set *set)
{
    return program_fd(set, "target_filter");
}
