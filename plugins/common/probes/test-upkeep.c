/* Probes while their files are overwritten or replaced, and while pavcore is stopped or killed.
 * Each test runs with the perf source and with tracefs. */
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/fanotify.h>
#include <unistd.h>

#include "harness.h"

static const char *source;

static void copy(const char *release, const char *path)
{
    assert_status(run_program("cp", workload(release), path), 0);
}

static void deploy(const char *release, const char *path)
{
    copy(release, "staged");
    g_assert_cmpint(g_rename("staged", path), ==, 0);
}

static const char *pipeline(const char *more)
{
    return write_file("pipeline.yaml", format("sources: [{plugin: %s}]\n%s", source, more));
}

static struct process *start_service(const char *path)
{
    struct process *service = start_program(ARGS(path));
    wait_for_text(service->out_path, "ready");
    return service;
}

static void send_line(const struct process *process, const char *line)
{
    g_assert_cmpint(dprintf(process->input, "%s\n", line), >, 0);
}

/* Returns whether the function had a breakpoint. */
static bool request(const struct process *service, int number, const char *library)
{
    send_line(service, library);
    wait_for_text(service->out_path, format("request %d gave", number));
    return strstr(read_file(service->err_path), format("request %d probed", number));
}

static void wait_until(const char *condition)
{
    WAIT_WHILE (run_shell(condition)->status != 0)
        continue;
}

/* The target is a shell, which runs what it is sent. `launcher` starts pavcore. */
static struct process *watch_shell(const char *launcher, const char *rule)
{
    const char *command = format("exec %s '%s' -c %s --stats stats.json -r '%s' -- sh", launcher,
                                 build_path("pavcore"), pipeline(""), rule);
    struct process *pavcore = start_program(ARGS("sh", "-c", command));
    send_line(pavcore, "echo started");
    wait_for_text(pavcore->out_path, "started");
    return pavcore;
}

static void run_in(const struct process *shell, const char *command)
{
    static int count;
    send_line(shell, format("%s; echo done %d.", command, ++count));
    wait_for_text(shell->out_path, format("done %d.", count));
}

static gint64 count_calls(const char *event)
{
    return int_at(json_node_get_object(parse_json(read_file("stats.json"))), "events", event);
}

static void assert_second_release_is_sound(const char *output)
{
    assert_contains(read_file(output),
                    run_shell(format("echo | '%s'", workload("release-2")))->out);
}

/* `app` has the first release by the time that pavcore starts. */
static const struct outcome *overwrite_and_run(const char *launcher, const char *app)
{
    struct process *pavcore = watch_shell(launcher, format("func:%s:handle.request > 1", app));
    run_in(pavcore, format("yes '' | head -3 | %s", app));
    run_in(pavcore, format("cp '%s' %s; echo | %s >at-once", workload("release-2"), app, app));
    assert_second_release_is_sound("at-once");
    wait_for_text(pavcore->err_path, "the probes are back");
    run_in(pavcore, format("yes '' | head -5 | %s >later", app));
    assert_second_release_is_sound("later");
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_status(outcome, 0);
    assert_contains(outcome->err, "calls are missed until they are back");
    g_assert_cmpint(count_calls(format("func:%s:handle", app)), ==, 2 + 4);
    return outcome;
}

static void test_overwritten(void)
{
    copy("release-1", "app");
    assert_lacks(overwrite_and_run("", "./app")->err, "no lease");
}

static void test_overwritten_on_overlay(void)
{
    assert_status(run_shell("mkdir scratch merged"), 0);
    write_file("mount.sh",
               format("mount -t tmpfs none scratch && cd scratch && mkdir lower upper work && "
                      "cp '%s' lower/app && mount -t overlay none ../merged -o "
                      "lowerdir=lower,upperdir=upper,workdir=work && cd .. && exec \"$@\"",
                      workload("release-1")));
    overwrite_and_run("unshare --mount sh mount.sh", "./merged/app");
}

