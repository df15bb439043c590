/* Go's own pprof reads the file, and agrees with the folded stacks of the same run. */
#include "harness.h"

static double number_from(const char *command)
{
    const struct outcome *outcome = run_shell(command);
    assert_status(outcome, 0);
    return g_ascii_strtod(outcome->out, NULL);
}

static void test_read_by_go(void)
{
    if (!need_root() || !need_program("/usr/bin/go"))
        return;
    assert_status(run_pavcore("-c", "profile", "--set", "pprof.path=out.pb.gz", "--set",
                              "folded.path=folded", "--set", "folded.weight=on-cpu", "--",
                              workload("chores"), "50", "200", "0", "20"),
                  0);
    const char *pprof = "/usr/bin/go tool pprof -top -unit=us";
    double folded = number_from("awk '/;dust [0-9]/ { sum += $NF } END { print sum }' folded");
    g_assert_cmpfloat(folded, >, 1e5);
    g_assert_cmpfloat_with_epsilon(
        number_from(format("%s out.pb.gz | awk '$NF == \"dust\" { print $1 }'", pprof)), folded,
        10);
    g_assert_cmpfloat(
        number_from(format("%s -sample_index=off_cpu out.pb.gz | awk '$NF == \"nap\" { print $4 }'",
                           pprof)),
        >, 3e4);
    assert_contains(run_shell(format("%s -lines out.pb.gz", pprof))->out, "chores.c:");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/pprof/read-by-go", test_read_by_go);
    return g_test_run();
}
