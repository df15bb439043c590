/* What holds for every action that writes a file. */
#include "harness.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const outputs[] = {"chart", "folded", "influx", "json", "perfetto", "report"};

/* The last action starts after all the others, and fails to if `last` cannot be opened. */
static const struct outcome *run_over_earlier_files(const char *last)
{
    GString *pipeline = g_string_new("rules: ['row > 1 : json, chart, influx']\nactions:\n");
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++)
        g_string_append_printf(pipeline, "- {plugin: %s, path: %s}\n", outputs[i],
                               write_file(outputs[i], "earlier\n"));
    g_string_append_printf(pipeline, "- {plugin: json, name: last, path: %s}\n", last);
    return run_pavcore("-c", write_file("p.yaml", keep(g_string_free(pipeline, FALSE))), "-i",
                       write_file("in.csv", "v\n1\n"), "--set", "folded.weight=row");
}

static void test_failed_start_spares_files(void)
{
    g_assert_no_errno(symlink("missing/file", "dangling"));
    const struct outcome *outcome = run_over_earlier_files("dangling");
    assert_status(outcome, 1);
    assert_lacks(outcome->err, "wrote");
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++)
        g_assert_cmpstr(read_file(outputs[i]), ==, "earlier\n");
}

static void test_run_without_findings_replaces_files(void)
{
    assert_status(run_over_earlier_files("/dev/null"), 0);
    g_assert_cmpstr(read_file("json"), ==, "");
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++)
        if (strcmp(outputs[i], "chart") != 0)
            assert_lacks(read_file(outputs[i]), "earlier\n");
}

static void test_inputs_are_never_overwritten(void)
{
    static const char *const outputs_given[][2] = {
        {"--audit", "link"}, {"--stats", "p.yaml"}, {"--set", "chart.path=./in.csv"}};
    const char *pipeline = "rules: ['row > 1 : chart']", *table = "v\n2\n";
    g_assert_no_errno(symlink(write_file("in.csv", table), "link"));
    for (size_t i = 0; i < G_N_ELEMENTS(outputs_given); i++) {
        const struct outcome *outcome =
            run_pavcore("-c", write_file("p.yaml", pipeline), "-i", "in.csv", outputs_given[i][0],
                        outputs_given[i][1]);
        assert_status(outcome, 2);
        assert_contains(outcome->err, "write to another file");
        g_assert_cmpstr(read_file("in.csv"), ==, table);
        g_assert_cmpstr(read_file("p.yaml"), ==, pipeline);
    }
}

static void test_files_of_the_target_are_never_overwritten(void)
{
    assert_shell("cp /bin/true libown.so; echo true >job.sh");
    const char *const files[] = {"libown.so", "job.sh"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        const struct outcome *outcome =
            run_shell(format("pavcore -r page-faults --audit %s -- sh job.sh", files[i]));
        assert_status(outcome, 2);
        assert_contains(outcome->err, "write to another file");
    }
    assert_shell("cmp /bin/true libown.so && test -s job.sh");
}

static void test_messages_spare_an_output(void)
{
    write_file("in.csv", "v\n2\n");
    assert_shell("pavcore -i in.csv -r row --audit log >/dev/null 2>log");
    assert_contains(read_file("log"), "{\"detector\": \"rule-1\"");
    assert_contains(read_file("log"), "1 found");
}

static void test_dev_stdout_keeps_a_log(void)
{
    write_file("in.csv", "v\n2\n");
    write_file("log", "earlier\n");
    assert_status(
        run_shell("pavcore -i in.csv -r row --audit /dev/stdout --stats /dev/stdout >>log"), 0);
    g_assert_true(g_str_has_prefix(read_file("log"), "earlier\n"));
    assert_contains(read_file("log"), "\"detector\"");
}

static void test_full_disk_spares_a_page(void)
{
    if (!need_root())
        return;
    write_file("in.csv", "v\n2\n");
    const struct outcome *outcome = run_shell(
        "mkdir tiny; unshare --mount sh -c 'mount -t tmpfs -o size=16k none tiny; echo earlier "
        ">tiny/page;"
        "pavcore -i in.csv -r \"row : chart\" --set chart.path=tiny/page; cat tiny/page'");
    assert_contains(outcome->err, "free some space");
    g_assert_cmpstr(outcome->out, ==, "earlier\n");
}

/* The arguments that send output number `index`, or --stats past the last, to `path`. */
static const char *output_to(size_t index, const char *path)
{
    write_file("in.csv", "v\n2\n");
    if (index == G_N_ELEMENTS(outputs))
        return format("-i in.csv -r row --stats %s", path);
    const char *name = outputs[index];
    if (strcmp(name, "folded") == 0)
        return format("-i in.csv -c %s --set folded.path=%s",
                      write_file("./p.yaml", "actions: [{plugin: folded, weight: row}]"), path);
    return format("-i in.csv -r 'row : %s' --set %s.path=%s", name, name, path);
}

static const struct outcome *run_output(size_t index, const char *path)
{
    return run_shell(format("pavcore %s", output_to(index, path)));
}

