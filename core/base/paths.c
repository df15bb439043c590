#include "base/paths.h"

static char *own_folder;

void path_set_program(const char *program)
{
    own_folder = g_path_get_dirname(program);
}

const char *path_of_own_folder(void)
{
    if (!own_folder) {
        g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
        path_set_program(program ? program : BINDIR "/pavcore");
    }
    return own_folder;
}

static const char *path_of(struct pool *pool, const char *in_build_tree, const char *installed)
{
    const char *folder = path_of_own_folder();
    bool built =
        g_file_test(pool_format(pool, "%s/plugins/catalog", folder), G_FILE_TEST_IS_REGULAR);
    return pool_adopt(pool, g_canonicalize_filename(built ? in_build_tree : installed, folder),
                      g_free);
}

const char *path_of_plugins(struct pool *pool)
{
    return path_of(pool, "plugins", PLUGINS_FROM_BINDIR);
}

const char *path_of_pipelines(struct pool *pool)
{
    return path_of(pool, "pipelines", PIPELINES_FROM_BINDIR);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

GPtrArray *path_list_stems(struct pool *pool, const char *folder, const char *ending)
{
    GPtrArray *stems = pool_list(pool);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (g_str_has_suffix(name, ending))
            g_ptr_array_add(stems, pool_copy(pool, name, strlen(name) - strlen(ending)));
    g_ptr_array_sort(stems, compare_names);
    return stems;
}
