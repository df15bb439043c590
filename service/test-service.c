/* pavcore as a service: its unit, its targets' restarts, log rotation and failing outputs. */
#include "actions/influx/tests/servers.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <unistd.h>

#define METRIC "sources: [{plugin: exec, name: n, path: one, interval: 10ms}]\n"

static const struct outcome *stop(struct process *process)
{
    kill(process->pid, SIGTERM);
    return wait_for_exit(process);
}

/* A copy of the daemon under a name that no other process on the machine has. */
static const char *copy_daemon(void)
{
    const char *name = format("d%08x", g_random_int());
    assert_status(run_program("cp", workload("daemon"), name), 0);
    return name;
}

static const char *watch(const char *name, const char *output)
{
    return write_file("service.yaml",
                      format("target: {name: %s, follow: true}\n"
                             "actions: [{plugin: influx, path: %s}]\n"
                             "rules: ['syscalls:sys_enter_write.count > 1000 : influx']\n",
                             name, output));
}

static void test_follows_restarts(void)
{
    if (!need_root())
        return;
    const char *name = copy_daemon();
    struct process *pavcore = start_pavcore("-c", watch(name, "out.lp"));
    wait_for_text(pavcore->err_path, "waiting");
    for (int size = 1001; size <= 1003; size++) {
        struct process *daemon = start_program(ARGS(format("./%s", name), format("%d", size)));
        wait_for_text("out.lp", format("value=%d,", size));
        wait_for_text("out.lp", format("pid=%di,", daemon->pid));
        stop(daemon);
    }
    assert_status(stop(pavcore), 0);
    assert_contains(read_file("out.lp"), format("job=%s ", name));
    assert_contains(read_file("out.lp"), "flush_log");
}

/* The unit's capabilities, as setpriv spells them. */
static const char *unit_capabilities(void)
{
    const char *unit = read_file(build_path("service/pavcore@.service"));
    const char *list = strstr(unit, "\nAmbientCapabilities=") + strlen("\nAmbientCapabilities=");
    g_autoptr(GString) names = g_string_new(" ");
    g_string_append_len(names, list, strcspn(list, "\n"));
    g_string_replace(names, " CAP_", ",+", 0);
    return format("-all%s", g_string_ascii_down(names)->str);
}

/* As the unit runs it, in the folder `state`. */
static struct process *start_as_service(const char *pipeline)
{
    const char *capabilities = unit_capabilities();
    g_assert_no_errno(g_chmod(".", 0711));
    g_assert_no_errno(g_mkdir("state", 0700));
    g_assert_no_errno(chown("state", 61184, 61184));
    return start_program(ARGS("env", "--chdir=state", "prlimit", "--memlock=8388608", "setpriv",
                              "--reuid=61184", "--regid=61184", "--clear-groups", "--no-new-privs",
                              "--pdeathsig=TERM", "--inh-caps", capabilities, "--ambient-caps",
                              capabilities, "--bounding-set", capabilities, build_path("pavcore"),
                              "-c", format("../%s", pipeline)));
}

static void test_capabilities_suffice(void)
{
    if (!need_root() || !need_program("setpriv"))
        return;
    const char *name = copy_daemon();
    struct process *daemon = start_program(ARGS("setpriv", "--reuid=61185", "--regid=61185",
                                                "--clear-groups", format("./%s", name), "4242"));
    struct process *pavcore = start_as_service(watch(name, "out.lp"));
    wait_for_text("state/out.lp", "value=4242,");
    assert_status(stop(pavcore), 0);
    stop(daemon);
    assert_contains(read_file("state/out.lp"), "flush_log (");
}

