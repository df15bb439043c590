/* Runs the examples in the docs, compares their output, and follows their links. The programs and
 * files that they mention are stand-ins, and their database is a real one on loopback. Only an
 * example that would watch the whole machine goes through --check instead. */
#include "actions/influx/tests/servers.h"

#include <glob.h>
#include <unistd.h>

static const char *database_url, *webhook_url;

/* Goes on, so that one run shows every example that is wrong. */
static void fail(const char *message)
{
    g_printerr("%s\n", message);
    g_test_fail();
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, 0, 0);
}

static const char *replace(const char *pattern, const char *text, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    return keep(g_regex_replace(regex, text, -1, 0, replacement, 0, NULL));
}

/* The first group of each match. */
static GPtrArray *find_all(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_ptr_array_add(found, g_match_info_fetch(match, 1));
    return found;
}

static const struct outcome *run_example(const char *script)
{
    /* Under a name of its own, so that no other process can match. */
    const char *app = format("MyApp%d", getpid());
    write_file("example.sh", replace("MyApp", script, app));
    const struct outcome *outcome = run_shell(format(
        "export SOURCE=%s BUILD=%s APP=%s INFLUX_URL=%s INFLUX_TOKEN=none ALERTMANAGER_URL=%s "
        "PATH=$PWD/bin:$PATH;"
        "%s \"$(cat example.sh)\" && bash -e -o pipefail example.sh",
        source_path(""), build_path(""), app, database_url, webhook_url,
        source_path("tests/docs/stand-ins")));
    /* Two runs of one stand-in may really differ on a busy machine. */
    bool has_found = outcome->status == 3 && matches("-c diff .*--fail", script);
    if (outcome->status != 0 && !has_found)
        fail(format("%s\nexit status %d:\n%s", script, outcome->status, outcome->err));
    return outcome;
}

/* Runs a command that attaches to `program`, which says "ready" and then waits for its input. */
static const char *beside(const char *program, const char *line)
{
    return format("coproc { exec %s; }; trap \"kill $!\" EXIT; read -r <&\"${COPROC[0]}\"\n"
                  "%s --duration 300ms",
                  program, line);
}

static const struct outcome *run_command(const char *line)
{
    line = replace("(--user )?\\bsudo | +# .*", line, "");
    line = replace("tail -f", line, "cat");
    line = replace(" --(unit|cgroup) \\S+", line, " -p service");
    if (matches(" (-i|--tracepath) ", line))
        line = replace("(-p|--processname) MyApp", line, "");
    else if (matches("(-p|--processname) MyApp", line))
        line = beside("dotnet MyApp.dll 1 1 cache wait", line);
    else if (matches(" -p \\w+", line))
        line = beside("./server --wait", replace(" -p \\w+", line, " -p $!"));
    else if (matches("listen=8086", line))
        line = format("%s --duration 100ms", replace("8086", line, format("%d", reserve_port())));
    line = replace("-- dotnet MyApp.dll", line, "\\0 1 1 cache");
    return run_example(replace(" -a$", line, " --check"));
}

static void run_pipeline(const char *yaml)
{
    /* The examples leave out the metric that they speak of, and this machine may lack a device. */
    bool lacks_metric = strstr(yaml, "gpu") && !strstr(yaml, "plugin: exec");
    yaml = replace(", cache-misses", yaml, "");
    yaml = replace("https?://[\\w.]+:9093", yaml, webhook_url);
    write_file("example.yaml", replace("https?://[\\w.]+:8086", yaml, database_url));
    run_example(
        format("pavcore %s -c example.yaml -- ./server", lacks_metric ? "-c gpu.yaml" : ""));
}

static void run_rule(const char *rule)
{
    g_autofree char *quoted = g_shell_quote(rule);
    run_command(format("pavcore -c gpu.yaml -r %s -- %s", quoted,
                       g_str_has_prefix(rule, "GC/") ? "dotnet MyApp.dll" : "./server"));
}

static void check_links(const char *path, const char *text)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GPtrArray) links = find_all("\\]\\(([^):#]+)(#[^)]*)?\\)", text);
    for (guint i = 0; i < links->len; i++)
        if (!g_file_test(format("%s/%s", folder, (char *)links->pdata[i]), G_FILE_TEST_EXISTS))
            fail(format("%s links to %s, which is not there", path, (char *)links->pdata[i]));
}

