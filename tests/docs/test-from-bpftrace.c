/* Runs each line of docs/from-bpftrace.md on a workload whose answer is known. */
#include "harness.h"

#define VALUE(number) "\"value\": " number "[,}].*"
#define FIELD(name, value) "\"" name "\": " value "[,}].*"
#define TEXT(name, text) FIELD(name, "\"" text "\"")
#define IN(function) TEXT("function", function)

enum { SOME = -1 };

static const struct question {
    const char *label;  /* As it stands in bold. */
    const char *part;   /* Of the workload. */
    const char *answer; /* A pattern for lines of the audit log, */
    int n_lines;        /* and how many match. */
} questions[] = {
    {"Lesson 1", NULL, "^syscalls:sys_enter_openat ", 1},
    {"Lesson 2", "programs", TEXT("event", "kernel:exec"), 1},
    {"Lesson 3", "calls", TEXT("str.filename.", "(absent.conf|/dev/zero)"), 2},
    {"Lesson 4", "calls", VALUE("84") TEXT("comm", "caller"), 1},
    {"Lesson 5", "calls", "\"from\": 64, \"to\": 128, \"count\": 50}", 1},
    {"Lesson 6", "calls", VALUE("50") FIELD("ret", "100"), 1},
    {"Lesson 7", "calls", TEXT("comm", "caller") FIELD("count", "50"), 1},
    {"Lesson 8", "programs", VALUE("3") "\"sched:sched_process_fork\"", 1},
    {"Lesson 9", "compute", IN("compute") IN("main"), SOME},
    {"Lesson 10", "requests", IN("handle_request") IN("main"), SOME},
    {"Lesson 11", "files", "\"write\".*\"from\": 65536, \"to\": 131072, \"count\": 8}", 1},
    {"Lesson 12", "files", VALUE("1") TEXT("file", "[^\"]*(table|cached).db"), 2},
    {"execsnoop", "programs", TEXT("argv", "true --answer 42"), 3},
    {"opensnoop", "calls", VALUE("-2") TEXT("str.filename.", "absent.conf"), 1},
    {"syscount", "calls", VALUE("33") TEXT("syscall", "getppid"), 1},
    {"funccount", "requests", VALUE("20") IN("parse_header") "|" VALUE("80") IN("parse_line"), 2},
    {"funclatency", "requests", FIELD("count", "20") FIELD("min", "([2-9]|\\d\\d+)\\d{6}"), 1},
    {"biolatency", "files", FIELD("count", "8") TEXT("operation", "write"), 1},
    {"runqlat", "requests", FIELD("count", "([2-9]|\\d\\d+)\\d"), 1},
    {"offcputime", "requests", VALUE("([3-9]|\\d\\d+)\\d{7}") IN("handle_request"), 1},
    {"stackcount", "memory", VALUE("40") IN("borrow") "|" VALUE("7") IN("leak"), 2},
    {"memleak", "memory", IN("borrow") "|" VALUE("7") IN("leak"), 1},
    {"tcpconnect", "talk", "127\\.0\\.0\\.1|7f000001", 1},
    {"tcplife", "talk", TEXT("direction", "out") FIELD("sent", "123") FIELD("received", "456"), 1},
    {"filetop", "files", VALUE("524288") TEXT("file", "[^\"]*table.db") "io:write", 1},
    {"fileslower", "slow-file", TEXT("event", "io:read") TEXT("file", "[^\"]*large.db"), 1},
    {"argdist", "memory", VALUE("40") FIELD("arg0", "64") "|" VALUE("7") FIELD("arg0", "1000"), 2},
    {"cachestat", "files", VALUE("0.2[45]\\d*"), 1},
};

static const char *page(void)
{
    return read_file(source_path("docs/from-bpftrace.md"));
}

static int count_matches(const char *pattern, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    int count = 0;
    for (char **line = lines; *line; line++)
        count += g_regex_match_simple(pattern, *line, 0, 0);
    return count;
}

/* Without `sudo pavcore`, and without the target. */
static const char *arguments_of(const char *label)
{
    g_autoptr(GRegex) regex =
        g_regex_new(format("\\*\\*%s\\b.*?\\n    sudo pavcore ([^\\n]*?)( -- ./server)?\\n", label),
                    G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_assert_true(g_regex_match(regex, page(), 0, &match));
    return keep(g_match_info_fetch(match, 1));
}

static char *path_of(const struct question *question)
{
    return g_strdelimit(g_strconcat("/from-bpftrace/", question->label, NULL), " ", '-');
}

/* Some kernels now and then skip a tracepoint that fires in another task, so there are more tries.
 */
static void test_question(void)
{
    const struct question *question = &questions[0];
    while (strcmp(g_test_get_path(), keep(path_of(question))) != 0)
        question++;
    if (!need_root())
        return;
    const char *target =
        question->part ? format("--audit audit -- %s %s", workload("quiz"), question->part) : "";
    const char *arguments = arguments_of(question->label);
    for (int tries_left = strstr(arguments, "kernel:") ? 5 : 1; tries_left-- > 0;) {
        const struct outcome *outcome =
            run_shell(format("rm -f audit *.db; pavcore %s %s", arguments, target));
        assert_status(outcome, 0);
        const char *answers = question->part ? read_file("audit") : outcome->out;
        int count = count_matches(question->answer, answers);
        if (question->n_lines == SOME ? count > 0 : count == question->n_lines)
            return;
        if (tries_left == 0)
            g_test_fail_printf("%d lines match %s in:\n%s%s", count, question->answer, answers,
                               outcome->err);
    }
}

static void test_every_line_is_tried(void)
{
    g_assert_cmpint(count_matches("^    ", page()), ==, G_N_ELEMENTS(questions));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++) {
        g_autofree char *path = path_of(&questions[i]);
        add_test(path, test_question);
    }
    add_test("/from-bpftrace/every-line-is-tried", test_every_line_is_tried);
    return g_test_run();
}
