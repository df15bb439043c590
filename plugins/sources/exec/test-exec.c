#include "harness.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

/* `options` are YAML, for a source called `m`, each of whose samples becomes a finding. */
static const char *pipeline(const char *options)
{
    return write_file("pipeline.yaml", format("sources:\n"
                                              "  - {plugin: exec, name: m, %s}\n"
                                              "rules: ['m : json']\n",
                                              options));
}

static const struct outcome *sample(const char *options)
{
    const struct outcome *outcome = run_pavcore("-c", pipeline(options));
    assert_status(outcome, 0);
    return outcome;
}

static const struct outcome *sample_text(const char *text, const char *options)
{
    write_file("metric.txt", text);
    return sample(format("path: metric.txt, count: 1, %s", options));
}

/* Takes `count` samples from a shell script, which finds the sample's number in $n. */
static const struct outcome *sample_script(const char *script, int count, const char *options)
{
    write_file("n", "0");
    write_file("script", format("n=$(($(cat n) + 1)); echo $n >n\n%s\n", script));
    return sample(format("command: sh script, interval: 1ms, count: %d, %s", count, options));
}

static const char *fixture(const char *name)
{
    return source_path(format("plugins/sources/exec/fixtures/%s", name));
}

static gint64 counter(const struct outcome *outcome, const char *name)
{
    return int_at(outcome->stats, "sources", "m", "counters", name);
}

static double field(const struct outcome *outcome, guint index, const char *name)
{
    return double_at(finding_at(outcome, index), "fields", name);
}

static void assert_one_warning(const struct outcome *outcome, const char *text)
{
    assert_contains(outcome->err, text);
    assert_lacks(strstr(outcome->err, "only counted") + 1, "only counted");
}

static void assert_gone(const char *pid_file)
{
    g_auto(GStrv) pids = g_strsplit(read_file(pid_file), "\n", -1);
    g_assert_cmpint(atoi(pids[0]), >, 0);
    for (char **pid = pids; **pid; pid++)
        g_assert_true(kill(atoi(*pid), 0) < 0 && errno == ESRCH);
}

static void test_one_number(void)
{
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"42\n", 42},          {"1e3", 1000},           {"\033[1;31m45\033[0m", 45},
        {"GPU0: 45\r\n", 45},  {"124.74 W", 124.74},    {"temp=-3.5'C", -3.5},
        {"\xef\xbb\xbf 7", 7}, {"node-2 v1.5: .5", .5}, {"cpu_1 +45.0°C", 45},
        {"0x10", 16},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpfloat(field(sample_text(cases[i].text, ""), 0, "value"), ==, cases[i].value);
    g_assert_cmpfloat(field(sample_text("1,5", "decimal: comma"), 0, "value"), ==, 1.5);
    g_assert_cmpfloat(field(sample_text("45100", "scale: 0.001"), 0, "value"), ==, 45.1);
}

static void test_not_one_number(void)
{
    static const char *const cases[][2] = {
        {"", "no number"},        {"[N/A]", "no number"}, {"\033[31mN/A\033[m", "no number"},
        {"nan", "no number"},     {"1 2", "several"},     {"1.2.3", "several"},
        {"1,5", "set `decimal`"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome = sample_text(cases[i][0], "");
        g_assert_cmpint(count_findings(outcome), ==, 0);
        g_assert_cmpint(counter(outcome, "gaps"), ==, 1);
        assert_one_warning(outcome, cases[i][1]);
    }
    assert_lacks(sample_text("\033[H", "")->err, "\033");
}

static void test_large_counters_stay_exact(void)
{
    assert_contains(sample_text("18446744073709551615", "")->out, "18446744073709551615");
    assert_contains(sample_text("9007199254740993", "scale: 1000")->out, "9007199254740993000");
}

static void test_regex(void)
{
    const char *text = "GPU0: 45 C, 120.5 W\nGPU1: 50 C, 99 W\n";
    const struct outcome *outcome = sample_text(text, "regex: '[\\d.]+ W'");
    g_assert_cmpint(count_findings(outcome), ==, 1);
    g_assert_cmpfloat(field(outcome, 0, "value"), ==, 120.5);
    g_assert_cmpfloat(field(sample_text(text, "regex: 'GPU1: (\\d+)'"), 0, "value"), ==, 50);

    outcome =
        sample_text(text, "regex: '(?<gpu>\\w+): (?P<heat>\\d+) C, (?<power>\\S+)', tags: gpu");
    g_assert_cmpint(count_findings(outcome), ==, 2);
    g_assert_cmpstr(text_at(finding_at(outcome, 1), "fields", "gpu"), ==, "GPU1");
    g_assert_cmpfloat(field(outcome, 1, "heat"), ==, 50);
    g_assert_cmpfloat(field(outcome, 1, "power"), ==, 99);
    assert_one_warning(sample_text(text, "regex: fan"), "does not match");
}

static void test_gpu_stream(void)
{
    const char *options = format("command: [cat, '%s'], stream: true, format: csv, tags: index",
                                 fixture("stream.csv"));
    const struct outcome *outcome = sample(options);
    g_assert_cmpint(count_findings(outcome), ==, 138);
    g_assert_cmpfloat(field(outcome, 0, "power.draw [W]"), ==, 124.74);
    g_assert_cmpfloat(field(outcome, 137, "memory.used [MiB]"), ==, 21363);
    g_assert_cmpint(counter(outcome, "bad-values"), ==, 138);
    assert_lacks(outcome->out, "fan.speed");
    assert_one_warning(outcome, "[N/A]");

    outcome = run_pavcore("-c", pipeline(options), "-r", "m.\"power.draw [W]\" > 709W : json", "-r",
                          "m.memory.used > 21GiB : json");
    g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-2", "findings"), ==, 1);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-3", "findings"), ==, 0);
}

