#include "common/parse/cells.h"
#include "common/parse/date.h"
#include "common/parse/json.h"
#include "common/parse/lines.h"
#include "common/parse/number.h"
#include "harness.h"

#include <errno.h>
#include <pavcore/helpers.h>

static void test_lines(void)
{
    static const char text[] = "\xef\xbb\xbfone\r\n\ntwo";
    g_autoptr(LineReader) reader = line_reader_new_for_text(text, strlen(text));
    struct line line;
    for (const char *const *expected = ARGS("one", "", "two"); *expected; expected++) {
        g_assert_cmpint(line_reader_next(reader, -1, &line), ==, LINE_READ);
        g_assert_cmpstr(line.text, ==, *expected);
        g_assert_cmpint(line.unfinished, ==, expected[1] == NULL);
    }
    g_assert_cmpuint(line.number, ==, 3);
    g_assert_cmpuint(line.offset, ==, 9);
    g_assert_cmpint(line_reader_next(reader, -1, &line), ==, LINE_END);
}

static void test_long_line(void)
{
    const char *text = format("%s\nnext\n", keep(g_strnfill(2 * LINE_LIMIT + 7, 'x')));
    g_autoptr(LineReader) reader = line_reader_new_for_text(text, strlen(text));
    struct line line;
    g_assert_cmpint(line_reader_next(reader, -1, &line), ==, LINE_TOO_LONG);
    g_assert_cmpint(line_reader_next(reader, -1, &line), ==, LINE_READ);
    g_assert_cmpstr(line.text, ==, "next");
    g_assert_cmpuint(line.number, ==, 2);
}

/* Gives a byte at a time, and times out at each `|`. */
static int64_t trickle(void *context, void *buffer, uint64_t capacity, int32_t timeout_ms)
{
    const char **at = context;
    *(char *)buffer = *(*at)++;
    return *(char *)buffer == '|' ? -EAGAIN : 1;
}

static void test_pending_line(void)
{
    const char *text = "ha|lf\n";
    g_autoptr(LineReader) reader = line_reader_new_from(trickle, &text);
    struct line line;
    g_assert_cmpint(line_reader_next(reader, 0, &line), ==, LINE_PENDING);
    g_assert_cmpint(line_reader_next(reader, 0, &line), ==, LINE_READ);
    g_assert_cmpstr(line.text, ==, "half");
}

static struct pav_value number(const char *text)
{
    struct pav_value value;
    return number_parse(text, strlen(text), &value) ? value : pav_none();
}

static void test_numbers(void)
{
    g_assert_cmpint(number("-9223372036854775808").as.i, ==, INT64_MIN);
    g_assert_cmpuint(number("18446744073709551615").as.u, ==, UINT64_MAX);
    g_assert_cmpuint(number("18446744073709551616").kind, ==, PAV_FLOAT);
    g_assert_cmpuint(number("0xfF").as.u, ==, 255);
    for (const char *const *text = ARGS("", "-", ".", "1e", "1,5", "0x", "1 "); *text; text++)
        g_assert_cmpuint(number(*text).kind, ==, PAV_NONE);

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 20000; i++) {
        g_autofree char *text = g_strdup_printf("%.*fe%d", g_rand_int_range(random, 0, 25),
                                                g_rand_double_range(random, -1e6, 1e6),
                                                g_rand_int_range(random, -30, 30));
        g_assert_cmpfloat(number(text).as.f, ==, g_ascii_strtod(text, NULL));
    }

    int64_t time = 0;
    g_assert_true(number_parse_time("1700000000.123456789", 20, PAV_SECOND, &time));
    g_assert_cmpint(time, ==, 1700000000123456789);
    g_assert_false(number_parse_time("1e99", 4, 1, &time));
}

static const struct json_item *parse(struct json_tree *tree, const char *text)
{
    return json_tree_parse(tree, (char *)keep(g_strdup(text)), strlen(text));
}

