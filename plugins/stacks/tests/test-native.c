/* Native code, however it was built, packed and loaded. */
#include <arpa/inet.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <unistd.h>

#include "common/symbols/binary.h"
#include "harness.h"

#define RULE "syscalls:sys_enter_write.count > 64KiB : stack"
#define NAMED "leaf < middle < main"
#define INLINED "put < " NAMED

static bool need_x86_64(void)
{
#if !defined(__x86_64__)
    g_test_skip("needs x86-64");
    return false;
#else
    return true;
#endif
}

/* Runs a shell command in which $SOURCE is the workload's. It should make ./app. */
static void build(const char *command)
{
    assert_shell(format("rm -rf app*; SOURCE='-D_GNU_SOURCE %s'; %s",
                        source_path("plugins/stacks/tests/workloads/native.c"), command));
}

static const struct outcome *watch(const char *mode)
{
    const struct outcome *outcome = run_pavcore("-r", RULE, "--", "./app", mode);
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    return outcome;
}

static const char *stack_in(const struct outcome *outcome)
{
    return stack_of(finding_at(outcome, 0));
}

static void assert_whole(const char *mode, const char *frames)
{
    const struct outcome *outcome = watch(mode);
    assert_contains(stack_in(outcome), frames);
    assert_lacks(outcome->out, "missing");
}

/* ---- Debug information ----------------------------------------------------------------------- */

static void test_compressed(void)
{
    if (!need_root())
        return;
    build("cc -O2 -g $SOURCE -o app.plain");
    const char *const ways[] = {"zlib", "zlib-gnu", "zstd"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        assert_shell(
            format("rm -f app; objcopy --compress-debug-sections=%s app.plain app", ways[i]));
        assert_whole("", INLINED);
    }
}

/* As Fedora does it, the exported functions are left out. */
static void test_mini_debug_info(void)
{
    if (!need_root() || !need_program("xz"))
        return;
    build("cc -O2 -rdynamic $SOURCE -o app && objcopy --only-keep-debug app app.full && "
          "objcopy -S -K leaf -K middle app.full app.mini && xz app.mini && strip app && "
          "objcopy --add-section .gnu_debugdata=app.mini.xz app");
    assert_whole("", NAMED);
}

/* The unit in question is the package's second, and has its code in one section or in many.
 * llvm-dwp 14 never finishes on GCC's DWARF 5. */
static void test_packages(void)
{
    if (!need_root() || !need_program("clang") || !need_program("llvm-dwp") || !need_program("dwp"))
        return;
    write_file("other.c", "int other(int n) { return n + 1; }\n");
    const char *const ways[][2] = {{"gcc -gdwarf-4", "dwp"},
                                   {"clang -gdwarf-5", "llvm-dwp"},
                                   {"clang -gdwarf-5 -ffunction-sections", "llvm-dwp"}};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        build(format(
            "c='%s -O2 -g -gsplit-dwarf -c'; $c other.c -o app1.o && $c $SOURCE -o app2.o && "
            "cc app1.o app2.o -o app && %s app1.dwo app2.dwo -o app.dwp && rm *.dwo",
            ways[i][0], ways[i][1]));
        assert_whole("", INLINED);
    }
    assert_shell("objcopy --compress-debug-sections=zstd app.dwp");
    assert_whole("", INLINED);
    assert_shell("truncate -s 2000 app.dwp");
    assert_whole("", NAMED);
}

static void test_dwz(void)
{
    if (!need_root() || !need_program("dwz"))
        return;
    const char *const ways[] = {"", "--dwarf-5"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        build(format("cc -O2 -g $SOURCE -o app && cp app app2 && dwz %s -m app.common app app2",
                     ways[i]));
        assert_whole("", INLINED);
    }
}

/* Returns a socket that listens on a port of its own. */
static int listen_on_loopback(unsigned *port)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    g_assert_no_errno(bind(fd, (struct sockaddr *)&address, size));
    g_assert_no_errno(listen(fd, 16));
    g_assert_no_errno(getsockname(fd, (struct sockaddr *)&address, &size));
    *port = ntohs(address.sin_port);
    return fd;
}

