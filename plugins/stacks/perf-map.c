#include "stacks/perf-map.h"

#include <pavcore/helpers.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/symbols/process.h"
#include "common/symbols/ranges.h"
#include "stacks/resolver.h"

#define TAIL_SIZE 256

/* A line has no time, so all that is known is between which two looks at the file it came. */
struct jit_symbol {
    struct range range;
    const char *name;
    int64_t sure_from;  /* Monotonic. 0 unless it took the place of another name. */
    int64_t sure_until; /* Once it has been replaced. */
};

struct perf_map {
    gatomicrefcount references;
    int32_t pid;
    uint64_t ticket;
    _Atomic int64_t ended; /* Uptimes, or 0. */
    _Atomic int64_t leader_exited;

    /* Guarded by the naming lock. */
    int64_t born;
    int32_t inner_pid;
    uint64_t last_walk;      /* The file is looked at once for each walk. */
    int64_t last_look;       /* Monotonic. */
    struct file_stamp stamp; /* As it was when last looked at. */
    off_t consumed;          /* The file grows while its process runs, */
    char tail[TAIL_SIZE];    /* and has been rewritten if these last bytes read are gone. */
    GTree *symbols;          /* By start, with no overlaps. NULL until a file is found, as are */
    GTree *replaced;         /* those that were there before, */
    GStringChunk *texts;     /* and their names. */
    const char *problem;
};

static GMutex tickets_lock;
static GHashTable *by_ticket; /* Each map that there is, for perf_map_name_later. */

struct perf_map *perf_map_new(int32_t pid, int64_t born)
{
    struct perf_map *map = g_new0(struct perf_map, 1);
    g_atomic_ref_count_init(&map->references);
    map->pid = pid;
    map->born = born;

    static uint64_t last_ticket;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tickets_lock);
    if (!by_ticket)
        by_ticket = g_hash_table_new(g_int64_hash, g_int64_equal);
    map->ticket = ++last_ticket;
    g_hash_table_insert(by_ticket, &map->ticket, map);
    return map;
}

struct perf_map *perf_map_ref(struct perf_map *map)
{
    if (map)
        g_atomic_ref_count_inc(&map->references);
    return map;
}

void perf_map_unref(struct perf_map *map)
{
    if (!map || !g_atomic_ref_count_dec(&map->references))
        return;
    g_mutex_lock(&tickets_lock);
    g_hash_table_remove(by_ticket, &map->ticket);
    if (g_hash_table_size(by_ticket) == 0)
        g_clear_pointer(&by_ticket, g_hash_table_unref);
    g_mutex_unlock(&tickets_lock);
    g_clear_pointer(&map->texts, g_string_chunk_free);
    g_clear_pointer(&map->replaced, g_tree_unref);
    g_clear_pointer(&map->symbols, g_tree_unref);
    g_free(map);
}

void perf_map_end(struct perf_map *map, int64_t time)
{
    map->ended = time;
}

void perf_map_lose_leader(struct perf_map *map, int64_t time)
{
    map->leader_exited = time;
}

static const char *keep_text(struct perf_map *map, const char *text)
{
    if (!map->texts)
        map->texts = g_string_chunk_new(1024);
    return g_string_chunk_insert_const(map->texts, text);
}

/* ---- Symbols --------------------------------------------------------------------------------- */

static int compare_starts(gconstpointer a, gconstpointer b, gpointer unused)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* The last one that starts at or before the address, or NULL. */
static struct jit_symbol *symbol_before(GTree *symbols, uint64_t address)
{
    GTreeNode *next = g_tree_upper_bound(symbols, &address);
    GTreeNode *node = next ? g_tree_node_previous(next) : g_tree_node_last(symbols);
    return node ? g_tree_node_value(node) : NULL;
}

static void insert(GTree *symbols, struct jit_symbol symbol)
{
    struct jit_symbol *copy = g_memdup2(&symbol, sizeof symbol);
    g_tree_insert(symbols, &copy->range.start, copy);
}

static const struct jit_symbol *symbol_at(GTree *symbols, uint64_t address)
{
    const struct jit_symbol *symbol = symbols ? symbol_before(symbols, address) : NULL;
    return symbol && address < symbol->range.end ? symbol : NULL;
}

/* The last one that overlaps the range, or NULL. */
static struct jit_symbol *last_overlap(GTree *symbols, struct range range)
{
    struct jit_symbol *symbol = symbol_before(symbols, range.end - 1);
    return symbol && symbol->range.end > range.start ? symbol : NULL;
}

