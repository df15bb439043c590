/* Replays what the fuzzers start from and what they have found, whole and cut short. */
#include "harness.h"

static void test_replay(void)
{
    const char *target = keep(g_path_get_basename(g_test_get_path()));
    /* Meson sets it, and filling each new buffer would take nearly all of the time. */
    g_unsetenv("MALLOC_PERTURB_");
    const struct outcome *outcome = run_shell(format(
        "FUZZ_TARGET=%s fuzzer '%s/%s'/* >/dev/null 2>log || { tail -n 80 log >&2; exit 1; }; "
        "! grep -B 3 -A 20 'runtime error:' log >&2",
        target, CORPUS, target));
    assert_status(outcome, 0);
    /* A command line that has gone stale would be refused before it reached the parser. */
    if (!g_strv_contains(ARGS("baselines", "debug-info", "dotnet-unwind", "hotspot", "interpreters",
                              "pipelines", "receiver", "span-merge", "usdt"),
                         target))
        assert_contains(read_file("log"), " seen, ");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autoptr(GDir) corpus = g_dir_open(CORPUS, 0, NULL);
    for (const char *target; (target = g_dir_read_name(corpus));) {
        g_autofree char *path = g_strconcat("/corpus/", target, NULL);
        add_test(path, test_replay);
    }
    return g_test_run();
}
