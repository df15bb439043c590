/* The SDK as a third party meets it, and the promise that its ABI holds.
 * v1/ and v1.1/ have what those releases promised: never edit them. */
#include "../e2e/core.h"

#define CURRENT source_path("sdk/include")
#define FROZEN source_path("tests/sdk/v1")
#define FROZEN_1_1 source_path("tests/sdk/v1.1")

/* Installs into the scratch folder, and returns the shell commands that select that copy. */
static const char *install(void)
{
    assert_status(
        run_shell(format("meson install -C %s --no-rebuild --quiet --destdir \"$PWD/root\"",
                         build_path(""))),
        0);
    return "set -e; export PATH=$(dirname \"$(find $PWD/root -name pavcore -type f -perm "
           "-u+x)\"):$PATH "
           "PKG_CONFIG_PATH=$(find $PWD/root -name pkgconfig) PKG_CONFIG_SYSROOT_DIR=$PWD/root; ";
}

static void test_header_stands_alone(void)
{
    write_file("alone.c", "#include <pavcore/plugin.h>\n");
    assert_status(run_program("cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wpadded",
                              "-Werror", "-fsyntax-only", "-I", CURRENT, "alone.c"),
                  0);
    write_file("alone.cpp", "#include <pavcore/plugin.h>\n#include <pavcore/helpers.h>\n");
    assert_status(run_program("c++", "-std=c++11", "-pedantic", "-Wall", "-Wextra", "-Werror",
                              "-fsyntax-only", "-I", CURRENT, "alone.cpp"),
                  0);
}

static void test_template_builds_outside_the_tree(void)
{
    const struct outcome *outcome =
        run_shell(format("%s cp -r \"$(find root -name template)\" mine; cd mine; meson setup "
                         "build -Db_lundef=false >&2; ninja -C build >&2;"
                         "for plugin in build/*.so; do pavcore --test-plugin $plugin; done;"
                         "cp build/*.so \"$(pkg-config --variable=plugindir pavcore)\";"
                         "pavcore -r 'backtrace : stack';"
                         "pavcore -r 'sawtooth isAnomaly jump(step=3) : tally'",
                         install()));
    assert_status(outcome, 0);
    assert_contains(outcome->out, "this source keeps the contract");
    assert_contains(outcome->err, "tally: tallied 2");
    assert_contains(outcome->out, "backtrace.so!emit_backtrace");
    g_assert_cmpstr(run_shell("wc -l mine/*.c | awk '$1 >= 100 && $2 != \"total\"'")->out, ==, "");
}

/* The text of the first block that is fenced as `language`, from `*text` on. */
static const char *next_block(const char **text, const char *language)
{
    const char *start = strstr(*text, format("```%s\n", language));
    g_assert_nonnull(start);
    start = strchr(start, '\n') + 1;
    *text = strstr(start, "```");
    return keep(g_strndup(start, *text - start));
}

static void test_tutorial(void)
{
    const char *text = read_file(source_path("docs/writing-plugins.md"));
    write_file("record.c", next_block(&text, "c"));
    const struct outcome *outcome = run_shell(format("%s%s", install(), next_block(&text, "bash")));
    assert_status(outcome, 0);
    assert_contains(outcome->out, next_block(&text, "text"));
}

static void test_cpp_plugin_of_the_first_release_loads(void)
{
    assert_status(run_program("c++", "-std=c++17", "-shared", "-fPIC", "-I", FROZEN,
                              source_path("tests/sdk/stranger.cpp"), "-o", "libstranger.so"),
                  0);
    const struct outcome *outcome =
        run_core("--plugin-dir", ".", "-r", "numbers isAnomaly stranger where n < 7");
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, 7);
}

