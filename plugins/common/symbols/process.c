#include "common/symbols/process.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/symbols/files.h"

static bool has_exited(int32_t tid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", tid);
    char first;
    return readlink(link, &first, sizeof first) < 0 && errno == ENOENT;
}

int32_t process_live_thread(int32_t pid)
{
    if (!has_exited(pid))
        return pid;
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
    for (const char *name; tasks && (name = g_dir_read_name(tasks));) {
        int32_t tid = (int32_t)strtol(name, NULL, 10);
        if (!has_exited(tid))
            return tid;
    }
    return pid;
}

bool process_is_running(int32_t pid)
{
    return !has_exited(process_live_thread(pid));
}

int process_read_memory(int32_t pid, uint64_t address, void *buffer, size_t size)
{
    struct iovec local = {buffer, size}, remote = {GSIZE_TO_POINTER(address), size};
    ssize_t count = process_vm_readv(pid, &local, 1, &remote, 1, 0);
    if (count < 0 && errno == ESRCH)
        count = process_vm_readv(process_live_thread(pid), &local, 1, &remote, 1, 0);
    return count < 0 ? -errno : (size_t)count == size ? 0 : -EFAULT;
}

/* A new string; NULL if the process has gone. */
static char *read_entry(int32_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

int64_t uptime_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return file_time(now);
}

int64_t boot_time(void)
{
    int64_t uptime = uptime_now();
    return g_get_real_time() - uptime;
}

int64_t process_start_time(int32_t pid)
{
    enum { FIELDS_FROM_NAME_TO_START = 20 };
    g_autofree char *stat = read_entry(pid, "stat");
    const char *at = stat ? strrchr(stat, ')') : NULL;
    for (int i = 0; at && i < FIELDS_FROM_NAME_TO_START; i++)
        at = strchr(at + 1, ' ');
    return at ? g_ascii_strtoll(at, NULL, 10) * G_USEC_PER_SEC / sysconf(_SC_CLK_TCK) : 0;
}

int32_t process_inner_pid(int32_t pid)
{
    g_autofree char *status = read_entry(pid, "status");
    char *rest = status ? strstr(status, "\nNSpid:\t") : NULL;
    if (!rest)
        return status ? pid : 0;
    rest++;
    return (int32_t)strtol(strrchr(strsep(&rest, "\n"), '\t'), NULL, 10);
}

/* ---- Mappings -------------------------------------------------------------------------------- */

struct maps_line {
    struct pav_mapping mapping;
    bool is_code;
};

/* A new array of struct maps_line, which points into `text`. Takes NULL. */
static GArray *parse_maps(char *text)
{
    enum { RANGE, PERMISSIONS, OFFSET, DEVICE, INODE, N_WORDS };
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct maps_line));
    for (char *path; (path = strsep(&text, "\n")) && *path;) {
        char *words[N_WORDS], *dash, *colon;
        for (size_t i = 0; i < N_WORDS; i++)
            words[i] = strsep(&path, " ");
        if (!path)
            continue;
        struct pav_mapping mapping = {
            .size = sizeof mapping,
            .start = g_ascii_strtoull(words[RANGE], &dash, 16),
            .offset = g_ascii_strtoull(words[OFFSET], NULL, 16),
            .device = g_ascii_strtoull(words[DEVICE], &colon, 16),
            .inode = g_ascii_strtoull(words[INODE], NULL, 10),
            .path = *g_strchug(path) ? path : "//anon",
        };
        mapping.length = g_ascii_strtoull(dash + 1, NULL, 16) - mapping.start;
        mapping.device |= g_ascii_strtoull(colon + 1, NULL, 16) << 32;
        struct maps_line line = {mapping, strchr(words[PERMISSIONS], 'x')};
        g_array_append_val(lines, line);
    }
    return lines;
}

static void each_mapping(int32_t pid, bool code_only, mapping_visitor visit, void *context)
{
    g_autofree char *text = read_entry(process_live_thread(pid), "maps");
    g_autoptr(GArray) lines = parse_maps(text);
    for (guint i = 0; i < lines->len; i++) {
        const struct maps_line *line = &g_array_index(lines, struct maps_line, i);
        if (line->is_code || !code_only)
            visit(context, &line->mapping);
    }
}

