/* Puts every bundled plugin through --test-plugin. */
#include "actions/influx/tests/servers.h"

/* What a plugin needs beyond the built-in partners. $SEEDS holds the fuzzers' small recordings. */
static const struct {
    const char *name;
    const char *arguments;
} needs[] = {
    {"perf-data", "-i $SEEDS/perf-data/dwarf.data"},
    {"perf", "--set test-detector.event=syscalls:sys_enter_write -- /bin/echo"},
    {"tracefs", "--set test-detector.event=syscalls:sys_enter_write -- /bin/echo"},
    {"kernel", "--set test-detector.event=kernel:exec -- sh -c '/bin/true; /bin/true'"},
    {"eventpipe", "-i $SOURCES/eventpipe/tests/fixtures/net10-mixed.nettrace"},
    {"spans", "-i $SEEDS/spans/dump.json"},
    {"table", "-i $SEEDS/tables/sar.txt"},
    {"exec", "--set exec.command='echo 1' --set exec.count=1 --duration 60s"},
    {"trace-dat", "-i $SEEDS/trace-dat/v7.dat"},
    {"libiotrace", "-i $SOURCES/libiotrace/fixtures/posix_iotrace.log"},
    {"callgrind", "-i $SEEDS/callgrind/small.out"},
    {"etl", "-i $SEEDS/etl/small.etl"},
    {"latency", "-r 'latency(syscalls:write)' -- /bin/echo"},
    {"window-join", "-r 'sum(row.a) / count(row)' -i $SEEDS/tables/sadf.csv"},
    {"gc", "-r gc:pause -- /usr/bin/python3 -c 'import gc; gc.collect()'"},
    {"io-merge", "-i $SOURCES/libiotrace/fixtures/posix_iotrace.log"},
    {"io-syscalls", "-c small-io -- dd if=/etc/passwd of=copy bs=8"},
    {"diff", "-c diff --set diff.scale=false -i short.data -i long.data"},
    {"regression", "-c steps -i runs"},
    {"relational", "-c cause -i short.out -i long.out"},
    {"folded", "--set folded.path=out -i $SEEDS/perf-data/dwarf.data"},
    {"pprof", "--set pprof.path=out -i $SEEDS/perf-data/dwarf.data"},
    {"hotspots", "-i $SEEDS/perf-data/dwarf.data"},
    {"perfetto", "-i $SEEDS/perf-data/dwarf.data"},
    {"influx", "--set influx.path=out"},
    {"run", "--set run.command=true"},
    {"webhook", "--set webhook.url=$WEBHOOK"},
    {"prometheus", "--set prometheus.listen=127.0.0.1:$PORT"},
};

/* Runs that differ, for the detectors that compare them. */
static void make_inputs(void)
{
    assert_shell(format("ln -s %s chores", workload("chores")));
    assert_shell("record() { perf record -q -N -e cpu-clock -g -o $1.data ./chores $2 0 0 0; }; "
                 "record short 10; record long 200");
    assert_shell("count() { valgrind -q --tool=callgrind --dump-instr=yes --collect-jumps=yes "
                 "--callgrind-out-file=$1.out seq $2 >/dev/null; }; "
                 "count short 10; count long 100000");
    assert_shell("mkdir runs; for i in 1 2 3 4 5 6 7 8 9; do printf "
                 "'{\"traceEvents\":[{\"ph\":\"X\",\"name\":\"step\",\"pid\":1,\"tid\":1,\"ts\":0,"
                 "\"dur\":%d}]}' "
                 "$((1000000 + i + i / 9 * 5000000)) > runs/$i.json; done");
}

static void test_catalog(void)
{
    if (!need_root() || !need_program("perf") || !need_program("valgrind"))
        return;
    make_inputs();
    const char *webhook = start_mock(ARGS(NULL))->url;
    g_auto(GStrv) names = g_strsplit(
        run_shell(format("awk '!/^#/ { print $1 }' %s", source_path("plugins/catalog")))->out, "\n",
        0);
    for (char **name = names; **name; name++) {
        const char *arguments = "";
        for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
            arguments = g_str_equal(needs[i].name, *name) ? needs[i].arguments : arguments;
        const struct outcome *outcome = run_shell(
            format("PORT=%d WEBHOOK=%s SEEDS=%s SOURCES=%s; pavcore "
                   "--test-plugin %s/%s.so %s",
                   reserve_port(), webhook, source_path("tests/fuzz/corpus"),
                   source_path("plugins/sources"), build_path("plugins"), *name, arguments));
        if (outcome->status != 0) {
            g_printerr("%s%s", outcome->out, outcome->err);
            g_test_fail();
        }
    }
}

static void test_silent_detector_is_not_passed(void)
{
    const struct outcome *outcome = run_shell(
        format("pavcore --test-plugin %s --set threshold.op='<' --set threshold.value=-1e30",
               build_path("plugins/threshold.so")));
    assert_status(outcome, 2);
    assert_contains(outcome->out, "not put to the test");
}

static void test_detector_on_a_recording(void)
{
    write_file("load.csv", "load\n1\n");
    assert_shell(format("pavcore --test-plugin %s -i load.csv --set threshold.event=row",
                        build_path("plugins/threshold.so")));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/contract/catalog", test_catalog);
    add_test("/contract/silent-detector-is-not-passed", test_silent_detector_is_not_passed);
    add_test("/contract/detector-on-a-recording", test_detector_on_a_recording);
    return g_test_run();
}