static void test_overwritten_without_lease(void)
{
    copy("release-1", "app");
    assert_status(run_shell("chown nobody app && touch -d yesterday app"), 0);
    struct process *pavcore = watch_shell("setpriv --bounding-set -lease", "func:./app:handle");
    assert_contains(read_file(pavcore->err_path), "CAP_LEASE");
    copy("release-2", "app");
    wait_for_text(pavcore->err_path, "the probes are back");
    run_in(pavcore, "echo | ./app >later");
    assert_second_release_is_sound("later");
    assert_status(wait_for_exit(pavcore), 0);
    g_assert_cmpint(count_calls("func:./app:handle"), ==, 1);
}

static void stop(const struct process *pavcore)
{
    kill(pavcore->pid, SIGSTOP);
    wait_for_text(format("/proc/%d/status", pavcore->pid), "(stopped)");
}

static void test_overwritten_while_stopped(void)
{
    copy("release-1", "app");
    struct process *pavcore = watch_shell("", "func:./app:handle");
    stop(pavcore);
    run_in(pavcore, format("cp '%s' app; echo | ./app >at-once", workload("release-2")));
    assert_second_release_is_sound("at-once");
    wait_for_text(pavcore->err_path, "the probes are back");
    assert_status(wait_for_exit(pavcore), 0);
}

static void test_writer_came_first(void)
{
    copy("release-1", "app");
    int writer = open("app", O_WRONLY | O_CLOEXEC);
    struct process *pavcore = watch_shell("", "func:./app:handle");
    assert_contains(read_file(pavcore->err_path), "open for writing");
    copy("release-2", "app");
    close(writer);
    wait_for_text(pavcore->err_path, "has probes from now on");
    run_in(pavcore, "echo | ./app >later");
    assert_second_release_is_sound("later");
    assert_status(wait_for_exit(pavcore), 0);
    g_assert_cmpint(count_calls("func:./app:handle"), ==, 1);
}

static void test_function_has_gone(void)
{
    copy("release-1", "app");
    struct process *pavcore = watch_shell("", "func:./app:handle");
    deploy("calls", "app");
    wait_for_text(pavcore->err_path, "func:./app:handle is not watched");
    assert_status(wait_for_exit(pavcore), 0);
}

static struct process *attach(const struct process *service, const char *rule)
{
    struct process *pavcore =
        start_pavcore("-c", pipeline(""), "-r", rule, "-p", format("%d", service->pid));
    wait_for_text(pavcore->err_path, "watching");
    return pavcore;
}

/* The old release is watched for as long as it runs, and then let go. */
static void test_replaced(void)
{
    copy("release-1", "app");
    assert_status(run_shell("mkfifo requests"), 0);
    struct process *pavcore = watch_shell("", "func:./app:handle");
    run_in(pavcore, "./app <requests >old & exec 9>requests");
    wait_for_text("old", "ready");
    deploy("release-2", "app");
    wait_for_text(pavcore->err_path, "has probes from now on");
    run_in(pavcore, "echo | ./app; echo >&9; echo >&9; exec 9>&-; wait");
    wait_until(format("! ls -l /proc/%d/fd | grep -q 'app (deleted)'", pavcore->pid));
    run_in(pavcore, "echo | ./app");
    assert_status(wait_for_exit(pavcore), 0);
    g_assert_cmpint(count_calls("func:./app:handle"), ==, 4);
}

/* No path that pavcore knows leads to the old release by the time that it is touched. */
static void test_old_release_touched(void)
{
    copy("release-1", "app");
    struct process *service = start_service("./app");
    struct process *pavcore =
        start_pavcore("-c", pipeline(""), "-r", "func:handle", "-r", "return:./app:handle", "-p",
                      format("%d", service->pid));
    wait_for_text(pavcore->err_path, "watching");
    g_assert_cmpint(link("app", "app.old"), ==, 0);
    deploy("release-2", "app");
    wait_for_text(pavcore->err_path, "has probes from now on");
    assert_status(run_shell("touch app.old"), 0);
    wait_for_text(pavcore->err_path, "func:handle is watched again");
    wait_for_text(pavcore->err_path, "return:./app:handle is watched again");
    g_assert_true(request(service, 1, ""));
    assert_status(wait_for_exit(service), 0);
    g_assert_cmpuint(count_findings(wait_for_exit(pavcore)), ==, 2);
}

