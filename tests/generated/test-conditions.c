/* Generated conditions, against the same ones worked out here. */
#include "choices.h"

#include <math.h>

enum { ROWS = 100, RULES_AT_ONCE = 60 };

/* NAN is an absent value. */
struct term {
    const char *text;
    double values[ROWS];
    int precedence; /* 0 for `or` and `+`, 1 for `and` and `*`, 2 for what needs no parentheses. */
};

static const char *operand(const struct term *term, int precedence)
{
    return term->precedence < precedence ? format("(%s)", term->text) : term->text;
}

static struct term make_number(int depth, const char *dollar)
{
    struct term term = {.precedence = 2};
    int choice = below(depth > 0 ? 7 : 3), constant = below(40) - 5;
    if (choice < 3) {
        term.text = choice == 0 ? format("%d", constant)
                                : format("%s%s", dollar, choice == 1 ? "n" : "noise");
        for (int n = 0; n < ROWS; n++)
            term.values[n] = choice == 0 ? constant : choice == 1 ? n : n * n * 7919 % 1009;
        return term;
    }
    char op = "+-*/"[choice - 3];
    struct term left = make_number(depth - 1, dollar), right = make_number(depth - 1, dollar);
    term.precedence = op == '*' || op == '/';
    term.text = format("%s %c %s", operand(&left, term.precedence), op,
                       operand(&right, term.precedence + 1));
    for (int n = 0; n < ROWS; n++) {
        double a = left.values[n], b = right.values[n];
        term.values[n] = op == '+'   ? a + b
                         : op == '-' ? a - b
                         : op == '*' ? a * b
                         : b         ? a / b
                                     : NAN;
    }
    return term;
}

static struct term make_test(void)
{
    struct term left = make_number(2, ""), right = make_number(1, "$");
    const char *op = pick("<", "<=", ">", ">=", "==", "!=");
    struct term term = {format("%s %s %s", left.text, op, right.text), .precedence = 2};
    for (int n = 0; n < ROWS; n++) {
        double a = left.values[n], b = right.values[n];
        term.values[n] = a < b    ? *op == '<' || *op == '!'
                         : a > b  ? *op == '>' || *op == '!'
                         : a == b ? op[1] == '=' && *op != '!'
                                  : false;
    }
    return term;
}

static struct term make_condition(int depth)
{
    int choice = below(depth > 0 ? 4 : 1);
    if (choice == 0)
        return make_test();
    struct term left = make_condition(depth - 1), right = make_condition(depth - 1);
    struct term term = {.precedence = choice - 1};
    term.text = choice == 3 ? format("not %s", operand(&left, 2))
                            : format("%s %s %s", operand(&left, term.precedence),
                                     choice == 1 ? "or" : "and", operand(&right, term.precedence));
    for (int n = 0; n < ROWS; n++) {
        bool a = left.values[n], b = right.values[n];
        term.values[n] = choice == 1 ? a || b : choice == 2 ? a && b : !a;
    }
    return term;
}

static void test_conditions(void)
{
    for (int trial = 0; trial < trials(3); trial++) {
        g_autoptr(GString) pipeline = g_string_new("sources: [numbers]\nrules:\n");
        int64_t sums[RULES_AT_ONCE] = {0};
        for (int i = 0; i < RULES_AT_ONCE; i++) {
            struct term condition = make_condition(3);
            g_string_append_printf(pipeline, "  - 'sum(numbers.noise + n + 1, all) where %s'\n",
                                   condition.text);
            for (int n = 0; n < ROWS; n++)
                sums[i] += condition.values[n] ? n * n * 7919 % 1009 + n + 1 : 0;
        }
        const struct outcome *outcome = run_pipeline(pipeline->str);
        assert_status(outcome, 0);
        g_assert_cmpuint(count_findings(outcome), ==, RULES_AT_ONCE);
        for (guint i = 0; i < RULES_AT_ONCE; i++) {
            JsonObject *finding = finding_at(outcome, i);
            int64_t number =
                g_ascii_strtoll(text_at(finding, "detector") + strlen("rule-"), NULL, 10);
            g_test_message("%s", text_at(finding, "rule"));
            g_assert_cmpint(int_at(finding, "value"), ==, sums[number - 1]);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/generated/conditions", test_conditions);
    return g_test_run();
}