static void test_gpu_oneshot(void)
{
    const struct outcome *outcome =
        sample_text(read_file(fixture("oneshot.csv")), "columns: [power, busy, fan]");
    g_assert_cmpfloat(field(outcome, 0, "power"), ==, 125.29);
    g_assert_cmpfloat(field(outcome, 0, "busy"), ==, 0);
    assert_lacks(outcome->out, "fan");
    assert_one_warning(sample_text(read_file(fixture("oneshot.csv")), "format: csv"), "`columns`");
}

static void test_gpu_dmon(void)
{
    const char *path = fixture("dmon.txt");
    const struct outcome *outcome =
        sample(format("command: [cat, '%s', '%s'], stream: true, format: table", path, path));
    g_assert_cmpint(count_findings(outcome), ==, 6);
    g_assert_cmpint(counter(outcome, "gaps"), ==, 0);
    g_assert_cmpfloat(field(outcome, 1, "pwr"), ==, 129);
    g_assert_cmpfloat(field(outcome, 5, "pclk"), ==, 720);
}

static void test_untidy_csv(void)
{
    static const char *const texts[] = {
        "a,b\n1,2.5\n",
        "\xef\xbb\xbf\"a\",\"b\"\r\n\r\n\"1\",\" 2.5\"\r\n",
        "a;b\n;\n1;2.5",
        "Report of 2024\n\na\tb\n1\t2.5\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        const struct outcome *outcome = sample_text(texts[i], "format: csv");
        g_assert_cmpint(count_findings(outcome), ==, 1);
        g_assert_cmpfloat(field(outcome, 0, "a") + field(outcome, 0, "b"), ==, 3.5);
    }
    assert_one_warning(sample_text("a;b\n1;2,5\n", "format: csv"), "`decimal`");
    assert_one_warning(sample_text("a,b\n1,2\n3\n", "format: csv"), "1 columns instead of 2");
}

