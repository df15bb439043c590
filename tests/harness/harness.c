/* A test's surroundings: its folder, its files, and what it needs of the machine. */
#include "harness.h"

#include <ftw.h>
#include <glib/gstdio.h>
#include <unistd.h>

struct test {
    void (*run)(void);
};

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    return remove(path);
}

static void leave_scratch(void *folder)
{
    enum { OPEN_FOLDERS = 16 };
    g_assert_no_errno(g_chdir("/"));
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    g_free(folder);
}

/* GCC 12's runtime now and then misjudges where a loaded library, such as libdw, keeps its
 * thread-local variables, and the leak check then crashes. The caller's own options win. */
static void configure_sanitisers(void)
{
    const char *option = "intercept_tls_get_addr=0", *own = g_getenv("ASAN_OPTIONS");
    if (!own || !g_str_has_prefix(own, option))
        g_setenv("ASAN_OPTIONS", format("%s:%s", option, own ? own : ""), TRUE);
}

static void run_in_scratch(const void *test)
{
    char *folder = g_dir_make_tmp("pavcore-test-XXXXXX", NULL);
    g_assert_nonnull(folder);
    g_assert_no_errno(g_chdir(folder));
    g_test_queue_destroy(leave_scratch, folder);
    configure_sanitisers();
    ((const struct test *)test)->run();
}

void add_test(const char *path, void (*test)(void))
{
    struct test *data = g_new(struct test, 1);
    data->run = test;
    g_test_add_data_func_full(path, data, run_in_scratch, g_free);
}

const char *keep(char *text)
{
    g_test_queue_free(text);
    return text;
}

const char *source_path(const char *relative)
{
    return keep(g_build_filename(SOURCE_ROOT, relative, NULL));
}

const char *build_path(const char *relative)
{
    return keep(g_build_filename(BUILD_ROOT, relative, NULL));
}

const char *workload(const char *name)
{
    return build_path(format("tests/%s", name));
}

const char *write_file(const char *path, const char *text)
{
    g_autoptr(GError) error = NULL;
    /* In place, GLib 2.74 would leave the end of a longer file. */
    g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, &error);
    g_assert_no_error(error);
    return path;
}

const char *read_file(const char *path)
{
    g_autoptr(GError) error = NULL;
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, &error);
    g_assert_no_error(error);
    return keep(text);
}

bool need_root(void)
{
    if (geteuid() != 0)
        g_test_skip("needs root");
    return geteuid() == 0;
}

const char *need_program(const char *name)
{
    const char *path = keep(g_find_program_in_path(name));
    if (!path)
        g_test_skip_printf("needs %s on the PATH", name);
    return path;
}

const char *const *runtime_folders(const char *glob)
{
    const char *names =
        run_shell(format("ls -dv '%s'/pavcore/runtimes/%s/installed | xargs -r dirname",
                         g_get_user_cache_dir(), glob))
            ->out;
    char **folders = g_strsplit(g_strchomp((char *)format("%s", names)), "\n", 0);
    g_test_queue_destroy((GDestroyNotify)g_strfreev, folders);
    if (!*folders)
        g_test_skip_printf("needs %s; run scripts/install-runtimes", glob);
    return (const char *const *)folders;
}

const char *need_shared(const char *relative)
{
    const char *folder = g_getenv("PAVCORE_SHARED");
    if (!folder)
        folder = source_path("../shared");
    const char *path = format("%s/%s", folder, relative);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return path;
    /* .ci/run knows these words. */
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        g_test_skip_printf("needs the folder of outside files, %s", folder);
    else
        g_test_skip_printf("needs %s", path);
    return NULL;
}

void check_text(const char *place, const char *text, const char *part, bool present)
{
    if (!text || (strstr(text, part) != NULL) != present)
        g_error("%s: expected %s\"%s\" in:\n%s", place, present ? "" : "no ", part, text);
}