/* One probe is in two libraries, of which one is replaced and the other then written. */
static void test_neighbour_written(void)
{
    copy("librelease-1.so", "libplug-a.so");
    copy("librelease-2.so", "libplug-b.so");
    struct process *service = start_service(workload("release-1"));
    request(service, 1, "./libplug-a.so");
    request(service, 2, "./libplug-b.so");
    struct process *pavcore = attach(service, "func:libplug*:handle");
    deploy("librelease-2.so", "libplug-a.so");
    wait_for_text(pavcore->err_path, "has probes from now on");
    int writer = open("libplug-b.so", O_WRONLY | O_CLOEXEC);
    wait_for_text(pavcore->err_path, "libplug-a.so either");
    close(writer);
    wait_for_text(pavcore->err_path, "is watched again");
    g_assert_true(request(service, 3, "./libplug-a.so"));
    g_assert_true(request(service, 4, "./libplug-b.so"));
    assert_status(wait_for_exit(service), 0);
    g_assert_cmpstr(all_at(wait_for_exit(pavcore), "fields", "request"), ==, "3 4");
}

static void test_command_execs(void)
{
    struct process *pavcore = start_pavcore("-c", pipeline(""), "--stats", "stats.json", "-r",
                                            "func:handle", "--", workload("release-2"));
    wait_for_text(pavcore->out_path, "ready");
    send_line(pavcore, format("exec %s", workload("release-1")));
    wait_for_text(pavcore->err_path, "seen from now on");
    send_line(pavcore, "");
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_status(outcome, 0);
    assert_lacks(outcome->err, "not watched");
    g_assert_cmpint(count_calls("func:handle"), ==, 1);
}

/* Lets others open the marked file, until `pid` does. That one waits until `gate` is closed. */
static void hold_open_of(int gate, pid_t pid)
{
    struct fanotify_event_metadata event = {0};
    WAIT_WHILE (event.pid != pid) {
        if (read(gate, &event, sizeof event) != sizeof event)
            continue;
        struct fanotify_response response = {event.fd, FAN_ALLOW};
        if (event.pid != pid)
            g_assert_cmpint(write(gate, &response, sizeof response), ==, sizeof response);
        close(event.fd);
    }
}

/* The process goes on with the old release, which is the one that needs the probes. */
static void test_replaced_while_read(void)
{
    copy("release-1", "app");
    copy("release-2", "staged");
    int gate = fanotify_init(FAN_CLASS_CONTENT | FAN_CLOEXEC | FAN_NONBLOCK, O_RDONLY);
    if (gate < 0 || fanotify_mark(gate, FAN_MARK_ADD, FAN_OPEN_PERM, AT_FDCWD, "app") < 0) {
        g_test_skip(format("needs fanotify's permission events: %s", g_strerror(errno)));
        close(gate);
        return;
    }
    struct process *pavcore = start_pavcore("-c", pipeline(""), "--stats", "stats.json", "-r",
                                            "func:handle", "--", workload("release-2"));
    wait_for_text(pavcore->out_path, "ready");
    send_line(pavcore, "exec ./app");
    hold_open_of(gate, pavcore->pid);
    g_assert_no_errno(g_rename("staged", "app"));
    close(gate);
    wait_for_text(pavcore->err_path, "from now on");
    send_line(pavcore, "");
    assert_lacks(wait_for_exit(pavcore)->err, "not watched");
    g_assert_cmpint(count_calls("func:handle"), ==, 1);
}

static void test_command_is_wrapper(void)
{
    copy("release-1", "app");
    struct process *pavcore = watch_shell("", "func:./app:handle");
    send_line(pavcore, "exec env ./app");
    wait_for_text(pavcore->out_path, "ready");
    send_line(pavcore, "");
    /* By the time that this is noticed, so is the exec. */
    deploy("release-2", "app");
    wait_for_text(pavcore->err_path, "from now on");
    assert_lacks(wait_for_exit(pavcore)->err, "not watched");
    g_assert_cmpint(count_calls("func:./app:handle"), ==, 1);
}