static struct process *start_output(size_t index, const char *path)
{
    return start_program(
        ARGS("sh", "-c", format("exec %s %s", build_path("pavcore"), output_to(index, path))));
}

static void test_sigterm_ends_the_wait_for_a_reader(void)
{
    struct process *waiting[G_N_ELEMENTS(outputs) + 1];
    for (size_t i = 0; i < G_N_ELEMENTS(waiting); i++) {
        const char *folder = format("%zu", i);
        assert_shell(format("mkdir %s && mkfifo %s/fifo", folder, folder));
        g_assert_no_errno(chdir(folder));
        waiting[i] = start_output(i, "fifo");
        g_assert_no_errno(chdir(".."));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(waiting); i++) {
        wait_for_text(waiting[i]->err_path, "waiting for a reader of the FIFO fifo");
        kill(waiting[i]->pid, SIGTERM);
        const struct outcome *outcome = wait_for_exit(waiting[i]);
        assert_status(outcome, 1);
        assert_contains(outcome->err, "fifo: interrupted while waiting for its reader");
    }
}

/* Its findings are more than a pipe holds. */
static struct process *start_flood(const char *output)
{
    assert_shell("rm -f fifo; mkfifo fifo; (echo v; seq 20000) >many.csv");
    return start_program(
        ARGS("sh", "-c",
             format("exec %s -i many.csv -r row --audit %s", build_path("pavcore"), output)));
}

static void test_late_reader(void)
{
    struct process *pavcore = start_flood("fifo");
    wait_for_text(pavcore->err_path, "waiting for a reader");
    g_assert_cmpstr(run_shell("wc -l <fifo")->out, ==, "20000\n");
    assert_status(wait_for_exit(pavcore), 0);
}

static void test_stuck_reader(void)
{
    static const char *const ways[] = {"fifo", "- >fifo"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        struct process *pavcore = start_flood(ways[i]);
        int reader = open("fifo", O_RDONLY | O_CLOEXEC);
        g_assert_cmpint(read(reader, &(char){0}, 1), ==, 1);
        kill(pavcore->pid, SIGTERM);
        const struct outcome *outcome = wait_for_exit(pavcore);
        close(reader);
        assert_status(outcome, 1);
        assert_contains(outcome->err, "interrupted while waiting for its reader");
    }
}

static void test_two_outputs_on_one_file(void)
{
    assert_shell(
        "mkdir d && ln -s d linked && echo earlier >d/old && ln d/old hard && ln -s d/new soft");
    static const char *const pairs[][2] = {
        {"d/new", "d/new"}, {"d/new", "./d/../d//new"}, {"d/new", "linked/new"}, {"d/new", "soft"},
        {"d/old", "hard"},  {"d/old", "linked/old"},    {"soft", "$PWD/d/new"},
    };
    G_STATIC_ASSERT(G_N_ELEMENTS(pairs) == G_N_ELEMENTS(outputs) + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        const char *command =
            format("pavcore %s --audit %s", output_to(i, pairs[i][0]), pairs[i][1]);
        const struct outcome *outcome = run_shell(command);
        assert_status(outcome, 2);
        assert_contains(outcome->err, "is the same file that");
        assert_status(run_shell(format("%s --check", command)), 2);
    }
    g_assert_cmpstr(run_shell("cat d/*")->out, ==, "earlier\n");
    assert_status(run_shell("pavcore -i in.csv -r row --audit - --stats out >out"), 2);
}

static void test_outputs_that_may_share(void)
{
    write_file("in.csv", "v\n2\n");
    assert_shell("pavcore -i in.csv -r row --audit /dev/null --stats /dev/null");
    assert_shell("pavcore -i in.csv -r 'row : json' --set json.path=log --set json.append=true "
                 "--audit log --set audit.append=true");
    g_assert_cmpstr(run_shell("wc -l <log")->out, ==, "2\n");
}

static void test_own_links_and_descriptors(void)
{
    assert_shell("mkdir -m 777 open && ln -s ../real open/link && ln -s open way");
    assert_shell(format("pavcore %s", output_to(G_N_ELEMENTS(outputs), "way/link")));
    assert_contains(read_file("real"), "\"events\"");
    const struct outcome *outcome = run_shell(
        "bash -c 'pavcore -i in.csv -r row --audit >(cat) --stats /dev/stderr 2>&1 | cat'");
    assert_contains(outcome->out, "\"detector\"");
    assert_contains(outcome->out, "\"events\"");
}

static void test_planted_names(void)
{
    if (!need_root())
        return;
    assert_shell(
        "chmod 755 . && mkdir -m 777 open && mkdir safe && echo precious >safe/file && cd open && "
        "ln ../safe/file hard && " RUN_AS_NOBODY
        "sh -c 'ln -s ../safe/file link; ln -s ../safe/new dangling; ln -s ../safe folder; "
        "echo theirs >file; mkfifo fifo' && ln -s link own");
    static const char *const planted[] = {"link", "dangling", "folder/file", "folder/new",
                                          "file", "fifo",     "hard",        "own"};
    for (size_t i = 0; i < G_N_ELEMENTS(planted); i++) {
        for (size_t j = 0; j <= G_N_ELEMENTS(outputs); j++) {
            const struct outcome *outcome = run_output(j, format("open/%s", planted[i]));
            assert_status(outcome, 2);
            assert_contains(outcome->err, format("will not write open/%s as root", planted[i]));
        }
    }
    g_assert_cmpstr(run_shell("cat safe/* open/file")->out, ==, "precious\ntheirs\n");
}

