/* The manual pages, the completion and the schema, through the programs that read them. */
#include "harness.h"

#include <string.h>

/* Debian's modules are for its own Python, whichever is first on the PATH. */
static const char PYTHON[] = "/usr/bin/python3";
static const char BASH_COMPLETION[] = "/usr/share/bash-completion/bash_completion";

static bool need(bool present, const char *what)
{
    if (!present)
        g_test_skip_printf("needs %s", what);
    return present;
}

static const char *render(const char *page)
{
    const struct outcome *groff = run_program("groff", "-man", "-ww", "-Tascii", "-P-cbou",
                                              "-rLL=500n", build_path(format("manual/%s", page)));
    assert_status(groff, 0);
    g_assert_cmpstr(groff->err, ==, "");
    assert_lacks(groff->out, "@\n");
    return groff->out;
}

/* Checks that `page` holds the first group of every match in `text`, and counts them. */
static int count_documented(const char *page, const char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int count = 0;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL), count++)
        assert_contains(page, keep(g_match_info_fetch(match, 1)));
    return count;
}

static void test_command_page(void)
{
    if (!need_program("groff"))
        return;
    const char *page = render("pavcore.1");
    g_assert_cmpint(count_documented(page, run_pavcore("--help")->out, "(--[a-z-]+)"), >, 15);
    assert_contains(page, "-c, --config FILE|NAME");
    assert_contains(page, "profile,");
    if (g_file_test(build_path("pavcore-span"), G_FILE_TEST_EXISTS))
        assert_contains(render("pavcore-span.1"), "PAVCORE_SPANS");
}

static void test_pipeline_page(void)
{
    if (!need_program("groff"))
        return;
    const char *page = render("pavcore.yaml.5");
    const char *help = run_shell("pavcore --list-plugins | awk '/^  / { print $1 }' | "
                                 "while read -r name; do pavcore --help-plugin $name; done")
                           ->out;
    g_assert_cmpint(count_documented(page, help, "^  \\S+ (\\(.*\\))$"), >, 30);
    g_assert_cmpint(count_documented(page, help, "^      (.+)$"), >, 30);
    assert_contains(page, "info, warning or critical");
}

/* What Tab offers at the end of a line, sorted. The words are split as bash splits them. */
static const char *complete(const char *line)
{
    static const char script[] = "source \"$1\"; source \"$2\"\n"
                                 "COMP_LINE=$3 COMP_POINT=${#3}\n"
                                 "read -ra COMP_WORDS <<<\"${3//=/ = }\"\n"
                                 "[[ $3 != *' ' ]] || COMP_WORDS+=('')\n"
                                 "COMP_CWORD=$((${#COMP_WORDS[@]} - 1))\n"
                                 "_pavcore pavcore\n"
                                 "printf '%s\\n' \"${COMPREPLY[@]}\" | LC_ALL=C sort -u | xargs";
    const struct outcome *bash = run_program("bash", "-c", script, "bash", BASH_COMPLETION,
                                             build_path("manual/pavcore"), line);
    return keep(g_strchomp(g_strdup(bash->out)));
}

static void test_completion(void)
{
    static const char *const cases[][2] = {
        {"pavcore --li", "--list-events --list-plugins"},
        {"pavcore --fail --du", "--duration"},
        {"pavcore -c pro", "production.yaml profile"},
        {"pavcore --config=prof", "profile"},
        {"pavcore -i pro", "production.yaml program.data"},
        {"pavcore --help-plugin iid", "iid-change iid-spike"},
        {"pavcore --set thr", "threshold."},
        {"pavcore --set chart.p", "chart.path= chart.points="},
        {"pavcore --set iid-spike.side=", "negative positive two-sided"},
        {"pavcore --set json.append=t", "true"},
        {"pavcore --set json.path=prog", "program.data"},
        {"pavcore -r ", ""},
        {"pavcore -a -- sha256s", "sha256sum"},
    };
    if (!need(g_file_test(BASH_COMPLETION, G_FILE_TEST_EXISTS), "bash-completion"))
        return;
    write_file("production.yaml", "");
    write_file("program.data", "");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpstr(complete(cases[i][0]), ==, cases[i][1]);
}

static bool need_validator(void)
{
    return need(run_shell(format("%s -c 'import jsonschema, yaml'", PYTHON))->status == 0,
                "python3-jsonschema and python3-yaml");
}

/* A line for each complaint about the files, which the shell expands. */
static const char *validate(const char *files)
{
    const struct outcome *python =
        run_shell(format("%s '%s' '%s' %s", PYTHON, source_path("manual/validate.py"),
                         build_path("manual/pipeline.schema.json"), files));
    assert_status(python, 0);
    return python->out;
}