static void test_grouped_digits(void)
{
    static const char *const cases[][2] = {
        {"value\n\"21,363.0\"\n", "format: csv"},
        {"name;value\na;21\u00a0363\n", "format: csv"},
        {"name;value\na;21.363\n", "format: csv, decimal: comma"},
        {"name value\na 21,363\n", "format: table, decimal: point"},
        {"  21,363  cycles\n", "decimal: point"},
        {"21.363\n", "decimal: comma"},
        {"21.363,0 W\n", "decimal: comma"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpfloat(field(sample_text(cases[i][0], cases[i][1]), 0, "value"), ==, 21363);
    assert_one_warning(sample_text("name;value\na;21,363\n", "format: csv"), "set `decimal`");
    assert_one_warning(sample_text("21,363", ""), "set `decimal`");
    assert_one_warning(sample_text("21,36", "decimal: point"), "another decimal mark");
    assert_one_warning(sample_text("21 363", "decimal: point"), "several");
}

static void test_nothing_is_dropped_in_silence(void)
{
    const struct outcome *outcome = sample_text("a,b\n1,2\n3,busy\n", "format: csv");
    assert_one_warning(outcome, "b: \"busy\" is not a number");
    g_assert_cmpint(counter(outcome, "bad-values"), ==, 1);
    assert_one_warning(sample_text("gpu,energy\n0,5\n1,7\n", "format: csv, rate: true"), "`tags`");
}

static void test_changing_units(void)
{
    const struct outcome *outcome =
        sample("command: [printf, '512 MiB\\n1.5 GiB\\n'], stream: true");
    g_assert_cmpfloat(field(outcome, 1, "value"), ==, 1536);
    assert_one_warning(sample("command: [printf, '900 mW\\n1.5 W\\n'], stream: true"),
                       "another unit");
}

static void test_rate_with_wrap(void)
{
    const char *script = "echo $((9007199254740000 + n * 400))";
    const struct outcome *outcome = sample_script(script, 3, "rate: true, scale: 2");
    g_assert_cmpint(count_findings(outcome), ==, 2);
    double seconds =
        double_at(finding_at(outcome, 1), "time") - double_at(finding_at(outcome, 0), "time");
    g_assert_cmpfloat_with_epsilon(field(outcome, 1, "value") * seconds, 800, 0.01);

    write_file("range", "1000\n");
    outcome = sample_script("echo $((n * 400 % 1000))", 3, "rate: true, wrap: range");
    seconds = double_at(finding_at(outcome, 1), "time") - double_at(finding_at(outcome, 0), "time");
    g_assert_cmpfloat_with_epsilon(field(outcome, 1, "value") * seconds, 400, 0.01);

    outcome = sample_script("echo $((n * 400 % 1000))", 4, "rate: true");
    g_assert_cmpint(count_findings(outcome), ==, 2);
    assert_one_warning(outcome, "went back");
}

static void test_failures_are_gaps(void)
{
    const struct outcome *outcome =
        sample_script("echo $n; [ $((n % 2)) = 0 ] || { echo no driver >&2; exit 9; }", 6, "");
    g_assert_cmpint(count_findings(outcome), ==, 3);
    g_assert_cmpint(counter(outcome, "gaps"), ==, 3);
    assert_one_warning(outcome, "status 9: no driver");
    assert_one_warning(sample("command: ./absent, count: 2, interval: 1ms"), "absent");
    assert_one_warning(sample("path: absent, count: 2, interval: 1ms"), "cannot open absent");
}

static void test_output_is_bounded(void)
{
    assert_one_warning(sample("command: 'yes', count: 1, timeout: 1min"), "max-output");
    assert_one_warning(sample("path: /dev/zero, count: 1"), "max-output");
    const struct outcome *outcome = sample_script("head -c 300000 /dev/zero; echo 1; echo 2", 9,
                                                  "stream: true, max-output: 1KiB");
    g_assert_cmpint(count_findings(outcome), ==, 1);
    g_assert_cmpfloat(field(outcome, 0, "value"), ==, 2);
}

/* The script outlasts TERM, and leaves the other metric to go on meanwhile. */
static void test_timeout_ends_the_group(void)
{
    write_file("hang", "trap 'echo TERM >>signals' TERM\n"
                       "(trap '' TERM; exec sleep 600) & echo $! >>pids; echo $$ >>pids\n"
                       "while :; do wait; done\n");
    write_file("one", "1");
    write_file("both.yaml",
               "sources:\n"
               "  - {plugin: exec, name: m, command: sh hang, timeout: 500ms, interval: 1ms}\n"
               "  - {plugin: exec, name: other, path: one, interval: 10ms}\n"
               "rules: ['other : json']\n");
    struct process *pavcore = start_pavcore("-c", "both.yaml");
    wait_for_text("signals", "TERM\nTERM");
    kill(pavcore->pid, SIGTERM);
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_status(outcome, 0);
    assert_one_warning(outcome, "`timeout` of 500 ms");
    g_assert_cmpint(count_findings(outcome), >, counter(outcome, "gaps"));
    assert_gone("pids");
}

static void test_no_orphans(void)
{
    const struct outcome *outcome = sample_script("sleep 600 & echo $! >>pids; echo 1", 3, "");
    g_assert_cmpint(count_findings(outcome), ==, 3);
    assert_gone("pids");
}

static void test_schedule_stays_on_its_grid(void)
{
    const struct outcome *outcome =
        sample("command: [sh, -c, 'sleep 0.11; echo 1'], interval: 50ms, count: 3");
    g_assert_cmpint(counter(outcome, "lost-samples"), >=, 4);
    g_assert_cmpfloat(double_at(finding_at(outcome, 2), "time"), >=,
                      0.05 * (2 + counter(outcome, "lost-samples")) + 0.11);
}

static void test_stream_restarts(void)
{
    const struct outcome *outcome = sample_script("echo $n; [ $n = 3 ]", 99, "stream: true");
    g_assert_cmpint(count_findings(outcome), ==, 3);
    g_assert_cmpint(counter(outcome, "restarts"), ==, 2);
}

static void test_children_have_ordinary_signals(void)
{
    const struct outcome *outcome =
        sample("command: cat /proc/self/status, count: 1, "
               "regex: 'SigBlk:\\s*(?<blocked>\\w+)\\sSigIgn:\\s*\\w+(?<ignored>\\w)\\w{3}$'");
    g_assert_cmpfloat(field(outcome, 0, "blocked"), ==, 0);
    g_assert_cmpint((int)field(outcome, 0, "ignored") & 1, ==, 0); /* The bit of SIGPIPE. */
}

static void test_user(void)
{
    if (!need_root())
        return;
    g_setenv("TEST_SECRET", "42", TRUE);
    g_assert_cmpint(count_findings(sample("command: printenv TEST_SECRET, count: 1, user: nobody")),
                    ==, 0);
    g_assert_cmpfloat(field(sample("command: id -u, count: 1, user: nobody"), 0, "value"), ==,
                      65534);
    g_assert_cmpfloat(field(sample("command: id -G, count: 1, user: 65534"), 0, "value"), ==,
                      65534);
}

static void test_mistakes(void)
{
    static const char *const cases[][2] = {
        {"interval: 1s", "either a `command` or a `path`"},
        {"path: f, stream: true", "only a command streams"},
        {"path: f, regex: '('", "regular expression"},
        {"path: f, wrap: 5", "rate: true"},
        {"path: f, columns: [a, b], tags: c", "there are: a, b"},
        {"command: id, user: no-such-user", "no user"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome = run_pavcore("-c", pipeline(cases[i][0]));
        assert_status(outcome, 2);
        assert_contains(outcome->err, cases[i][1]);
    }
}

/* Each example runs as shipped, with a stand-in for its hardware. */
static void test_examples(void)
{
    const char *gpu = source_path("pipelines/examples/nvidia-smi.yaml");
    write_file("nvidia-smi",
               "#!/bin/sh\necho '0, 709.03, 47, 21363, 100'; echo '1, 71.6, 91, 0, [N/A]'\n");
    const struct outcome *outcome = run_shell(format(
        "chmod +x nvidia-smi; PATH=$PWD:$PATH pavcore -c '%s' -r 'gpu.power > 700W : json'", gpu));
    assert_status(outcome, 0);
    assert_contains(outcome->out, "709.03");

    write_file("reading", "95000\n");
    outcome = run_pavcore("-c", source_path("pipelines/examples/hwmon.yaml"), "--set",
                          "cpu-temperature.path=read*", "--set", "cpu-temperature.count=1");
    g_assert_cmpfloat(field(outcome, 0, "value"), ==, 95);

    outcome = run_pavcore("-c", source_path("pipelines/examples/rapl.yaml"), "--set",
                          "cpu-power.path=reading", "--set", "cpu-power.wrap=reading", "--set",
                          "cpu-power.count=2", "-r", "cpu-power == 0W");
    g_assert_cmpint(count_findings(outcome), ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/exec/one-number", test_one_number);
    add_test("/exec/not-one-number", test_not_one_number);
    add_test("/exec/large-counters-stay-exact", test_large_counters_stay_exact);
    add_test("/exec/regex", test_regex);
    add_test("/exec/gpu-stream", test_gpu_stream);
    add_test("/exec/gpu-oneshot", test_gpu_oneshot);
    add_test("/exec/gpu-dmon", test_gpu_dmon);
    add_test("/exec/untidy-csv", test_untidy_csv);
    add_test("/exec/grouped-digits", test_grouped_digits);
    add_test("/exec/nothing-is-dropped-in-silence", test_nothing_is_dropped_in_silence);
    add_test("/exec/changing-units", test_changing_units);
    add_test("/exec/rate-with-wrap", test_rate_with_wrap);
    add_test("/exec/failures-are-gaps", test_failures_are_gaps);
    add_test("/exec/output-is-bounded", test_output_is_bounded);
    add_test("/exec/timeout-ends-the-group", test_timeout_ends_the_group);
    add_test("/exec/no-orphans", test_no_orphans);
    add_test("/exec/schedule-stays-on-its-grid", test_schedule_stays_on_its_grid);
    add_test("/exec/stream-restarts", test_stream_restarts);
    add_test("/exec/children-have-ordinary-signals", test_children_have_ordinary_signals);
    add_test("/exec/user", test_user);
    add_test("/exec/mistakes", test_mistakes);
    add_test("/exec/examples", test_examples);
    return g_test_run();
}