static const struct outcome *run_with_server(unsigned port, const char *arguments)
{
    return run_shell(format("no_proxy=127.0.0.1 DEBUGINFOD_CACHE_PATH=\"$PWD/cache\" "
                            "DEBUGINFOD_URLS=http://127.0.0.1:%u pavcore -r '" RULE "' %s",
                            port, arguments));
}

/* The protocol is plain files by build id. debuginfod itself cannot be kept to loopback. */
static void test_debuginfod(void)
{
    if (!need_root() || !need_program("python3") || !need_program("perf"))
        return;
    build("cc -O2 -g -Wl,--build-id=0x0123456789abcdef0123456789abcdef01234567 $SOURCE -o app && "
          "to=served/buildid/0123456789abcdef0123456789abcdef01234567 && mkdir -p $to && "
          "objcopy --only-keep-debug app $to/debuginfo && strip app && cp app $to/executable && "
          "perf record -N -q --call-graph dwarf --buildid-all -e syscalls:sys_enter_write ./app");
    struct process *server = start_program(
        ARGS("python3", "-u", "-m", "http.server", "-b", "127.0.0.1", "-d", "served", "0"));
    wait_for_text(server->out_path, "...");
    unsigned port =
        (unsigned)g_ascii_strtoull(strstr(read_file(server->out_path), "port ") + 5, NULL, 10);

    assert_lacks(stack_in(watch("")), "leaf");
    g_assert_cmpstr(read_file(server->err_path), ==, "");
    assert_contains(run_with_server(port, "-- ./app")->out, "app!put");
    g_unlink("app");
    assert_contains(run_with_server(port, "-i perf.data")->out, "app!put");
    kill(server->pid, SIGTERM);
    wait_for_exit(server);
}

static void test_silent_debuginfod(void)
{
    if (!need_root())
        return;
    build("cc -O2 -s $SOURCE -o app");
    unsigned port;
    int server = listen_on_loopback(&port);
    const struct outcome *outcome = run_with_server(port, "-- ./app");
    close(server);
    assert_status(outcome, 0);
    assert_contains(outcome->out, "__libc_start_main");
    assert_contains(outcome->err, "no server has sent anything");
}

/* objdump is the judge of which stub starts where. */
static void test_plt(void)
{
    if (!need_program("ld.lld") || !need_x86_64())
        return;
    const char *const ways[] = {"", "-fcf-protection -Wl,-z,ibtplt,-z,now", "-fuse-ld=lld"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        build(format("cc -O1 %s $SOURCE -o app", ways[i]));
        g_autoptr(Binary) binary = binary_open("app", NULL, NULL);
        g_auto(GStrv) lines = g_strsplit(
            run_shell("objdump -d app | sed -n 's/^\\([0-9a-f]*\\) <\\([a-z_]*\\)@plt>:/\\1 \\2/p'")
                ->out,
            "\n", 0);
        g_assert_cmpuint(g_strv_length(lines), >, 10);
        for (char **line = lines, *name; **line; line++) {
            uint64_t address = g_ascii_strtoull(*line, &name, 16);
            g_assert_cmpstr(binary_stub_target(binary, address), ==, name + 1);
            g_assert_cmpstr(binary_stub_target(binary, address + 6), ==, name + 1);
        }
    }
}

/* ---- Unwinding ------------------------------------------------------------------------------- */

static void test_musl(void)
{
    if (!need_root() || !need_program("musl-gcc") || !need_x86_64())
        return;
    const char *const ways[] = {"-g", "-static -fno-asynchronous-unwind-tables"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        build(format("musl-gcc -O2 %s $SOURCE -o app", ways[i]));
        assert_whole("", NAMED);
        assert_lacks(stack_in(watch("")), "memset");
        assert_whole("thread", "leaf < middle < in_thread");
        assert_whole("callback", "qsort_r < main");
        assert_contains(stack_in(run_pavcore("-r", "syscalls:sys_enter_writev : stack", "--",
                                             "./app", "stdio")),
                        "vfprintf < fprintf < main");
        assert_whole("signal", "raise < interrupted < main");
    }
}

static void test_causes_of_truncation(void)
{
    if (!need_root())
        return;
    build("cc -O2 $SOURCE -o app");
    const struct outcome *outcome = watch("sigaltstack");
    assert_contains(stack_in(outcome), "middle < on_signal");
    assert_contains(outcome->out, "(sigaltstack)");
    assert_contains(watch("huge-frame")->out, "deeper than the 64 KiB that the kernel can copy");
}

