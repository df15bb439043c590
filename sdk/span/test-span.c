/* The span library and the pavcore-span command. */
#include "harness.h"

#include <signal.h>

/* The paths of a dump's spans, sorted, and separated by commas. */
static const char *paths_in(const char *dump)
{
    const struct outcome *outcome =
        run_shell(format("pavcore -i %s -r 'span : json' | jq -r .fields.path | LC_ALL=C sort | "
                         "paste -sd, | tr -d '\\n'",
                         dump));
    assert_lacks(outcome->err, "error");
    return outcome->out;
}

static void record(const char *command)
{
    const struct outcome *outcome = run_shell(format("PAVCORE_SPANS=run.json %s", command));
    assert_status(outcome, 0);
    g_assert_cmpstr(outcome->err, ==, "");
    g_assert_cmpstr(run_shell("ls -d run.json*")->out, ==, "run.json\n");
}

static void test_off_writes_nothing(void)
{
    assert_status(run_shell(format("%s nest && pavcore-span step -- true", workload("steps"))), 0);
    g_assert_cmpstr(run_shell("ls")->out, ==, "");
}

static void test_nesting_and_marks(void)
{
    record(format("%s nest", workload("steps")));
    g_assert_cmpstr(
        paths_in("run.json"), ==,
        "Pack,Pack/Build,Pack/Build/return_early,Pack/Clean,Pack/Start,Pack/return_early");
    const char *parts =
        "[.[] | select(.msg | IN(\"Start\", \"Build\", \"Clean\"))] | "
        ".[0].tend == .[1].tstart and .[1].tend == .[2].tstart and .[1].extra == {} and "
        ".[0].extra == {unset: \"\", kept: \"no\"}";
    assert_status(run_program("jq", "-e", parts, "run.json"), 0);
}

static void test_format_is_charmcrafts(void)
{
    record(format("%s nest", workload("steps")));
    const char *dump = read_file("run.json");
    g_assert_true(g_regex_match_simple(
        "^\\{\n( {4}\"[0-9a-f]{12}4[0-9a-f]{3}[89ab][0-9a-f]{15}\": \\{\n"
        " {8}\"parent\": (null|\"[0-9a-f]{32}\"),\n {8}\"msg\": \"\\w+\",\n"
        " {8}\"extra\": \\{(\n( {12}\".*\": \".*\",?\n)+ {8})?\\},\n"
        " {8}\"tstart\": 0\\.\\d+,\n {8}\"tend\": \\d+\\.\\d+\n {4}\\},\n){6}"
        " {4}\"__meta__\": \\{\n {8}\"baseline\": \\d{10}\\.\\d+\n {4}\\}\n\\}$",
        dump, 0, 0));
    assert_contains(dump, "\"note\": \"\\\"caf\\u00e9\\\"\\n\\ud83d\\ude00\\ufffd\"");
}

static void test_children_merge_under_their_threads(void)
{
    record(format("%s threads 'cd / && pavcore-span child -- true; true'", workload("steps")));
    const char *own_parents = "[.[] | select(.msg == \"child\") | .parent] | unique | length";
    g_assert_cmpstr(run_program("jq", own_parents, "run.json")->out, ==, "4\n");
    assert_contains(paths_in("run.json"),
                    "pool,pool/worker,pool/worker,pool/worker,pool/worker,pool/worker/child,");
}

static void test_fork(void)
{
    record(format("%s fork", workload("steps")));
    g_assert_cmpstr(paths_in("run.json"), ==, "parent,parent/child");
}

static void test_merge_shifts_times(void)
{
    write_file("child.json",
               "{\"a\": {\"parent\": null, \"msg\": \"Compile\", \"extra\": {\"k\": \"v\"}, "
               "\"tstart\": 0.25, \"tend\": 3.0}, \"__meta__\": {\"baseline\": 1700000002.5}}");
    record(format("%s merge child.json", workload("steps")));
    g_assert_cmpstr(paths_in("run.json"), ==, "outer,outer/Compile");
    JsonObject *dump = json_node_get_object(parse_json(read_file("run.json")));
    g_assert_cmpfloat_with_epsilon(
        double_at(dump, "a", "tend") + double_at(dump, "__meta__", "baseline"), 1700000005.5, 1e-5);
    g_assert_cmpstr(text_at(dump, "a", "extra", "k"), ==, "v");

    write_file("child.json", "{\"a\": {\"parent\": null, \"msg\": \"Comp");
    assert_status(
        run_shell(format("PAVCORE_SPANS=run.json %s merge child.json", workload("steps"))), 1);
}