static void test_c_plugins_of_the_first_release_load(void)
{
    assert_status(
        run_shell(format("for name in sawtooth jump tally; do cc -D_GNU_SOURCE -shared -fPIC -I %s "
                         "-I %s %s/$name.c %s -lm -o $name.so || exit; done",
                         FROZEN, CURRENT, source_path("sdk/template"),
                         build_path("sdk/libpavcore-helpers.a"))),
        0);
    assert_contains(run_pavcore("--plugin-dir", ".", "-r", "sawtooth isAnomaly jump : tally")->err,
                    "tallied 2");
}

static void test_source_with_stacks_of_release_1_1_loads(void)
{
    assert_shell(format(
        "cc -D_GNU_SOURCE -g -shared -fPIC -I %s -I %s %s %s %s -lm -o backtrace.so", FROZEN_1_1,
        CURRENT, source_path("sdk/template/backtrace.c"), build_path("sdk/libpavcore-helpers.a"),
        format("-L %s -Wl,-rpath,%s -lpavcore-stacks", build_path("plugins/stacks"),
               build_path("plugins/stacks"))));
    assert_contains(run_pavcore("--plugin-dir", ".", "-r", "backtrace : stack")->out,
                    "backtrace.so!");
}

static void assert_keeps_abi(const char *frozen, guint least)
{
    const char *describe = source_path("tests/sdk/describe-abi");
    const char *current = run_program(describe, CURRENT)->out;
    g_auto(GStrv) promised = g_strsplit(run_program(describe, frozen)->out, "\n", -1);
    g_assert_cmpuint(g_strv_length(promised), >, least);
    for (char **line = promised; *line; line++)
        assert_contains(current, format("%s\n", *line));
}

static void test_layouts_are_those_released(void)
{
    if (!need_program("clang"))
        return;
    assert_keeps_abi(FROZEN, 250);
    assert_keeps_abi(FROZEN_1_1, 600);
}

/* Each rule is followed by a line with the values of its findings. */
static void test_rules_of_release_1_1(void)
{
    g_auto(GStrv) lines = g_strsplit(read_file(format("%s/rules.txt", FROZEN_1_1)), "\n", -1);
    g_assert_cmpuint(g_strv_length(lines), >, 20);
    for (char **line = lines; **line; line += 2) {
        const struct outcome *outcome =
            run_pavcore("-i", format("%s/rules.csv", FROZEN_1_1), "-r", line[0]);
        assert_status(outcome, 0);
        g_assert_cmpstr(format("%s: %s", line[0], all_at(outcome, "value")), ==,
                        format("%s: %s", line[0], g_strchug(line[1])));
    }
}

static void test_crash_over_the_file_of_another(void)
{
    run_shell(format("install -D -m 755 %s mine/faulty.so", build_path("tests/sdk/faulty.so")));
    g_setenv("FAULT", "crash-on-file", TRUE);
    const struct outcome *outcome = run_pavcore(
        "--plugin-dir", "mine", "-i", write_file("in.csv", "load\n1\n5\n"), "-r", "row.load > 2");
    g_unsetenv("FAULT");
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    assert_contains(outcome->err, "faulty.so: it crashed with SIGABRT as it looked at in.csv");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/sdk/header-stands-alone", test_header_stands_alone);
    add_test("/sdk/template-builds-outside-the-tree", test_template_builds_outside_the_tree);
    add_test("/sdk/tutorial", test_tutorial);
    add_test("/abi/cpp-plugin-of-the-first-release-loads",
             test_cpp_plugin_of_the_first_release_loads);
    add_test("/abi/c-plugins-of-the-first-release-load", test_c_plugins_of_the_first_release_load);
    add_test("/abi/source-with-stacks-of-release-1.1-loads",
             test_source_with_stacks_of_release_1_1_loads);
    add_test("/abi/layouts-are-those-released", test_layouts_are_those_released);
    add_test("/abi/rules-of-release-1.1", test_rules_of_release_1_1);
    add_test("/sdk/crash-over-the-file-of-another", test_crash_over_the_file_of_another);
    return g_test_run();
}