static void test_schema_accepts(void)
{
    if (!need_validator())
        return;
    write_file("forms.yaml", "sources: [perf, {plugin: sawtooth, teeth: 3}]\n"
                             "actions:\n"
                             "  - {plugin: CallStack, repeats: '${REPEATS}'}\n"
                             "  - {name: chart, points: 50, path: }\n"
                             "rules:\n"
                             "  - a.b > 1 : alert\n"
                             "  - {rule: 'a.b isanomaly DetectIIDSpike', history: 5}\n"
                             "  - {rule: 'a.b isAnomaly jump', factor: 2}\n"
                             "  - {name: rule-1, enabled: false}\n");
    const char *top = source_path(".");
    g_assert_cmpstr(validate(format("forms.yaml '%s'/pipelines/*.yaml '%s'/pipelines/*/*.yaml "
                                    "'%s'/demo/*.yaml",
                                    top, top, top)),
                    ==, "");
}

static void test_schema_refuses(void)
{
    static const char *const mistakes[] = {
        "rule: []",
        "version: 2",
        "target: {comand: ls}",
        "actions: [chrat]",
        "actions: [{plugin: threshold}]",
        "actions: [{plugn: chart}]",
        "actions: [{plugin: chart, pth: a.html}]",
        "actions: [{name: chart, points: 1}]",
        "actions: [{plugin: chart, points: many}]",
        "actions: [{plugin: json, append: ture}]",
        "actions: [{plugin: alert, interval: 10}]",
        "detectors: [{plugin: iid-spik, event: a}]",
        "detectors: [{plugin: iid-spike, event: a, side: postive}]",
        "rules: [{rule: a > 1, cooldwn: 1s}]",
        "rules: [{rule: a > 1, severity: grave}]",
        "rules: [{rule: a isAnomaly DetectIIDSpike, histroy: 5}]",
    };
    if (!need_validator())
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++)
        write_file(format("mistake-%zu.yaml", i), mistakes[i]);
    const char *complaints = validate("mistake-*.yaml");
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        const char *path = format("mistake-%zu.yaml", i);
        assert_contains(complaints, path);
        const struct outcome *check = run_pavcore("--check", "-c", path);
        assert_status(check, 2);
        assert_contains(check->err, path);
    }
}

/* The core's keys are written into the schema by hand, so see that none is missing. */
static void test_schema_has_the_cores_keys(void)
{
    static const char *const cases[][2] = {
        {"detectors: [{plugin: threshold, xxxxxxxxx: 1}]", "plugin-threshold"},
        {"actions: [{plugin: stop, xxxxxxxxx: 1}]", "plugin-stop"},
        {"target: {xxxxxxxxx: 1}", "target"},
    };
    JsonObject *schema =
        json_node_get_object(parse_json(read_file(build_path("manual/pipeline.schema.json"))));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *message = run_pavcore("-c", write_file("a.yaml", cases[i][0]))->err;
        g_auto(GStrv) keys = g_strsplit(strrchr(message, ':') + 1, ",", -1);
        JsonObject *known =
            json_node_get_object(member_at(schema, ARGS("definitions", cases[i][1], "properties")));
        g_assert_cmpuint(g_strv_length(keys), ==, json_object_get_size(known));
        for (char **key = keys; *key; key++)
            g_assert_true(json_object_has_member(known, g_strstrip(*key)));
    }
}

static void test_installed_links(void)
{
    assert_status(run_shell(format("MESON_INSTALL_DESTDIR_PREFIX=$PWD '%s' doc",
                                   source_path("manual/install-pages"))),
                  0);
    const struct outcome *links =
        run_shell("grep -roP --include='*.md' '\\]\\(\\K[^):#]+(?=[)#])' doc | "
                  "while IFS=: read -r page link; do "
                  "[ -e \"${page%/*}/$link\" ] || printf 'dead '; echo \"$page: $link\"; done");
    assert_contains(links->out, "doc/README.md: docs/rules.md");
    assert_contains(links->out, "doc/plugins/sources/perf/README.md: ");
    assert_lacks(links->out, "dead doc/");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/manual/command-page", test_command_page);
    add_test("/manual/pipeline-page", test_pipeline_page);
    add_test("/manual/completion", test_completion);
    add_test("/manual/schema/accepts", test_schema_accepts);
    add_test("/manual/schema/refuses", test_schema_refuses);
    add_test("/manual/schema/core-keys", test_schema_has_the_cores_keys);
    add_test("/manual/installed-links", test_installed_links);
    return g_test_run();
}