static void test_name_planted_during_the_run(void)
{
    if (!need_root())
        return;
    assert_shell("chmod 755 . && mkdir -m 777 open && echo precious >victim");
    write_file("p.yaml", "sources: [{plugin: exec, command: echo 1, interval: 1h}]");
    struct process *pavcore = start_pavcore("-c", "p.yaml", "-r", "exec : chart, json", "--set",
                                            "chart.path=open/page", "--set", "json.path=open/log");
    wait_for_text("open/page", "</html>");
    assert_shell(RUN_AS_NOBODY "sh -c 'ln -sf ../victim open/page; ln -sf ../victim open/log'");
    kill(pavcore->pid, SIGHUP);
    wait_for_text(pavcore->err_path, "still writing to the old file");
    kill(pavcore->pid, SIGTERM);
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_status(outcome, 1);
    assert_contains(outcome->err, "will not write open/page as root");
    g_assert_cmpstr(read_file("victim"), ==, "precious\n");
}

static void test_outputs_under_sudo(void)
{
    if (!need_root())
        return;
    g_setenv("SUDO_UID", "65534", TRUE);
    g_setenv("SUDO_GID", "65533", TRUE);
    assert_shell("chmod 755 . && mkdir -m 777 open && touch roots && " RUN_AS_NOBODY
                 "ln -s new open/link");
    /* The second time, the file is the user's already. */
    for (size_t i = 0; i <= G_N_ELEMENTS(outputs); i++) {
        for (int time = 0; time < 2; time++)
            assert_status(run_output(i, "open/link"), 0);
        g_assert_cmpstr(run_shell("stat -c %u:%g open/new; rm open/new")->out, ==, "65534:65533\n");
    }
    assert_status(run_output(0, "roots"), 0);
    g_assert_cmpstr(run_shell("stat -c %u roots")->out, ==, "0\n");
    g_unsetenv("SUDO_UID");
    g_unsetenv("SUDO_GID");
}

static void test_links_of_whoever_ran_sudo(void)
{
    if (!need_root())
        return;
    assert_shell(
        "chmod 755 . && mkdir -m 755 safe home home/real && echo precious >safe/file && "
        "chown -R 65534 home && cd home && ln ../safe/file hard && touch real/roots "
        "&& " RUN_AS_NOBODY
        "sh -c 'ln -s ../safe/file link; ln -s ../safe/new dangling; ln -s ../safe folder; "
        "ln -s real own; ln -s /dev/null null'");
    const char *pavcore = "SUDO_UID=65534 SUDO_GID=65534 pavcore";
    static const char *const refused[] = {"link", "dangling", "folder/file", "folder/new", "hard"};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        const struct outcome *outcome =
            run_shell(format("%s %s", pavcore, output_to(i, format("home/%s", refused[i]))));
        assert_status(outcome, 2);
        assert_contains(outcome->err, "which nobody cannot write");
    }
    g_assert_cmpstr(run_shell("cat safe/*")->out, ==, "precious\n");
    static const char *const allowed[] = {"home/own/new", "home/own/roots", "home/null",
                                          "safe/new"};
    for (size_t i = 0; i < G_N_ELEMENTS(allowed); i++)
        assert_shell(format("%s %s", pavcore, output_to(i, allowed[i])));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/output/failed-start-spares-files", test_failed_start_spares_files);
    add_test("/output/run-without-findings-replaces-files",
             test_run_without_findings_replaces_files);
    add_test("/output/inputs-are-never-overwritten", test_inputs_are_never_overwritten);
    add_test("/output/files-of-the-target-are-never-overwritten",
             test_files_of_the_target_are_never_overwritten);
    add_test("/output/messages-spare-an-output", test_messages_spare_an_output);
    add_test("/output/dev-stdout-keeps-a-log", test_dev_stdout_keeps_a_log);
    add_test("/output/full-disk-spares-a-page", test_full_disk_spares_a_page);
    add_test("/output/sigterm-ends-the-wait-for-a-reader", test_sigterm_ends_the_wait_for_a_reader);
    add_test("/output/late-reader", test_late_reader);
    add_test("/output/stuck-reader", test_stuck_reader);
    add_test("/output/two-outputs-on-one-file", test_two_outputs_on_one_file);
    add_test("/output/outputs-that-may-share", test_outputs_that_may_share);
    add_test("/output/own-links-and-descriptors", test_own_links_and_descriptors);
    add_test("/output/planted-names", test_planted_names);
    add_test("/output/name-planted-during-the-run", test_name_planted_during_the_run);
    add_test("/output/outputs-under-sudo", test_outputs_under_sudo);
    add_test("/output/links-of-whoever-ran-sudo", test_links_of_whoever_ran_sudo);
    return g_test_run();
}
