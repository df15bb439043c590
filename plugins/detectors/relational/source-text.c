#include "source-text.h"

#include <pavcore/helpers.h>
#include <sys/stat.h>

#include "routines.h"

#define MAX_SIZE (32 << 20)

char *source_line_name(struct source_line line)
{
    if (!line.file || line.number == 0)
        return NULL;
    g_autofree char *name = g_path_get_basename(line.file);
    return g_strdup_printf("%s:%u", name, line.number);
}

bool source_is_foreign(const char *path)
{
    static const char *const folders[] = {"/usr/include/*", "/usr/lib*", "*/include/c++/*",
                                          "/rustc/*", NULL};
    return path && name_matches_any(folders, path);
}

bool object_is_runtime(const char *name)
{
    static const char *const runtimes[] = {"ld-linux*",     "libc.so*",     "libm.so*",
                                           "libstdc++.so*", "libc++.so*",   "libgcc_s.so*",
                                           "vgpreload_*",   "ld-musl*.so*", NULL};
    return name_matches_any(runtimes, name);
}

gint64 file_modified(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    return status.st_mtim.tv_sec * PAV_SECOND + status.st_mtim.tv_nsec;
}

/* A recording can name any file, and must not get a secret one into a page. */
static bool is_source_code(const char *path)
{
    static const char *const extensions[] = {"c",   "h",   "cc",  "cpp", "cxx", "c++",   "C",  "hh",
                                             "hpp", "hxx", "inc", "inl", "ipp", "tcc",   "rs", "go",
                                             "zig", "d",   "f",   "f90", "adb", "swift", "m",  "s",
                                             "S",   "y",   "l",   "re",  NULL};
    const char *dot = strrchr(path, '.');
    struct stat status;
    return dot && g_strv_contains(extensions, dot + 1) && stat(path, &status) == 0 &&
           S_ISREG(status.st_mode) && status.st_size <= MAX_SIZE;
}

static struct source_text *source_text_read(const char *path)
{
    g_autofree char *contents = NULL;
    if (!is_source_code(path) || !g_file_get_contents(path, &contents, NULL, NULL))
        return NULL;
    GPtrArray *lines = g_ptr_array_new();
    for (char *rest = contents, *line; (line = strsep(&rest, "\n")) && (rest || *line);)
        g_ptr_array_add(lines, g_strdup(g_strchomp(line)));

    struct source_text *text = g_new(struct source_text, 1);
    text->n_lines = lines->len;
    text->modified = file_modified(path);
    g_ptr_array_add(lines, NULL);
    text->lines = (GStrv)g_ptr_array_free(lines, FALSE);
    return text;
}

static void source_text_free(void *data)
{
    struct source_text *text = data;
    if (text)
        g_strfreev(text->lines);
    g_free(text);
}

GHashTable *source_texts_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, source_text_free);
}

const struct source_text *source_texts_get(GHashTable *texts, const char *path)
{
    if (!path)
        return NULL;
    if (!g_hash_table_contains(texts, path))
        g_hash_table_insert(texts, g_strdup(path), source_text_read(path));
    return g_hash_table_lookup(texts, path);
}