/* The way of docs/fleet.md, with a reload for the lower limit. */
static void test_alert_names_cause_and_snapshot(void)
{
    struct server *alertmanager =
        need_root() && need_program("setpriv") ? start_alertmanager() : NULL;
    if (!alertmanager)
        return;
    const char *name = copy_daemon();
    struct process *daemon = start_program(ARGS(format("./%s", name), "1"));
    assert_shell(format("sed 's/nginx/%s/; s/ngx_http_process_request/usleep/; s/50ms/1h/;"
                        "s/plugin: prometheus/&, listen: 0/' %s >web.yaml",
                        name, source_path("pipelines/examples/alerts.yaml")));
    g_setenv("ALERTMANAGER_URL", alertmanager->url, TRUE);
    struct process *pavcore = start_as_service("web.yaml");
    wait_for_text(pavcore->err_path, "watching");
    assert_shell("sed -i s/1h/10ms/ web.yaml");
    kill(pavcore->pid, SIGHUP);
    /* The findings of the snapshot's cooldown must not take its name off the alert. */
    write_file("alerts.json",
               wait_for_answer(alertmanager, "/api/v2/alerts", "of an earlier finding", true));
    const struct outcome *outcome = stop(pavcore);
    assert_status(outcome, 0);
    assert_contains(outcome->err, "reloaded: 2 rules, of which 1 unchanged");
    stop(daemon);
    const char *annotations =
        "jq -r '.[] | select(.labels.alertname == \"slow-request\").annotations";
    assert_contains(run_shell(format("%s.why' alerts.json", annotations))->out, "blocked in main");
    assert_shell(format("test -s $(%s.snapshot' alerts.json | cut -d ' ' -f 1)", annotations));
}

static void test_unit_is_valid(void)
{
    if (!need_program("systemd-analyze"))
        return;
    const struct outcome *outcome =
        run_shell(format("sed 's|^ExecStart=[^ ]*|ExecStart=%s|' '%s' >pavcore@web.service && "
                         "systemd-analyze verify ./pavcore@web.service",
                         build_path("pavcore"), build_path("service/pavcore@.service")));
    assert_status(outcome, 0);
    assert_lacks(outcome->err, "pavcore@");
}

static guint count_lines(const char *files, const char *pattern)
{
    const char *count = run_shell(format("cat %s | grep -c '%s'", files, pattern))->out;
    return g_ascii_strtoull(count, NULL, 10);
}

static void test_sighup_reopens_files(void)
{
    write_file("one", "1");
    struct process *pavcore = start_pavcore(
        "-c", write_file("service.yaml", METRIC
                         "actions: [{plugin: influx, path: lp}, {plugin: json, path: jsonl}]\n"
                         "rules: ['n > 0 : influx, json']\n"));
    const char *const paths[] = {"lp", "jsonl", pavcore->audit_path};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        wait_for_text(paths[i], "\n");
        g_assert_no_errno(g_rename(paths[i], format("%s.1", paths[i])));
    }
    kill(pavcore->pid, SIGHUP);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        wait_for_text(paths[i], "\n");
    const struct outcome *outcome = stop(pavcore);
    assert_status(outcome, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        g_assert_cmpint(count_lines(format("%s %s.1", paths[i], paths[i]), "rule-1.*n > 0"), ==,
                        int_at(outcome->stats, "detectors", "rule-1", "findings"));
}

static void test_full_disk_loses_no_other_output(void)
{
    write_file("one", "1");
    write_file("service.yaml", METRIC "actions: [{plugin: influx, path: /dev/full},\n"
                                      "          {plugin: json, path: jsonl}]\n"
                                      "rules: ['n > 0 : influx, json']\n");
    const struct outcome *outcome = run_pavcore("-c", "service.yaml", "--set", "n.count=30");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "/dev/full: No space left");
    g_assert_cmpuint(count_lines("jsonl", "rule-1"), ==, 30);
    g_assert_cmpuint(count_findings(outcome), ==, 30);
}

static void test_closed_pipe_loses_no_other_output(void)
{
    write_file("one", "1");
    write_file("service.yaml", METRIC "actions: [{plugin: influx, path: lp}]\n"
                                      "rules: ['n > 0 : alert, json, influx']\n");
    /* The reader has gone before pavcore starts. */
    const struct outcome *outcome =
        run_shell("mkfifo pipe; exec 3<>pipe >pipe 3<&-; pavcore -c service.yaml --set n.count=30");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "standard output: Broken pipe");
    g_assert_cmpuint(count_lines("lp", "^pavcore_finding"), ==, 30);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/service/follows-restarts", test_follows_restarts);
    add_test("/service/capabilities-suffice", test_capabilities_suffice);
    add_test("/service/alert-names-cause-and-snapshot", test_alert_names_cause_and_snapshot);
    add_test("/service/unit-is-valid", test_unit_is_valid);
    add_test("/service/sighup-reopens-files", test_sighup_reopens_files);
    add_test("/service/full-disk-loses-no-other-output", test_full_disk_loses_no_other_output);
    add_test("/service/closed-pipe-loses-no-other-output", test_closed_pipe_loses_no_other_output);
    return g_test_run();
}
