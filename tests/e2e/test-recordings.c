/* What the core does for any recording: undoing its compression, and aligning it with others. */
#include "harness.h"

#define PACKERS "gzip", "zstd", "xz"

static bool need_packers(void)
{
    for (const char *const *packer = ARGS(PACKERS); *packer; packer++)
        if (!need_program(*packer))
            return false;
    assert_shell("(echo time,value; seq 200000 | sed 's/.*/&,&/') > plain.csv");
    return true;
}

static void test_compressed(void)
{
    if (!need_packers())
        return;
    write_file("named.yaml", "sources: [{plugin: table, path: packed}]\nrules: ['row > 199999']\n");
    for (const char *const *packer = ARGS(PACKERS); *packer; packer++) {
        assert_shell(format("%s -1 < plain.csv > packed", *packer));
        g_assert_cmpstr(all_at(run_pavcore("-i", "packed", "-r", "row > 199999"), "value"), ==,
                        "200000");
        g_assert_cmpstr(all_at(run_pavcore("-c", "./named.yaml"), "value"), ==, "200000");
        assert_contains(run_shell("cat packed | pavcore -i - -r 'row > 199999'")->err, "1 found");
    }
    assert_status(
        run_pavcore("-i", "packed", "-r", "row", "--set", "json.path=packed", "-r", "row : json"),
        2);
}

static void test_compressed_binary(void)
{
    if (!need_program("gzip"))
        return;
    assert_shell(format("gzip < '%s' > packed", source_path("tests/fuzz/corpus/trace-dat/v7.dat")));
    g_assert_cmpstr(
        all_at(run_pavcore("-i", "packed", "-r", "syscalls:sys_enter_close.fd > 0"), "value"), ==,
        "3 4 5");
}

static void test_compressed_and_cut_short(void)
{
    if (!need_packers())
        return;
    assert_shell("gzip < plain.csv | head -c 500000 > cut.gz; head -c 30 cut.gz > stub.gz");
    const struct outcome *outcome = run_pavcore("-i", "cut.gz", "-r", "row == 1000");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "cut.gz: its compression is damaged or cut short");
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    outcome = run_pavcore("-i", "stub.gz", "-r", "row");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "cut short");
}

/* The table has a row from just before the program's one write, and one from just after. */
static const struct outcome *run_beside_table(const char *clock_option)
{
    assert_shell(format("echo time,load > load.csv; date +%%FT%%T.%%N%%z,1 >> load.csv; "
                        "perf record -q -e syscalls:sys_enter_write %s -o perf.data -- /bin/echo; "
                        "date +%%FT%%T.%%N%%z,2 >> load.csv",
                        clock_option));
    return run_pavcore("-i", "load.csv", "-i", "perf.data", "-r", "row.load", "-r",
                       "syscalls:sys_enter_write");
}

static void test_aligned_by_the_clock(void)
{
    if (!need_root() || !need_program("perf"))
        return;
    const struct outcome *outcome = run_beside_table("-k monotonic");
    assert_lacks(outcome->err, "warning");
    g_assert_cmpstr(all_at(outcome, "event"), ==, "row syscalls:sys_enter_write row");
    g_assert_cmpfloat(double_at(finding_at(outcome, 2), "time"), <, 600);
    assert_contains(run_beside_table("")->err, "cannot be aligned, as perf.data does not say");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/recordings/compressed", test_compressed);
    add_test("/recordings/compressed-binary", test_compressed_binary);
    add_test("/recordings/compressed-and-cut-short", test_compressed_and_cut_short);
    add_test("/recordings/aligned-by-the-clock", test_aligned_by_the_clock);
    return g_test_run();
}
