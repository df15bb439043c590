/* What libpavcore-stacks promises to third parties. */
#include <pavcore/stacks.h>

#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"

#define WRITE "syscalls:sys_enter_write.count > 64KiB"
#define WORKLOADS "plugins/stacks/tests/workloads/"

/* Providers are looked for beside the library, so the test has a copy of that. */
static bool install_toy(void)
{
    if (!need_root())
        return false;
    assert_shell(format(
        "umask 022; install -D -t lib '%s' && install -D '%s' lib/pavcore/runtimes/toy.so && "
        "cc -O0 -rdynamic '%s' -o toy",
        build_path("plugins/stacks/libpavcore-stacks.so.1"), workload("libtoy-provider.so"),
        source_path(WORKLOADS "toy.c")));
    return true;
}

/* The program waits for the end of its input, which comes once the stack has been shown. */
static const char *watch_toy(const char *options)
{
    const struct outcome *outcome = run_shell(format(
        "rm -f shown; until grep -qs 'toy!main' shown; do sleep .02; done | "
        "LD_LIBRARY_PATH=lib pavcore -r '" WRITE " : stack' %s -- ./toy >shown 2>&1; cat shown",
        options));
    assert_status(outcome, 0);
    return outcome->out;
}

static void test_provider(void)
{
    if (!install_toy())
        return;
    const char *shown = watch_toy("");
    g_assert_true(g_regex_match_simple("!write.*\n.*\\[toy\\]!inner script.toy:11\n"
                                       ".*\\[toy\\]!outer script.toy:10\n.*toy!main",
                                       shown, 0, 0));
    shown = watch_toy("--set perf.plumbing=true");
    g_assert_true(g_regex_match_simple("!inner.*\n.*toy!dispatch\n.*!outer.*\n.*toy!dispatch\n",
                                       shown, 0, 0));
}

static void test_provider_that_others_can_write(void)
{
    if (!install_toy())
        return;
    assert_shell("chmod o+w lib/pavcore/runtimes/toy.so");
    const char *shown = watch_toy("");
    assert_contains(shown, "other users can write to it");
    assert_contains(shown, "toy!evaluate");
}

static guint count_descriptors(void)
{
    g_autoptr(GDir) all = g_dir_open("/proc/self/fd", 0, NULL);
    guint count = 0;
    while (g_dir_read_name(all))
        count++;
    return count;
}

/* Returns how many descriptors the naming opened. */
static guint name_own_function(struct pav_symbolizer *symbolizer)
{
    struct pav_capture capture = {sizeof capture, .pid = getpid(),
                                  .ip = (uintptr_t)count_descriptors};
    struct pav_stack *stack = pav_symbolizer_stack(symbolizer, &capture);
    guint before = count_descriptors();
    g_assert_cmpstr(stack->resolve(stack)->frames[0]->function, ==, "count_descriptors");
    stack->release(stack);
    return count_descriptors() - before;
}

static void test_one_cache(void)
{
    guint at_first = count_descriptors();
    struct pav_symbolizer *one = pav_symbolizer_new(NULL, PAV_SYMBOLIZER_LIVE);
    struct pav_symbolizer *other = pav_symbolizer_new(NULL, PAV_SYMBOLIZER_LIVE);
    g_assert_cmpuint(name_own_function(one), ==, 1);
    g_assert_cmpuint(name_own_function(other), ==, 0);
    pav_symbolizer_free(one);
    name_own_function(other);
    pav_symbolizer_free(other);
    g_assert_cmpuint(count_descriptors(), ==, at_first);
}

/* The note on a stack in a file that a process, now gone, mapped this long after it was written. */
static const char *note_after(struct pav_symbolizer *symbolizer, const char *path, GTimeSpan delay)
{
    enum { NO_SUCH_PID = G_MAXINT32, START = 0x10000, CODE_OFFSET = 0x1100 };
    struct stat status;
    g_assert_no_errno(stat(path, &status));
    int64_t written = status.st_ctim.tv_sec * G_USEC_PER_SEC + status.st_ctim.tv_nsec / 1000;
    pav_symbolizer_set_time(symbolizer,
                            (written + delay - g_get_real_time() + g_get_monotonic_time()) * 1000);
    pav_symbolizer_map(symbolizer, NO_SUCH_PID,
                       &(struct pav_mapping){sizeof(struct pav_mapping), .start = START,
                                             .length = status.st_size, .path = path,
                                             .inode = status.st_ino});
    struct pav_capture capture = {sizeof capture, .pid = NO_SUCH_PID, .ip = START + CODE_OFFSET};
    struct pav_stack *stack = pav_symbolizer_stack(symbolizer, &capture);
    const char *note = stack->resolve(stack)->note;
    note = format("%s", note ? note : "");
    stack->release(stack);
    return note;
}

static void test_written_as_it_starts(void)
{
    assert_shell(format("cp '%s' app", workload("errands-first")));
    g_autofree char *path = g_canonicalize_filename("app", NULL);
    struct pav_symbolizer *symbolizer = pav_symbolizer_new(NULL, PAV_SYMBOLIZER_LIVE);
    assert_contains(note_after(symbolizer, path, 5 * G_TIME_SPAN_MILLISECOND), "a later build");
    assert_lacks(note_after(symbolizer, path, G_TIME_SPAN_SECOND), "a later build");
    pav_symbolizer_free(symbolizer);
}

static void test_exports(void)
{
    const struct outcome *exported = run_shell(
        format("nm -D --defined-only '%s' | awk '$2 == \"T\" { print $3 }' | cut -d @ -f 1 | sort",
               build_path("plugins/stacks/libpavcore-stacks.so.1")));
    const struct outcome *declared = run_shell(format(
        "cd '%s' && grep -h ^PAV_EXPORT stacks.h runtime.h | grep -o 'pav_[a-z_]*(' | tr -d '(' | "
        "grep -v _entry | sort",
        source_path("sdk/include/pavcore")));
    assert_contains(declared->out, "pav_symbolizer_stack");
    g_assert_cmpstr(exported->out, ==, declared->out);
}

static void test_headers_compile_alone(void)
{
    write_file("alone.c", "#include <pavcore/runtime.h>\n");
    assert_shell(
        format("set -- -pedantic -Wall -Wextra -Wpadded -Werror -fsyntax-only -I '%s' alone.c; "
               "cc -std=c99 \"$@\" && c++ -x c++ -std=c++11 \"$@\"",
               source_path("sdk/include")));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/library/provider", test_provider);
    add_test("/library/provider-that-others-can-write", test_provider_that_others_can_write);
    add_test("/library/one-cache", test_one_cache);
    add_test("/library/written-as-it-starts", test_written_as_it_starts);
    add_test("/library/exports", test_exports);
    add_test("/library/headers-compile-alone", test_headers_compile_alone);
    return g_test_run();
}