/* Takes the range out of a symbol that it overlaps. */
static void cut(GTree *symbols, struct jit_symbol *old, struct range range)
{
    struct jit_symbol rest = *old;
    rest.range.start = range.end;
    if (old->range.start < range.start)
        old->range.end = range.start;
    else
        g_tree_remove(symbols, &old->range.start);
    if (rest.range.end > range.end)
        insert(symbols, rest);
}

static void retire(struct perf_map *map, struct jit_symbol symbol, int64_t sure_until)
{
    for (struct jit_symbol *older; (older = last_overlap(map->replaced, symbol.range));)
        cut(map->replaced, older, symbol.range);
    symbol.sure_until = sure_until;
    insert(map->replaced, symbol);
}

/* When a line was written. */
struct period {
    int64_t after, by;
};

/* Runtimes reuse the memory of dead code, so a later line replaces what it overlaps. */
static void add_symbol(struct perf_map *map, struct jit_symbol symbol, struct period written)
{
    struct range range = symbol.range;
    for (struct jit_symbol *old; (old = last_overlap(map->symbols, range));) {
        struct jit_symbol part = *old;
        part.range =
            (struct range){MAX(old->range.start, range.start), MIN(old->range.end, range.end)};
        retire(map, part, written.after);
        cut(map->symbols, old, range);
    }
    if (last_overlap(map->replaced, range))
        symbol.sure_from = written.by;
    insert(map->symbols, symbol);
}

/* START SIZE NAME */
static void add_line(struct perf_map *map, char *line, struct period written)
{
    char *rest;
    uint64_t start = g_ascii_strtoull(line, &rest, 16);
    uint64_t end = start + g_ascii_strtoull(rest, &rest, 16);
    if (end > start && *rest == ' ')
        add_symbol(map, (struct jit_symbol){{start, end}, keep_text(map, g_strstrip(rest))},
                   written);
}

static void start_afresh(struct perf_map *map)
{
    if (!map->symbols) {
        map->symbols = g_tree_new_full(compare_starts, NULL, NULL, g_free);
        map->replaced = g_tree_new_full(compare_starts, NULL, NULL, g_free);
    }
    for (GTreeNode *node = g_tree_node_first(map->symbols); node; node = g_tree_node_next(node))
        retire(map, *(const struct jit_symbol *)g_tree_node_value(node), map->last_look);
    g_tree_remove_all(map->symbols);
    map->consumed = 0;
}

/* A time of INT64_MAX gives the latest name. */
static const char *name_at(const struct perf_map *map, uint64_t address, int64_t time)
{
    const struct jit_symbol *now = symbol_at(map->symbols, address);
    const struct jit_symbol *before = symbol_at(map->replaced, address);
    if (now && (!before || time >= now->sure_from))
        return now->name;
    if (!before || time < before->sure_from)
        return NULL;
    return time <= before->sure_until || (now && now->name == before->name) ? before->name : NULL;
}

/* ---- The file -------------------------------------------------------------------------------- */

static void read_tail(int fd, off_t end, char tail[TAIL_SIZE])
{
    off_t size = MIN(end, TAIL_SIZE);
    ssize_t n_read = MAX(pread(fd, tail, (size_t)size, end - size), 0);
    memset(tail + n_read, 0, TAIL_SIZE - (size_t)n_read);
}

static bool has_only_grown(const struct perf_map *map, int fd, struct file_stamp stamp)
{
    char tail[TAIL_SIZE];
    read_tail(fd, map->consumed, tail);
    return map->symbols && stamp.inode == map->stamp.inode && stamp.size > map->stamp.size &&
           memcmp(tail, map->tail, sizeof tail) == 0;
}

static void read_new_lines(struct perf_map *map, FILE *file, struct file_stamp stamp, bool growing)
{
    if (!has_only_grown(map, fileno(file), stamp))
        start_afresh(map);
    int64_t modified = stamp.modified - g_get_real_time() + g_get_monotonic_time();
    char *line = NULL;
    size_t capacity = 0;
    fseeko(file, map->consumed, SEEK_SET);
    /* Only as much as had been written when the file was found to be this process's. */
    for (ssize_t length; (length = getline(&line, &capacity, file)) > 0 &&
                         (uint64_t)(map->consumed + length) <= stamp.size;) {
        if (growing && line[length - 1] != '\n')
            break;
        map->consumed += length;
        bool is_last = (uint64_t)map->consumed == stamp.size;
        add_line(map, line, (struct period){is_last ? modified : map->last_look, modified});
    }
    free(line);
    read_tail(fileno(file), map->consumed, map->tail);
}