/* The warning names the file whose calls were missed, not the one that was noticed first. */
static void test_replaced_together(void)
{
    copy("release-1", "app");
    copy("librelease-1.so", "plug.so");
    struct process *service = start_service("./app");
    struct process *pavcore =
        start_pavcore("-c", pipeline(""), "-r", "func:handle", "-r", "func:./plug.so:handle", "-p",
                      format("%d", service->pid));
    wait_for_text(pavcore->err_path, "watching");
    stop(pavcore);
    deploy("release-2", "app");
    deploy("librelease-2.so", "plug.so");
    kill(pavcore->pid, SIGCONT);
    wait_for_text(pavcore->err_path, "app is new, and has probes");
    wait_for_text(pavcore->err_path, "plug.so is new, and has probes");
    g_assert_true(request(service, 1, "./plug.so"));
    assert_status(wait_for_exit(service), 0);
    g_assert_cmpuint(count_findings(wait_for_exit(pavcore)), ==, 1);
}

/* Only the perf source sees a mapping, which is all that tells of a library under a new name. */
static void test_library_replaced(void)
{
    const char *second = g_str_equal(source, "perf") ? "./libplug.so.2" : "./libplug.so.1";
    copy("librelease-1.so", "libplug.so.1");
    struct process *service = start_service(workload("release-1"));
    request(service, 1, "./libplug.so.1");
    struct process *pavcore = attach(service, "func:libplug:handle");
    g_assert_true(request(service, 2, "./libplug.so.1"));
    deploy("librelease-2.so", second);
    /* The loader would know the old one by its name. */
    const char *again = format("./%s", second);
    request(service, 3, again);
    wait_for_text(pavcore->err_path, "has probes from now on");
    g_assert_true(request(service, 4, again));
    g_assert_true(request(service, 5, "./libplug.so.1"));
    assert_status(wait_for_exit(service), 0);
    g_assert_true(g_str_has_suffix(all_at(wait_for_exit(pavcore), "fields", "request"), " 4 5"));
}

/* Until the process is followed, its requests go unseen. */
static void serve_until_seen(const struct process *pavcore, const char *path)
{
    struct process *service = start_service(path);
    const char *finding = format("\"pid\": %d,", service->pid);
    int n_requests = 0;
    WAIT_WHILE (!strstr(read_file(pavcore->audit_path), finding))
        request(service, ++n_requests, "");
    assert_status(wait_for_exit(service), 0);
}

static void test_follow(void)
{
    const char *name = format("app%d", getpid());
    struct process *pavcore =
        start_pavcore("-c", pipeline(format("target: {name: %s, follow: true}\n", name)), "-r",
                      "latency(func:handle) >= 0ns where request > 0 : stack");
    wait_for_text(pavcore->err_path, "watching");
    const char *const folders[] = {"first", "second", "second"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        const char *path = format("./%s/%s", folders[i], name);
        g_mkdir(folders[i], S_IRWXU);
        deploy(i == 1 ? "release-2" : "release-1", path);
        serve_until_seen(pavcore, path);
    }
    kill(pavcore->pid, SIGINT);
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_status(outcome, 0);
    assert_lacks(outcome->err, "not watched");
    if (need_user_frames(outcome))
        assert_contains(stack_of(finding_at(outcome, 0)), "handle");
}

/* A script of the service's name comes first, and the program then takes over its pid. */
static void test_follow_wrapper(void)
{
    const char *name = format("app%d", getpid());
    write_file(name, format("#!/bin/sh\nread go; exec '%s'\n", workload("release-1")));
    g_assert_cmpint(g_chmod(name, S_IRWXU), ==, 0);
    struct process *pavcore = start_pavcore(
        "-c", pipeline(format("target: {name: %s, follow: true}\n", name)), "-r", "func:handle");
    wait_for_text(pavcore->err_path, "watching");
    struct process *service = start_program(ARGS(format("./%s", name)));
    wait_for_text(pavcore->err_path, "func:handle is not watched");
    send_line(service, "go");
    wait_for_text(pavcore->err_path, "seen from now on");
    g_assert_true(request(service, 1, ""));
    assert_status(wait_for_exit(service), 0);
    kill(pavcore->pid, SIGINT);
    g_assert_cmpuint(count_findings(wait_for_exit(pavcore)), ==, 1);
}

