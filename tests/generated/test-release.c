/* Generated rules and data mean what they meant to the last release, also with its plugins. */
#include "choices.h"

/* Names and values that the grammar has since found a use for. */
#define NUMBERS "v", "not", "for", "show", "or", "1h", "(x)", "$c", "-", "wait", "\"a - b\""
#define KEYS "k", "k", "event", "a,b", "show", "\"k\"", "where"
#define WORDS                                                                                      \
    "a", "or", "not", "(none)", "-", "*", "+", "'x y'", "show", "($v)", "(1 + 2)", "O_CREAT"

static const char *make_table(void)
{
    GString *table = g_string_new(
        "time,v,not,for,show,or,1h,(x),$c,-,wait [ms],a - b,a,b,c,k,event,\"a,b\",where\n");
    for (int ms = 0; ms < 6000; ms += below(20) ? below(100) : below(3000)) {
        g_string_append_printf(table, "%.3f", ms / 1e3);
        for (int i = 0; i < 14; i++)
            g_string_append_printf(table, below(15) ? ",%d" : ",", below(12) - 2);
        for (int i = 0; i < 4; i++)
            g_string_append_printf(table, ",%s",
                                   pick("a", "or", "not", "(none)", "-", "x y", "7", ""));
        g_string_append_c(table, '\n');
    }
    return keep(g_string_free(table, FALSE));
}

static const char *make_comparison(void)
{
    return format("%s%s", pick("> ", ">", ">= ", "< ", "<=", "== ", "= ", "!= ", "greaterthan "),
                  pick("0", "1", "3", "7", "-1", "2.5", "0x4", "1e1", "40", "5ms", "2 ms"));
}

static const char *make_test(void)
{
    if (below(2))
        return format("%s %s", pick(NUMBERS), make_comparison());
    return format("%s %s %s", pick(KEYS), pick("==", "!=", "~"), pick(WORDS));
}

static const char *make_subject(void)
{
    const char *length = pick("", ", 1s", ",300ms", ", 2 s", ", 1s, linger=1");
    switch (below(6)) {
    case 0:
        return format("%s(%s%s)", pick("count", "RATE"), pick("row", "row.v", "r*"), length);
    case 1:
    case 2:
        return format("%s(row.%s%s)", pick("sum", "mean", "min", "max", "p50", "p99.9"),
                      pick(NUMBERS, "a - b"), length);
    case 3:
        return pick("latency(row, row, k)", "latency(row.a, row.b).v", "max(row.v).events",
                    "max(latency(row, row, key=a:b, nested=true), 1s)", "sum(count(row), 2s)");
    default:
        return format("row.%s", pick(NUMBERS));
    }
}

static const char *make_rule(void)
{
    const char *subject = make_subject();
    const char *verdict = below(4) ? make_comparison()
                                   : pick("", "isAnomaly iid-spike(history=4, confidence=70)",
                                          "isAnomaly threshold(value=3, consecutive=2)",
                                          "isAnomaly threshold(value=4, hysteresis=2)",
                                          "isAnomaly threshold(op='<', value=4, cooldown=1s)");
    const char *where = below(2) ? "" : format("where %s", make_test());
    where = *where && below(2) ? format("%s %s %s", where, pick("and", "AND", "where"), make_test())
                               : where;
    const char *by = below(2) ? "" : format("by %s", pick(KEYS));
    return below(4) ? format("%s %s %s %s", subject, verdict, where, by)
                    : format("%s %s %s %s: Print Alert", subject, verdict, by, where);
}

/* Later releases may add members. */
static void assert_includes(JsonNode *now, JsonNode *then)
{
    if (!JSON_NODE_HOLDS_OBJECT(then)) {
        g_assert_cmpstr(keep(json_to_string(now, FALSE)), ==, keep(json_to_string(then, FALSE)));
        return;
    }
    g_autoptr(GList) names = json_object_get_members(json_node_get_object(then));
    for (const GList *name = names; name; name = name->next)
        assert_includes(member_at(json_node_get_object(now), ARGS(name->data)),
                        json_object_get_member(json_node_get_object(then), name->data));
}

/* NULL if the rule is refused. */
static JsonNode *findings_of(const char *program, const char *rule)
{
    write_file("audit.json", "");
    if (run_program(program, "-i", "in.csv", "-r", rule, "--audit", "audit.json")->status != 0)
        return NULL;
    char *lines = g_strchomp(g_strdup(read_file("audit.json")));
    return parse_json(format("[%s]", keep(g_strdelimit(lines, "\n", ','))));
}

static guint compare_findings(JsonNode *now, JsonNode *then)
{
    g_assert_nonnull(now);
    JsonArray *found = json_node_get_array(now), *promised = json_node_get_array(then);
    g_assert_cmpuint(json_array_get_length(found), ==, json_array_get_length(promised));
    for (guint i = 0; i < json_array_get_length(found); i++)
        assert_includes(json_array_get_element(found, i), json_array_get_element(promised, i));
    return json_array_get_length(found);
}

static void test_rules_keep_their_meaning(void)
{
    const char *release = g_getenv("PAVCORE_RELEASE");
    if (!release) {
        g_test_skip("needs PAVCORE_RELEASE=$(scripts/build-release)");
        return;
    }
    assert_status(run_shell(format("mkdir mixed && cp %s mixed && cp -r %s/plugins mixed",
                                   build_path("pavcore"), release)),
                  0);
    int n_firing = 0;
    for (int i = 0; i < trials(80); i++) {
        if (i % 20 == 0)
            write_file("in.csv", make_table());
        const char *rule = make_rule();
        g_test_message("%s", rule);
        JsonNode *then = findings_of(format("%s/pavcore", release), rule);
        if (!then)
            continue;
        n_firing += compare_findings(findings_of(build_path("pavcore"), rule), then) > 0;
        compare_findings(findings_of("mixed/pavcore", rule), then);
    }
    g_assert_cmpint(n_firing, >, trials(20));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/generated/rules-keep-their-meaning", test_rules_keep_their_meaning);
    return g_test_run();
}