static void expect(const struct outcome *outcome, const char *pattern, const char *shown)
{
    const char *said = format("%s%s", outcome->out, outcome->err);
    g_autoptr(GPtrArray) parts = find_all(pattern, shown);
    for (guint i = 0; i < parts->len; i++)
        if (!strstr(said, parts->pdata[i]))
            fail(
                format("the docs show `%s`, but pavcore says:\n%s", (char *)parts->pdata[i], said));
}

/* A text block right after a command is part of its output. A transcript has the same frames. */
static void check_output(const struct outcome *outcome, const char *command, const char *page)
{
    const char *rest = strstr(page, command) + strlen(command);
    g_autoptr(GPtrArray) block = find_all("\\A\\n\\n```text\\n((?s).*?)^```", rest);
    g_autoptr(GPtrArray) transcript = find_all("\\A\\n((?:    .*\\n)+)", rest);
    bool is_attached = matches(" (-p|--processname|--unit|--cgroup|-a)\\b", command);
    if (block->len > 0)
        expect(outcome, "^(.+)$", block->pdata[0]);
    if (transcript->len > 0 && !is_attached)
        expect(outcome, "\u2500 (\\w+!\\w+)", transcript->pdata[0]);
    /* The stand-in that is attached to is idle. */
    if (!is_attached && strstr(outcome->err, " 0 events seen") && strstr(command, "./server"))
        fail(format("%s saw nothing", command));
}

static void check_mistakes(const char *page)
{
    g_autoptr(GPtrArray) blocks = find_all("^```text\\n(pavcore: error: rule (?s).*?)^```", page);
    for (guint i = 0; i < blocks->len; i++) {
        g_autoptr(GPtrArray) rule = find_all("`(.*?)`", blocks->pdata[i]);
        expect(run_pavcore("-r", rule->pdata[0], "--", "true"), "^(.+)$", blocks->pdata[i]);
    }
}

static void check_page(const char *path)
{
    const char *text = read_file(path);
    check_links(path, text);
    /* tests/sdk builds and runs this one. */
    if (g_str_has_suffix(path, "writing-plugins.md"))
        return;

    g_autoptr(GPtrArray) scripts = find_all("^```bash\\n((?s).*?)^```", text);
    for (guint i = 0; i < scripts->len; i++)
        run_example(scripts->pdata[i]);
    g_autoptr(GPtrArray) pipelines = find_all("^```yaml\\n((?s).*?)^```", text);
    for (guint i = 0; i < pipelines->len; i++)
        run_pipeline(pipelines->pdata[i]);
    g_autoptr(GPtrArray) rules = find_all(
        "^    ((?!pavcore|sudo|SUBJECT)[A-Za-z][\\w/:.]*(\\(.*\\))? (>|<|isAnomaly) .*)$", text);
    for (guint i = 0; i < rules->len; i++)
        run_rule(rules->pdata[i]);

    check_mistakes(text);

    /* With a line before it that sets a variable, and those that continue it. */
    g_autoptr(GPtrArray) commands = find_all(
        "^    (?:\\$ )?((?:(?:\\w+=|rsync ).*\\n +)?(?:sudo |.* \\| )?(?:pavcore -|perf record )"
        "(?:.*[\\\\|]\\n)*.*)$",
        text);
    for (guint i = 0; i < commands->len; i++) {
        const struct outcome *outcome = run_command(commands->pdata[i]);
        /* That page has a suite of its own. */
        if (!g_str_has_suffix(path, "from-bpftrace.md"))
            check_output(outcome, commands->pdata[i], text);
        if (g_str_has_suffix(path, "cookbook.md") && strstr(outcome->err, " 0 found"))
            fail(format("%s found nothing", (char *)commands->pdata[i]));
    }
}

static void check_pages(const char *pattern)
{
    if (!need_root() || !need_program("perf") || !need_program("trace-cmd") ||
        !need_program("dotnet"))
        return;
    const struct server *database = start_victoria_metrics();
    if (!database)
        return;
    database_url = database->url;
    webhook_url = start_mock(ARGS(NULL))->url;
    glob_t pages;
    g_assert_cmpint(glob(source_path(pattern), 0, NULL, &pages), ==, 0);
    for (size_t i = 0; i < pages.gl_pathc; i++)
        check_page(pages.gl_pathv[i]);
    globfree(&pages);
}

static void test_readme(void)
{
    check_pages("README.md");
}

static void test_manual(void)
{
    check_pages("docs/*.md");
}

static void test_plugins(void)
{
    check_pages("plugins/*/*/README.md");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/docs/readme", test_readme);
    add_test("/docs/manual", test_manual);
    add_test("/docs/plugins", test_plugins);
    return g_test_run();
}