static void test_steps_of_a_script_share_a_dump(void)
{
    write_file("build.sh", "for i in 1 2 3 4; do pavcore-span part n=$i -- true & done; wait\n"
                           "exec pavcore-span link -- sh -c 'pavcore-span strip -- true'\n");
    for (int run = 0; run < 2; run++) {
        record("sh build.sh");
        g_assert_cmpstr(paths_in("run.json"), ==, "link,link/strip,part,part,part,part");
    }
    assert_status(
        run_shell(
            "export PAVCORE_SPANS=run.json; pavcore-span a -- true; pavcore-span b -- true; :"),
        0);
    g_assert_cmpstr(paths_in("run.json"), ==, "a,b");
}

static void test_command_passes_on_the_status(void)
{
    assert_status(run_shell("PAVCORE_SPANS=run.json pavcore-span step -- sh -c 'exit 7'"), 7);
    assert_status(run_shell("PAVCORE_SPANS=other.json pavcore-span step -- ./absent"), 127);
    assert_status(run_shell("PAVCORE_SPANS=run.json pavcore-span step true"), 2);
    assert_status(run_shell("PAVCORE_SPANS=run.json pavcore-span --later -- true"), 2);
    assert_status(run_shell("PAVCORE_SPANS=run.json pavcore-span --help"), 0);
    g_assert_cmpstr(paths_in("run.json"), ==, "step");
    assert_contains(run_shell("PAVCORE_SPANS=absent/run.json pavcore-span step -- true")->err,
                    "cannot write the spans");

    struct process *process =
        start_program(ARGS("env", "PAVCORE_SPANS=ended.json", build_path("pavcore-span"), "ended",
                           "--", "sh", "-c", "echo ready; exec sleep 1000"));
    wait_for_text(process->out_path, "ready");
    kill(process->pid, SIGTERM);
    assert_status(wait_for_exit(process), 128 + SIGTERM);
    g_assert_cmpstr(paths_in("ended.json"), ==, "ended");
}

/* A shell gives one status for both, but Perl tells a signal from an exit. */
static void test_command_dies_of_the_same_signal(void)
{
    const struct outcome *outcome = run_shell("PAVCORE_SPANS=run.json perl -e 'print system @ARGV' "
                                              "pavcore-span step -- sh -c 'kill -USR1 $$'");
    g_assert_cmpstr(outcome->out, ==, format("%d", SIGUSR1));
    g_assert_cmpstr(paths_in("run.json"), ==, "step");
}

static void test_only_a_regular_file_is_replaced(void)
{
    const struct outcome *outcome =
        run_shell("mkfifo pipe && ln -s pipe link && PAVCORE_SPANS=pipe pavcore-span a -- true && "
                  "PAVCORE_SPANS=link pavcore-span a -- true && test -p pipe && test -L link");
    assert_status(outcome, 0);
    assert_contains(outcome->err, "pipe: cannot take spans: it is not a regular file");
}

static void test_the_folder_may_be_locked(void)
{
    record("flock . pavcore-span step -- true");
    g_assert_cmpstr(paths_in("run.json"), ==, "step");
}

static void test_a_child_may_have_a_file_of_its_own(void)
{
    record("pavcore-span outer -- env PAVCORE_SPANS=run pavcore-span inner -- true");
    g_assert_cmpstr(paths_in("run.json"), ==, "outer");
    g_assert_cmpstr(paths_in("run"), ==, "inner");
}

/* Programs keep the library that they were linked with, so this is how an old one hands over. */
static void test_handover_of_the_first_release(void)
{
    write_file("child.sh",
               "folder=${PAVCORE_SPANS_PARENT#*:}\n"
               "test \"${PAVCORE_SPANS_PARENT%%:*}\" = $PPID && mkdir -p \"$folder\" || exit\n"
               "jq -n '{a: {parent: null, msg: \"inner\", extra: {}, tstart: 0, tend: 1},"
               " __meta__: {baseline: now}}' >\"$folder/0-a.json\"\n");
    record("pavcore-span outer -- sh child.sh");
    g_assert_cmpstr(paths_in("run.json"), ==, "outer,outer/inner");
}

