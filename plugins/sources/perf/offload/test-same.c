/* Generated rules find the same with BPF as without. */
#include "../generated/choices.h"

enum { RULES_IN_A_RUN = 10 };

struct subject {
    const char *event;
    const char *const *numbers, *const *texts;
};

static const struct subject *choose_subject(void)
{
    static const char *const comm[] = {"comm", NULL};
    static const char *const seek[] = {"offset", "whence", "fd", NULL};
    static const char *const weigh[] = {"offset", "whence", "arg0", NULL};
    static const char *const weighed[] = {"offset", "whence", "ret", NULL};
    static const char *const named[] = {"name", "str(arg2)", "str(arg2, 2)", "comm", NULL};
    static const char *const ret[] = {"ret", NULL};
    static const char *const access[] = {"dfd", "mode", NULL};
    static const char *const oom[] = {"oom_score_adj", NULL};
    static const char *const renamed[] = {"newcomm", "oldcomm", NULL};
    static const char *const called[] = {"syscall", "comm", NULL};
    static const struct subject subjects[] = {
        {"syscalls:sys_enter_lseek", seek, comm},
        {"syscalls:sys_enter_lseek", seek, called},
        {"syscalls:sys_exit_lseek", ret, comm},
        {"syscalls:sys_enter_faccessat", access, comm},
        {"latency(syscalls:lseek)", weighed, comm},
        {"latency(syscalls:[lf][sa][ec][ec][ke]*)", ret, called},
        {"func:weigh", weigh, named},
        {"latency(func:weigh)", weighed, named},
        {"task:task_rename", oom, renamed},
    };
    return &subjects[below(G_N_ELEMENTS(subjects))];
}

static const char *make_number(void)
{
    return pick("0", "1", "3", "7", "-1", "-9", "2.5", "-0.5", "255", "900", "1000", "2147483647",
                "-2147483648", "4294967294", "4294967296", "1099511627776", "9007199254740992",
                "9223372036854775807", "1e30");
}

static const char *make_value(const struct subject *subject)
{
    const char *field = pick_from(subject->numbers);
    if (below(3))
        return field;
    return format("$%s %s %s", field, pick("+", "-", "*", "/"),
                  below(2) ? pick("2", "7", "-3", "0.5")
                           : format("$%s", pick_from(subject->numbers)));
}

static const char *make_test(const struct subject *subject)
{
    const char *order = pick("==", "!=", "<", "<=", ">", ">=");
    switch (below(6)) {
    case 0:
        return format("%s %s \"%s\"", pick_from(subject->texts), pick("==", "!="),
                      pick("a", "ab", "", "main", "worker-1", "renamed", "lseek", "log/a"));
    case 1:
        return format("%s ~ \"%s\"", pick_from(subject->texts),
                      pick("a*", "work*", "*", "*1", "log/?", "main", "f*", "[ab]"));
    case 2:
        return format("%s %s $%s / 3", make_value(subject), order, pick_from(subject->numbers));
    default:
        return format("%s %s %s", make_value(subject), order, make_number());
    }
}

static const char *make_condition(const struct subject *subject, int depth)
{
    if (depth == 0 || below(2))
        return make_test(subject);
    if (below(4) == 0)
        return format("not (%s)", make_condition(subject, depth - 1));
    const char *left = make_condition(subject, depth - 1);
    return format("(%s %s %s)", left, pick("and", "or"), make_condition(subject, depth - 1));
}

static const char *make_keys(const struct subject *subject)
{
    const char *number = subject->numbers[subject->numbers[1] != NULL];
    const char *text = pick_from(subject->texts);
    return pick("", format(" by %s", text), format(" by %s", number),
                format(" by %s, %s", text, number));
}

/* Most runs keep to one event, so that its rules have to share its program. */
static const char *make_rule(const struct subject *subject)
{
    const char *where = below(4) ? format(" where %s", make_condition(subject, 2)) : "";
    const char *value = format("%s.%s", subject->event, pick_from(subject->numbers));
    if (below(5) == 0)
        return format("%s %s%s show %s : %s", value, pick("== 7", "> 8000000", "< -10", "== 255"),
                      where, pick_from(subject->texts), pick("alert", "stack"));
    const char *function = pick("count", "sum", "mean", "min", "max", "p50", "p99", "hist");
    const char *keys = make_keys(subject);
    if (g_str_equal(function, "count") && below(2))
        return format("count(%s, all)%s%s", subject->event, where, keys);
    return format("%s(%s, all)%s%s%s", function, value, where, keys, below(6) ? "" : " : stack");
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* The kernel's frames depend on who else listens to a tracepoint. One in no module is the caller of
 * exec, at a random address. */
static bool varies(JsonObject *frame)
{
    return json_object_has_member(frame, "kernel") || !json_object_has_member(frame, "module");
}

/* Without all that differs from one run to the next. */
static const char *describe(JsonObject *finding)
{
    static const char *const varying[] = {"time",     "unix_time", "pid", "common_pid",
                                          "tid",      "cpu",       "sp",  "arg2",
                                          "filename", "duration",  NULL};
    for (const char *const *key = varying; *key; key++) {
        json_object_remove_member(finding, *key);
        json_object_remove_member(json_object_get_object_member(finding, "fields"), *key);
    }
    JsonNode *stack = json_object_get_member(finding, "stack");
    JsonArray *frames = stack ? json_node_get_array(stack) : NULL;
    while (frames && json_array_get_length(frames) > 0 &&
           varies(json_array_get_object_element(frames, 0)))
        json_array_remove_element(frames, 0);
    g_autoptr(JsonNode) node = json_node_init_object(json_node_alloc(), finding);
    return keep(json_to_string(node, false));
}

static GPtrArray *run_rules(const char *const *rules, const char *setting)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t i = 0; i < RULES_IN_A_RUN; i++)
        g_strv_builder_add_many(builder, "-r", rules[i], NULL);
    g_strv_builder_add_many(builder, "--set", setting, "--set", "perf.stack-size=1KiB", "--",
                            workload("mixer"), "mix", NULL);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    const struct outcome *outcome = wait_for_exit(start_pavcore_with((const char **)arguments));
    assert_status(outcome, 0);
    assert_lacks(outcome->err, "came faster");
    g_assert_cmpint(int_at(outcome->stats, "lost"), ==, 0);
    GPtrArray *lines = g_ptr_array_new();
    for (guint i = 0; i < count_findings(outcome); i++)
        g_ptr_array_add(lines, (char *)describe(finding_at(outcome, i)));
    g_ptr_array_sort(lines, compare_lines);
    return lines;
}

static void test_generated_rules(void)
{
    if (!need_root())
        return;
    guint n_findings = 0;
    for (int trial = 0; trial < trials(10); trial++) {
        const char *rules[RULES_IN_A_RUN];
        const struct subject *usual = choose_subject();
        for (size_t i = 0; i < RULES_IN_A_RUN; i++)
            rules[i] = make_rule(i < 3 ? usual : choose_subject());
        g_autoptr(GPtrArray) on = run_rules(rules, "perf.bpf=on");
        g_autoptr(GPtrArray) off = run_rules(rules, "perf.bpf=off");
        for (guint i = 0; i < MIN(on->len, off->len); i++)
            g_assert_cmpstr(on->pdata[i], ==, off->pdata[i]);
        g_assert_cmpuint(on->len, ==, off->len);
        n_findings += on->len;
    }
    g_assert_cmpuint(n_findings, >, 100);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/bpf-same/generated-rules", test_generated_rules);
    return g_test_run();
}