/* ---- Code with no file behind it ------------------------------------------------------------- */

static struct process *attach(const struct process *app, const char *const *arguments)
{
    wait_for_text(app->out_path, "ready");
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_addv(words, (const char **)arguments);
    g_strv_builder_add_many(words, "-p", format("%d", app->pid), NULL);
    g_auto(GStrv) all = g_strv_builder_end(words);
    struct process *pavcore = start_pavcore_with((const char *const *)all);
    wait_for_text(pavcore->err_path, "watching");
    return pavcore;
}

static void send_line(const struct process *process)
{
    g_assert_cmpint(write(process->input, "\n", 1), ==, 1);
}

static void test_copied_text(void)
{
    if (!need_root() || !need_x86_64() || !need_program("ld.lld"))
        return;
    build("cc -O2 $SOURCE -o app");
    assert_whole("copied", "middle < copied < main");
    const char *const linkers[] = {"bfd", "lld"};
    for (size_t i = 0; i < G_N_ELEMENTS(linkers); i++) {
        build(format("cc -O2 -fuse-ld=%s -Wl,-z,separate-code $SOURCE -o app", linkers[i]));
        struct process *app = start_program(ARGS("./app", "copied"));
        struct process *pavcore = attach(app, ARGS("-r", RULE));
        assert_status(wait_for_exit(app), 0);
        assert_contains(stack_in(wait_for_exit(pavcore)), "middle < copied < main");
    }
}

static void test_memfd(void)
{
    if (!need_root())
        return;
    build("cc -O2 -g $SOURCE -o app");
    struct process *pavcore = start_pavcore("-r", RULE, "--", "./app", "memfd");
    wait_for_text(pavcore->out_path, "memfd:packed!");
    assert_contains(stack_in(wait_for_exit(pavcore)), INLINED);
}

static void remove_map(const char *output)
{
    g_unlink(format("/tmp/perf-%d.map", (int)g_ascii_strtoll(output, NULL, 10)));
}

static void test_names_at_exit(void)
{
    if (!need_root() || !need_x86_64())
        return;
    build("cc -O2 $SOURCE -o app");
    struct process *pavcore = start_pavcore("-c", "profile", "--set", "folded.path=folded", "-r",
                                            RULE, "--", "./app", "named-at-exit");
    wait_for_text(pavcore->out_path, "have its runtime write /tmp/perf-PID.map");
    const struct outcome *outcome = wait_for_exit(pavcore);
    remove_map(format("%d", (int)int_at(finding_at(outcome, 0), "pid")));
    assert_contains(read_file("folded"), ";main;run_generated;late_[j];spin ");
    assert_lacks(read_file("folded"), "[anon]");
}

/* Both stacks are named after the second line has been written. */
static void test_names_that_change(void)
{
    if (!need_root() || !need_x86_64())
        return;
    build("cc -O2 $SOURCE -o app");
    struct process *app = start_program(ARGS("./app", "named-twice"));
    struct process *pavcore = attach(app, ARGS("-r", RULE));
    kill(pavcore->pid, SIGSTOP);
    send_line(app);
    wait_for_text(app->out_path, "done");
    kill(pavcore->pid, SIGCONT);
    const char *output = wait_for_exit(app)->out;
    const struct outcome *outcome = wait_for_exit(pavcore);
    remove_map(output);
    assert_contains(stack_of(finding_at(outcome, 0)), "write_large < early < run_generated");
    assert_contains(stack_of(finding_at(outcome, 1)), "write_large < later < run_generated");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/native/compressed", test_compressed);
    add_test("/native/mini-debug-info", test_mini_debug_info);
    add_test("/native/packages", test_packages);
    add_test("/native/dwz", test_dwz);
    add_test("/native/debuginfod", test_debuginfod);
    add_test("/native/silent-debuginfod", test_silent_debuginfod);
    add_test("/native/plt", test_plt);
    add_test("/native/musl", test_musl);
    add_test("/native/causes-of-truncation", test_causes_of_truncation);
    add_test("/native/copied-text", test_copied_text);
    add_test("/native/memfd", test_memfd);
    add_test("/native/names-at-exit", test_names_at_exit);
    add_test("/native/names-that-change", test_names_that_change);
    return g_test_run();
}