/* Runtimes leave their maps behind, and pids are reused. */
static bool was_written_by_process(struct perf_map *map, int64_t written)
{
    int64_t started = process_start_time(map->pid);
    if (!map->born && !map->ended && !map->leader_exited)
        map->born = started;
    bool has_successor = started && map->born && started > map->born + CLOCK_TICK;
    int64_t last = map->ended ? map->ended : INT64_MAX;
    if (map->leader_exited && (!started || started > map->leader_exited))
        last = MIN(last, map->leader_exited);
    if (has_successor)
        last = MIN(last, started - CLOCK_TICK);
    return written >= map->born - CLOCK_TICK && written <= last;
}

/* Takes over `path`. Returns whether the file is the process's. */
static bool try_file(struct perf_map *map, bool live, char *path)
{
    g_autofree char *owned = path;
    /* Anyone can write to /tmp, so a link there may lead to a file that they cannot read. */
    int fd = open_regular(owned, O_NOFOLLOW);
    if (fd < 0 && errno == EACCES && g_file_test(owned, G_FILE_TEST_EXISTS)) {
        g_autofree char *text = g_strdup_printf(
            "no names for generated code: %s may not be read; run as its owner or as root", owned);
        map->problem = keep_text(map, text);
    }
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file) {
        if (fd >= 0)
            close(fd);
        return false;
    }
    struct file_stamp stamp = file_stamp(fd);
    bool is_known = stamp.inode == map->stamp.inode && file_has_same_contents(stamp, map->stamp);
    bool is_own = is_known || !live || was_written_by_process(map, stamp.modified - boot_time());
    if (is_own && !is_known) {
        read_new_lines(map, file, stamp, live);
        map->stamp = stamp;
    }
    fclose(file);
    return is_own;
}

/* A process writes to its own /tmp, under the pid that it sees. Once it has exited, the machine's
 * /tmp is left, which is not pavcore's own if that runs as a service. */
static void read_live_file(struct perf_map *map)
{
    int64_t now = g_get_monotonic_time();
    if (!map->inner_pid)
        map->inner_pid = process_inner_pid(map->pid);
    if (try_file(map, true,
                 g_strdup_printf("/proc/%d/root/tmp/perf-%d.map", process_live_thread(map->pid),
                                 map->inner_pid)) ||
        try_file(map, true, g_strdup_printf("/tmp/perf-%d.map", map->pid)) ||
        try_file(map, true, g_strdup_printf("/proc/1/root/tmp/perf-%d.map", map->pid)))
        map->problem = NULL;
    map->last_look = now;
}

const char *perf_map_find(struct perf_map *map, const struct resolver *resolver, uint64_t address,
                          int64_t time)
{
    if (resolver->live && map->last_walk != resolver->n_walks)
        read_live_file(map);
    else if (!map->last_walk && (!resolver->other_host || resolver->symfs))
        try_file(map, false,
                 g_strdup_printf("%s/tmp/perf-%d.map", resolver->symfs ? resolver->symfs : "",
                                 map->pid));
    map->last_walk = resolver->n_walks;
    return name_at(map, address, resolver->live && time ? time / PAV_MICROSECOND : INT64_MAX);
}

static int32_t name_later(uint64_t ticket, uint64_t address, char *name, uint64_t size)
{
    /* A profile asks for thousands of addresses in a row. */
    enum { FRESH_FOR = 100 * G_TIME_SPAN_MILLISECOND };
    G_GNUC_UNUSED g_autoptr(GMutexLocker) naming = g_mutex_locker_new(&naming_lock);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) tickets = g_mutex_locker_new(&tickets_lock);
    struct perf_map *map = by_ticket ? g_hash_table_lookup(by_ticket, &ticket) : NULL;
    if (!map)
        return PAV_NO;
    if (map->last_walk || g_get_monotonic_time() - map->last_look > FRESH_FOR)
        read_live_file(map);
    map->last_walk = 0;
    const struct jit_symbol *now = symbol_at(map->symbols, address);
    const struct jit_symbol *before = symbol_at(map->replaced, address);
    if (!now || (before && before->name != now->name))
        return PAV_NO;
    g_strlcpy(name, now->name, size);
    return PAV_OK;
}

const char *perf_map_explain(const struct perf_map *map, const struct resolver *resolver,
                             uint64_t address, struct pav_frame *frame)
{
    if (symbol_at(map->symbols, address))
        return "no name for generated code: its memory was reused at about that moment";
    if (resolver->live) {
        frame->name_later = name_later;
        frame->ticket = map->ticket;
        frame->offset = address;
    }
    if (map->problem)
        return map->problem;
    return map->symbols ? "no name for generated code: the process's perf map does not list it"
                        : "no name for generated code: have its runtime write /tmp/perf-PID.map";
}