static void test_json(void)
{
    g_autoptr(JsonTree) tree = json_tree_new();
    const struct json_item *root = parse(
        tree, "{\"a\\n\": [1, {\"b\": null}, 2.5], \"c\": \"\\u00e9\\ud83d\\ude00\\ud800\\\"\"}");
    const struct json_item *array = json_item_member(root, "a\n");
    g_assert_cmpuint(array->count, ==, 3);
    g_assert_cmpfloat(json_item_first(array)->next->next->value.as.f, ==, 2.5);
    g_assert_cmpstr(json_item_value(root, "c")->as.text, ==, "é😀\xef\xbf\xbd\"");
    g_assert_cmpuint(json_item_value(root, "d")->kind, ==, PAV_NONE);

    for (const char *const *text = ARGS("", "{", "{\"a\"}", "{\"a\":1 \"b\":2}", "{a:1}", "[tru]",
                                        "{}{}", "[1:2]", "[1}", "{{}:1}", "[\"\\x\"]");
         *text; text++)
        g_assert_null(parse(tree, *text));
    g_assert_null(parse(tree, keep(g_strnfill(1000000, '['))));
    assert_contains(json_tree_problem(tree, NULL), "256 deep");
}

static void test_json_noise(void)
{
    static const char alphabet[] = "{}[]\"\":,,1a\\u ";
    g_autoptr(JsonTree) tree = json_tree_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int i = 0; i < 200000; i++) {
        size_t length = g_rand_int_range(random, 1, 14);
        g_autofree char *text = g_malloc(length);
        for (size_t at = 0; at < length; at++)
            text[at] = alphabet[g_rand_int_range(random, 0, sizeof alphabet - 1)];
        const struct json_item *root = json_tree_parse(tree, text, length);
        g_assert_true(root ? root->count < length : json_tree_problem(tree, NULL) != NULL);
    }
}

static void test_cells(void)
{
    g_autoptr(CellSplitter) splitter = cell_splitter_new(',');
    g_assert_false(cell_splitter_add_line(splitter, " a ,,\"b,\"\"", 10));
    g_assert_true(cell_splitter_add_line(splitter, "c\"", 2));
    size_t count = 0;
    const struct cell *cells = cell_splitter_cells(splitter, &count);
    g_assert_cmpuint(count, ==, 3);
    g_assert_cmpstr(cells[0].text, ==, "a");
    g_assert_cmpstr(cells[1].text, ==, "");
    g_assert_cmpstr(cells[2].text, ==, "b,\"\nc");
}

static void test_dates(void)
{
    int64_t time = 0;
    for (const char *const *text =
             ARGS("2024-03-14T13:05:00Z", "2024-03-14 14:05:00+01:00", "20240314T130500Z",
                  "2024/03/14 13:05 UTC", "14.3.2024 13:05Z", "3/14/24 1:05 PM GMT",
                  "Thu, 14 Mar 2024 08:05:00 -0500", "March 14th, 2024 at 1:05pm UTC",
                  "14/Mar/2024:13:05:00 +0000", "Thu Mar 14 13:05:00 UTC 2024");
         *text; text++) {
        g_assert_cmpint(date_parse(&(struct date_reader){0}, *text, strlen(*text), &time), ==,
                        DATE_READ);
        g_assert_cmpint(time, ==, 1710421500 * PAV_SECOND);
    }
    struct date_reader reader = {0};
    g_assert_cmpint(date_parse(&reader, "01/02/2024", 10, &time), ==, DATE_AMBIGUOUS);
    g_assert_cmpint(date_parse(&reader, "13/02/2024", 10, &time), ==, DATE_READ);
    g_assert_cmpint(date_parse(&reader, "01/02/2024", 10, &time), ==, DATE_READ);
    g_assert_cmpint(date_parse(&reader, "2023-02-29", 10, &time), ==, DATE_INVALID);
    g_assert_cmpint(date_parse(&reader, "0:00:01,25", 10, &time), ==, DATE_TIME_OF_DAY);
    g_assert_cmpint(time, ==, 1250 * PAV_MILLISECOND);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/parse/lines", test_lines);
    add_test("/parse/long-line", test_long_line);
    add_test("/parse/pending-line", test_pending_line);
    add_test("/parse/numbers", test_numbers);
    add_test("/parse/json", test_json);
    add_test("/parse/json-noise", test_json_noise);
    add_test("/parse/cells", test_cells);
    add_test("/parse/dates", test_dates);
    return g_test_run();
}
