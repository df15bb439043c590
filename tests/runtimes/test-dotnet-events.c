/* The table of the .NET runtime's events, against the runtime itself. */
#include "driver.h"

#include "common/dotnet/runtime-events.h"

static const char *need_newest(void)
{
    const char *const *sdks = runtime_folders("dotnet-10");
    return *sdks;
}

/* .NET has one type code for pointers, GUIDs and all other structures. */
static uint64_t type_code_of(enum dotnet_code code)
{
    return code == DOTNET_POINTER || code == DOTNET_GUID ? DOTNET_STRUCT : code;
}

static void check_description(const char *line)
{
    enum { ID, KEYWORDS, LEVEL, FIELDS };
    /* .NET 2's thread pool, stack walks, NGen's ranges, and EventSource's own transport. */
    const char *const *left_out = ARGS("40", "41", "42", "43", "48", "49", "82", "158", "270");
    g_auto(GStrv) words = g_strsplit(line, " ", 0);
    const struct dotnet_runtime_event *event = dotnet_runtime_event_find(
        DOTNET_RUNTIME, g_ascii_strtoull(words[ID], NULL, 10), UINT32_MAX);
    g_test_message("%s", line);
    g_assert_cmpint(event == NULL, ==, g_strv_contains(left_out, words[ID]));
    if (!event)
        return;
    uint64_t keywords = g_ascii_strtoull(words[KEYWORDS], NULL, 10);
    g_assert_true(keywords ? keywords & event->keyword : !event->keyword);
    g_assert_cmpuint(event->level, >=, g_ascii_strtoull(words[LEVEL], NULL, 10));
    const struct dotnet_field *field = event->layout.fields;
    for (char **word = words + FIELDS; *word; word += 2, field++) {
        g_assert_cmpuint(field - event->layout.fields, <, event->layout.n_fields);
        g_assert_cmpuint(type_code_of(field->code), ==, g_ascii_strtoull(word[0], NULL, 10));
        /* TraceEvent has names of its own for two. */
        if (!g_strv_contains(ARGS("Bytes", "JoinID"), word[1]))
            g_assert_cmpstr(field->name, ==, word[1]);
    }
}

static void test_manifest(void)
{
    const char *sdk = need_newest();
    if (!sdk)
        return;
    const char *text = run_shell(build_dotnet(sdk, "Manifest"))->out;
    g_auto(GStrv) lines = g_strsplit(g_strchomp((char *)format("%s", text)), "\n", 0);
    g_assert_cmpuint(g_strv_length(lines), >, 140);
    for (char **line = lines; *line; line++)
        check_description(*line);
}

static const struct outcome *run_paths(const char *sdk, const char *rules)
{
    const struct outcome *outcome =
        run_shell(format("printf 'work 10\\ncollect 1\\n' | pavcore --oneline %s -- %s", rules,
                         build_dotnet(sdk, "Paths")));
    assert_status(outcome, 0);
    return outcome;
}

static void test_live(void)
{
    for (const char *const *sdk = runtime_folders("dotnet-*"); *sdk; sdk++) {
        const char *out =
            run_paths(
                *sdk,
                "-r Loader/AssemblyLoad -r Runtime/Start -r GC/SetGCHandle -r "
                "Method/JittingStarted -r Type/BulkType -r TypeLoad/Stop -r AssemblyLoader/Stop")
                ->out;
        assert_contains(out, "FullyQualifiedAssemblyName=\"Paths, Version=0.0.0.0");
        assert_contains(out, "/libcoreclr.so");
        assert_contains(out, "GC/SetGCHandle in ");
        assert_contains(out, "Type/BulkType in ");
        assert_contains(out, "MethodNamespace=Paths  MethodName=path_mix ");
        assert_contains(out, "TypeName=Paths+Circle");
        assert_contains(out, "Success=true  ResultAssemblyName=\"System.Console, ");
    }
}

/* The runtime writes one form or the other. */
static void test_both_forms_of_a_load(void)
{
    const char *sdk = need_newest();
    if (!sdk)
        return;
    run_paths(sdk, "-r Method/Load -r Method/LoadVerbose --stats stats.json");
    JsonObject *counts = json_node_get_object(parse_json(read_file("stats.json")));
    g_assert_cmpint(int_at(counts, "events", "Method/Load"), >, 10);
    g_assert_cmpint(int_at(counts, "events", "Method/Load"), ==,
                    int_at(counts, "events", "Method/LoadVerbose"));
}

static void test_plans(void)
{
    assert_contains(run_shell("pavcore --check -r 'GC/*' -- true 2>&1")->out, "keywords 0x1,");
    assert_contains(run_pavcore("--check", "-r", "ThreadPool/Enqueue", "--", "true")->err,
                    "ThreadPool/Enqueue is not written by today's .NET");
    assert_contains(run_shell("pavcore --check -r Runtime/Start -p $$")->err,
                    "comes only from a program that pavcore starts");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/dotnet-events/manifest", test_manifest);
    add_test("/dotnet-events/live", test_live);
    add_test("/dotnet-events/both-forms-of-a-load", test_both_forms_of_a_load);
    add_test("/dotnet-events/plans", test_plans);
    return g_test_run();
}