static bool touches_next(const GArray *lines, guint index)
{
    const struct maps_line *line = &g_array_index(lines, struct maps_line, index);
    return index + 1 < lines->len &&
           line->mapping.start + line->mapping.length == line[1].mapping.start;
}

void process_each_mapping_with_neighbours(int32_t pid, neighbours_visitor visit, void *context)
{
    g_autofree char *text = read_entry(process_live_thread(pid), "maps");
    g_autoptr(GArray) lines = parse_maps(text);
    for (guint i = 0; i < lines->len; i++) {
        const struct maps_line *line = &g_array_index(lines, struct maps_line, i);
        if (line->is_code)
            visit(context, &line->mapping,
                  i > 0 && touches_next(lines, i - 1) ? &line[-1].mapping : NULL,
                  touches_next(lines, i) ? &line[1].mapping : NULL);
    }
}

void process_each_mapping(int32_t pid, mapping_visitor visit, void *context)
{
    each_mapping(pid, true, visit, context);
}

static void add_inode(void *inodes, const struct pav_mapping *mapping)
{
    g_hash_table_add(inodes, GSIZE_TO_POINTER(mapping->inode));
}

GHashTable *process_mapped_inodes(int32_t pid)
{
    g_autoptr(GHashTable) inodes = g_hash_table_new(NULL, NULL);
    each_mapping(pid, true, add_inode, inodes);
    return g_hash_table_size(inodes) ? g_steal_pointer(&inodes) : NULL;
}

static void look_for_vdso(void *address, const struct pav_mapping *mapping)
{
    if (g_str_equal(mapping->path, VDSO_PATH))
        *(uint64_t *)address = mapping->start;
}

uint64_t process_vdso_address(int32_t pid)
{
    uint64_t address = 0;
    each_mapping(pid, true, look_for_vdso, &address);
    return address;
}

struct file_search {
    const struct pav_mapping *wanted;
    uint64_t run_start; /* Of the neighbouring mappings of the file so far. */
    uint64_t found;
};

static void look_for_file(void *context, const struct pav_mapping *mapping)
{
    struct file_search *search = context;
    if (mapping->inode != search->wanted->inode ||
        !g_str_has_prefix(mapping->path, search->wanted->path))
        search->run_start = 0;
    else if (!search->run_start && mapping->offset == 0)
        search->run_start = mapping->start;
    if (search->wanted->start - mapping->start < mapping->length)
        search->found = search->run_start;
}

uint64_t process_find_file_start(int32_t pid, const struct pav_mapping *mapping)
{
    struct file_search search = {mapping};
    each_mapping(pid, false, look_for_file, &search);
    return search.found;
}

/* Takes over `path`. Another file than the mapped one counts as absent. */
static int open_inode(char *path, const struct pav_mapping *mapping, int *code)
{
    int fd = open_regular(path, 0);
    *code = fd < 0 ? errno : ENOENT;
    g_free(path);
    if (fd < 0 || file_is_inode(fd, mapping->inode, mapping->generation))
        return fd;
    close(fd);
    return -1;
}

int process_open_mapped_file(int32_t pid, const struct pav_mapping *mapping, GError **error)
{
    g_autofree char *path = mapped_path(mapping->path);
    int32_t tid = process_live_thread(pid);
    int by_root, by_path, by_link;
    int fd = open_inode(g_strdup_printf("/proc/%d/root%s", tid, path), mapping, &by_root);
    if (fd < 0)
        fd = open_inode(g_strdup(path), mapping, &by_path);
    /* Both links lead to a deleted file, but the second needs CAP_CHECKPOINT_RESTORE. */
    if (fd < 0)
        fd = open_inode(g_strdup_printf("/proc/%d/exe", tid), mapping, &by_link);
    if (fd < 0)
        fd = open_inode(g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
                                        mapping->start, mapping->start + mapping->length),
                        mapping, &by_link);
    if (fd >= 0)
        return fd;
    if (by_root != ENOENT || by_path != ENOENT)
        refuse_open(error, path, by_path != ENOENT ? by_path : by_root);
    else if (by_link == EPERM || by_link == EACCES)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_PERM,
                    "%s was deleted or replaced after the process loaded it; restart the process, "
                    "or run pavcore as root or with CAP_CHECKPOINT_RESTORE",
                    path);
    else
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                    "%s was deleted, replaced or in a container, and is no longer mapped", path);
    return -1;
}
