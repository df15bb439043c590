#include "common/symbols/jit.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/symbols/files.h"
#include "common/symbols/ranges.h"

struct jit_symbol {
    struct range range;
    const char *name;
};

struct jit_map {
    char *path;
    off_t consumed; /* The file grows while its process runs. */
    GArray *symbols;
    GStringChunk *names;
};

void jit_map_free(struct jit_map *map)
{
    g_string_chunk_free(map->names);
    g_array_unref(map->symbols);
    g_free(map->path);
    g_free(map);
}

/* START SIZE NAME */
static void add_symbol(struct jit_map *map, char *line)
{
    char *rest;
    uint64_t start = g_ascii_strtoull(line, &rest, 16);
    uint64_t size = g_ascii_strtoull(rest, &rest, 16);
    if (!size || *rest != ' ')
        return;
    struct jit_symbol symbol = {{start, start + size},
                                g_string_chunk_insert(map->names, g_strstrip(rest))};
    g_array_append_val(map->symbols, symbol);
}

static void read_new_lines(struct jit_map *map, bool growing)
{
    /* Anyone can write to /tmp, so a link there may lead to a file that they cannot read. */
    int fd = open_regular(map->path, O_NOFOLLOW);
    if (fd < 0)
        return;
    FILE *file = fdopen(fd, "r");
    if (!file) {
        close(fd);
        return;
    }
    guint known = map->symbols->len;
    char *line = NULL;
    size_t capacity = 0;
    fseeko(file, map->consumed, SEEK_SET);
    for (ssize_t length; (length = getline(&line, &capacity, file)) > 0;) {
        if (growing && line[length - 1] != '\n')
            break;
        map->consumed += length;
        add_symbol(map, line);
    }
    free(line);
    fclose(file);
    if (map->symbols->len > known)
        ranges_sort(map->symbols);
}

/* A process in a container writes the map under its own /tmp, with the pid that it sees. */
static char *path_in_container(int32_t pid)
{
    g_autofree char *status_path = g_strdup_printf("/proc/%d/status", pid);
    g_autofree char *status = NULL;
    if (!g_file_get_contents(status_path, &status, NULL, NULL))
        return NULL;
    char *rest = strstr(status, "\nNSpid:\t");
    if (!rest)
        return NULL;
    rest++;
    const char *innermost = strrchr(strsep(&rest, "\n"), '\t') + 1;
    g_autofree char *path = g_strdup_printf("/proc/%d/root/tmp/perf-%s.map", pid, innermost);
    return g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}

static char *map_path(const struct resolver *resolver, int32_t pid)
{
    char *path = g_strdup_printf("%s/tmp/perf-%d.map", resolver->symfs ? resolver->symfs : "", pid);
    char *contained =
        resolver->live && !g_file_test(path, G_FILE_TEST_EXISTS) ? path_in_container(pid) : NULL;
    if (!contained)
        return path;
    g_free(path);
    return contained;
}

const char *jit_name(struct resolver *resolver, int32_t pid, uint64_t address)
{
    if (resolver->other_host && !resolver->symfs)
        return NULL;
    struct jit_map *map = g_hash_table_lookup(resolver->jit_maps, GINT_TO_POINTER(pid));
    bool is_new = !map;
    if (is_new) {
        map = g_new0(struct jit_map, 1);
        map->path = map_path(resolver, pid);
        map->symbols = g_array_new(FALSE, FALSE, sizeof(struct jit_symbol));
        map->names = g_string_chunk_new(256);
        g_hash_table_insert(resolver->jit_maps, GINT_TO_POINTER(pid), map);
    }
    const struct jit_symbol *symbol = ranges_find(map->symbols, address);
    if (!symbol && (is_new || resolver->live)) {
        read_new_lines(map, resolver->live);
        symbol = ranges_find(map->symbols, address);
    }
    return symbol ? symbol->name : NULL;
}