static bool compiles(const char *compiler, const char *arguments)
{
    write_file("use.c", format("#include <pavcore/span.h>\n"
                               "int main(int argc, char **argv) { PAV_SPAN(%s); return argc; }\n",
                               arguments));
    return run_shell(format("%s -Wall -Werror -pedantic -fsyntax-only -I '%s' use.c", compiler,
                            source_path("sdk/include")))
               ->status == 0;
}

static void test_the_compiler_checks_the_texts(void)
{
    for (const char *const *compiler = ARGS("cc -std=c99", "c++ -xc++ -std=c++11"); *compiler;
         compiler++) {
        g_assert_true(compiles(*compiler, "\"Compile\", \"file\", argv[1]"));
        g_assert_false(compiles(*compiler, "\"Compile\", \"jobs\", argc"));
        g_assert_false(compiles(*compiler, "\"Compile\", argv[1]"));
    }
}

static void test_a_module_may_be_loaded_again(void)
{
    write_file("module.c",
               "#include <pavcore/span.h>\n"
               "__attribute__((constructor)) void load(void) { PAV_SPAN(\"load\"); }\n");
    write_file("host.c", "#include <dlfcn.h>\n"
                         "#include <pavcore/span.h>\n"
                         "int main(void) { PAV_SPAN(\"host\"); for (int i = 0; i < 2; i++) "
                         "dlclose(dlopen(\"./module.so\", RTLD_NOW)); }\n");
    const char *flags = format("-I '%s' '%s'", source_path("sdk/include"),
                               build_path("sdk/span/libpavcore-span.a"));
    assert_status(
        run_shell(format("cc -shared -fPIC -o module.so module.c %s && cc -o host host.c %s", flags,
                         flags)),
        0);
    record("./host");
    g_assert_cmpstr(paths_in("run.json"), ==, "host,host/load,host/load");
}

static void test_cpp_ends_spans_on_a_throw(void)
{
    write_file("throw.cpp", "#include <pavcore/span.h>\n"
                            "int main() { try { PAV_SPAN(\"thrown\"); throw 1; } catch (int) {} "
                            "PAV_SPAN(\"after\"); }\n");
    assert_status(run_program("c++", "-Wall", "-Wextra", "-Werror", "-pedantic", "-I",
                              source_path("sdk/include"), "throw.cpp",
                              build_path("sdk/span/libpavcore-span.a"), "-o", "throw"),
                  0);
    record("./throw");
    g_assert_cmpstr(paths_in("run.json"), ==, "after,thrown");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/span/off-writes-nothing", test_off_writes_nothing);
    add_test("/span/nesting-and-marks", test_nesting_and_marks);
    add_test("/span/format-is-charmcrafts", test_format_is_charmcrafts);
    add_test("/span/children-merge-under-their-threads", test_children_merge_under_their_threads);
    add_test("/span/fork", test_fork);
    add_test("/span/merge-shifts-times", test_merge_shifts_times);
    add_test("/span/steps-of-a-script-share-a-dump", test_steps_of_a_script_share_a_dump);
    add_test("/span/command-passes-on-the-status", test_command_passes_on_the_status);
    add_test("/span/command-dies-of-the-same-signal", test_command_dies_of_the_same_signal);
    add_test("/span/only-a-regular-file-is-replaced", test_only_a_regular_file_is_replaced);
    add_test("/span/the-folder-may-be-locked", test_the_folder_may_be_locked);
    add_test("/span/a-child-may-have-a-file-of-its-own", test_a_child_may_have_a_file_of_its_own);
    add_test("/span/handover-of-the-first-release", test_handover_of_the_first_release);
    add_test("/span/the-compiler-checks-the-texts", test_the_compiler_checks_the_texts);
    add_test("/span/a-module-may-be-loaded-again", test_a_module_may_be_loaded_again);
    add_test("/span/cpp-ends-spans-on-a-throw", test_cpp_ends_spans_on_a_throw);
    return g_test_run();
}