/* NULL if there is no version 2 hierarchy. */
static const char *make_cgroup(void)
{
    const char *own = run_shell("sed -n 's/^0:://p' /proc/self/cgroup | tr -d '\\n'")->out;
    const char *mount = run_shell("findmnt -nft cgroup2 -o TARGET | tr -d '\\n'")->out;
    const char *path = format("%s%s/pavcore-test-%d", mount, own, getpid());
    return *mount && g_mkdir(path, S_IRWXU) == 0 ? path : NULL;
}

static void assert_killing_frees_target(const char *launcher, const char *killer)
{
    struct process *service = start_service("./app");
    struct process *pavcore =
        start_program(ARGS("sh", "-c",
                           format("%s '%s' -c %s -r func:handle -r syscalls:sys_enter_read -p %d",
                                  launcher, build_path("pavcore"), pipeline(""), service->pid)));
    wait_for_text(pavcore->err_path, "watching");
    g_assert_true(request(service, 1, ""));
    int owner = pavcore->pid;
    assert_status(run_shell(format("owner=%d; %s", owner, killer)), 0);
    g_assert_cmpint(wait_for_exit(pavcore)->status, ==, 128 + SIGKILL);
    wait_until(format("! ls /sys/kernel/tracing/instances | grep -q pavcore_%d_", owner));
    g_assert_false(request(service, 2, ""));
    assert_status(wait_for_exit(service), 0);
}

static void test_killed(void)
{
    copy("release-1", "app");
    assert_killing_frees_target("exec setsid", "kill -9 -$owner");
    const char *cgroup = make_cgroup();
    if (!cgroup) {
        g_test_skip("it needs a writable cgroup2");
        return;
    }
    assert_killing_frees_target(format("echo 0 >%s/cgroup.procs; exec", cgroup),
                                format("kill -9 $(cat %s/cgroup.procs)", cgroup));
    wait_until(format("rmdir %s", cgroup));
}

static void test_bystander(void)
{
    if (!need_root())
        return;
    source = "perf";
    struct process *service = start_service(workload("release-1"));
    struct process *bystander = start_service(workload("release-1"));
    struct process *pavcore = attach(service, "func:handle");
    g_assert_true(request(service, 1, ""));
    g_assert_false(request(bystander, 1, ""));
    assert_status(wait_for_exit(bystander), 0);
    assert_status(wait_for_exit(service), 0);
    g_assert_cmpuint(count_findings(wait_for_exit(pavcore)), ==, 1);
}

static const struct {
    const char *name;
    void (*run)(void);
} tests[] = {
    {"overwritten", test_overwritten},
    {"overwritten-on-overlay", test_overwritten_on_overlay},
    {"overwritten-without-lease", test_overwritten_without_lease},
    {"overwritten-while-stopped", test_overwritten_while_stopped},
    {"writer-came-first", test_writer_came_first},
    {"function-has-gone", test_function_has_gone},
    {"replaced", test_replaced},
    {"old-release-touched", test_old_release_touched},
    {"neighbour-written", test_neighbour_written},
    {"command-execs", test_command_execs},
    {"replaced-while-read", test_replaced_while_read},
    {"command-is-wrapper", test_command_is_wrapper},
    {"replaced-together", test_replaced_together},
    {"library-replaced", test_library_replaced},
    {"follow", test_follow},
    {"follow-wrapper", test_follow_wrapper},
    {"killed", test_killed},
};

/* Its path is /upkeep/SOURCE/NAME. */
static void run_by_path(void)
{
    g_auto(GStrv) parts = g_strsplit(g_test_get_path(), "/", 0);
    source = parts[2];
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
        if (g_str_equal(tests[i].name, parts[3]) && need_root())
            tests[i].run();
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(tests); i++) {
        g_autofree char *path =
            g_strdup_printf("/upkeep/%s/%s", i % 2 ? "tracefs" : "perf", tests[i / 2].name);
        add_test(path, run_by_path);
    }
    add_test("/upkeep/bystander", test_bystander);
    return g_test_run();
}
