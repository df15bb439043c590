#include "driver.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

const char *runtime_workload(const char *name)
{
    return source_path(format("tests/runtimes/workloads/%s", name));
}

struct process *start_script(const char *command)
{
    struct process *program = start_program(ARGS("sh", "-c", command));
    wait_for_text(program->out_path, "ready");
    return program;
}

/* Suites run side by side, so they take turns to build. */
static const char *build_in(const char *name, const char *command)
{
    const char *folder = build_path(format("tests/%s", name));
    assert_shell(
        format("mkdir -p '%s' && cd '%s' && flock . sh -c \"%s\"", folder, folder, command));
    return folder;
}

struct process *start_java(const char *folder, const char *options)
{
    const char *source = runtime_workload("Paths.java");
    const char *classes =
        build_in("java", format("[ Paths.class -nt '%s' ] || '%s/bin/javac' -encoding UTF-8 "
                                "--release 11 -d . '%s'",
                                source, folder, source));
    return start_script(
        format("LC_ALL=C.UTF-8 exec '%s/bin/java' -XX:+PerfDisableSharedMem -Xmn16m %s "
               "-cp '%s' Paths",
               folder, options, classes));
}

const char *build_dotnet(const char *folder, const char *name)
{
    const char *output =
        build_in(keep(g_path_get_basename(folder)),
                 format("'%s' '%s/lib/dotnet' '%s.cs' .", runtime_workload("compile-cs"), folder,
                        runtime_workload(name)));
    return format("'%s/lib/dotnet/dotnet' '%s/%s.dll'", folder, output, name);
}

struct process *start_dotnet(const char *folder, const char *options)
{
    return start_script(
        format("mkdir -p tmp; TMPDIR=$PWD/tmp %s exec %s", options, build_dotnet(folder, "Paths")));
}

const char *tell(const struct process *program, const char *command)
{
    size_t before = strlen(read_file(program->out_path));
    g_assert_cmpint(dprintf(program->input, "%s\n", command), >, 0);
    wait_for_text(program->out_path, format("done %s", command));
    return read_file(program->out_path) + before;
}

struct process *attach_with(const struct process *program, const char *const *arguments)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "-p", format("%d", program->pid), NULL);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) all = g_strv_builder_end(builder);
    struct process *pavcore = start_pavcore_with((const char *const *)all);
    wait_for_text(pavcore->err_path, "watching");
    return pavcore;
}

const struct outcome *detach(struct process *pavcore)
{
    kill(pavcore->pid, SIGINT);
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_status(outcome, 0);
    return outcome;
}

JsonObject *catch_write(const struct process *program, const char **printed)
{
    struct process *pavcore =
        attach(program, "-r", "syscalls:sys_enter_write.count > 500000 : stack", "-r",
               "syscalls:sys_enter_pwrite64.count > 500000 : stack");
    static int size = 1000000; /* Each command is new, and so is its answer. */
    const char *output = tell(program, format("write %d", size++));
    if (printed)
        *printed = output;
    const struct outcome *outcome = detach(pavcore);
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    return finding_at(outcome, 0);
}

void check_profile(const struct process *program, const char *command)
{
    struct process *pavcore = attach(program, "-c", "profile", "--set", "folded.path=stacks.folded",
                                     "--set", "perf.profile-frequency=997");
    tell(program, command);
    detach(pavcore);
    const struct outcome *verdict =
        run_shell(format("awk -v thread=$(cat /proc/%d/comm) -v verbose=1 -f '%s' stacks.folded",
                         program->pid, source_path("tests/bench/judge-stacks.awk")));
    g_auto(GStrv) figures = g_strsplit(verdict->out, " ", 0);
    g_test_message("microseconds, whole and wrong: %s%s", verdict->out, verdict->err);
    g_assert_cmpuint(g_strv_length(figures), ==, 3);
    /* The benchmarks have the real figures: this is a few hundred samples, with the JIT at work. */
    g_assert_cmpfloat(g_ascii_strtod(figures[1], NULL), >, 80);
    g_assert_cmpfloat(g_ascii_strtod(figures[2], NULL), <, 2);
    assert_contains(read_file("stacks.folded"), "path_mix_loop");
}
