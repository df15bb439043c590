#include "parser.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define NO_COLUMN (-1)

/* Each kind of name has its own numbers. */
enum name_kind { NAME_OBJECT, NAME_FILE, NAME_FUNCTION, N_NAME_KINDS };

struct parser {
    record_visitor visit;
    void *context;
    bool stopped;
    GStringChunk *texts;
    GHashTable *names[N_NAME_KINDS];

    bool has_addresses;
    bool has_lines;
    int instructions_column;
    int syscalls_column;

    struct record record; /* Its kind is a jump or a call while that waits for its second line. */
    const char *function_file;
    struct position callee; /* The names that were given for the next call. */
    struct cost total;
    bool in_dump;
    unsigned n_dumps;
};

/* Each step returns NULL, or a static text that says what is wrong with the line. */

static void deliver(struct parser *parser, const struct record *record)
{
    parser->stopped |= !parser->visit(parser->context, record);
}

/* ---- Numbers --------------------------------------------------------------------------------- */

static bool take_number(char **text, uint64_t *number)
{
    *text += strspn(*text, BLANKS);
    if (!g_ascii_isdigit(**text))
        return false;
    errno = 0;
    *number = strtoull(*text, text, g_str_has_prefix(*text, "0x") ? 16 : 10);
    return errno == 0;
}

/* A number, or a difference from the one that is there. */
static bool take_coordinate(char **text, uint64_t *coordinate)
{
    *text += strspn(*text, BLANKS);
    char sign = **text;
    if (sign != '+' && sign != '-' && sign != '*')
        return take_number(text, coordinate);
    ++*text;
    uint64_t distance = 0;
    if (sign != '*' && !take_number(text, &distance))
        return false;
    *coordinate += sign == '-' ? -distance : distance;
    return true;
}

static bool take_position(const struct parser *parser, char **text, struct position *position)
{
    return (!parser->has_addresses || take_coordinate(text, &position->address)) &&
           (!parser->has_lines || take_coordinate(text, &position->line));
}

/* Zeros at the end are left out. */
static bool take_cost(const struct parser *parser, char *text, struct cost *cost)
{
    *cost = (struct cost){0};
    uint64_t number;
    for (int column = 0; text[strspn(text, BLANKS)]; column++) {
        if (!take_number(&text, &number))
            return false;
        if (column == parser->instructions_column)
            cost->instructions = number;
        else if (column == parser->syscalls_column)
            cost->syscalls = number;
    }
    return true;
}

/* ---- Costs, jumps and calls ------------------------------------------------------------------ */

static const char *read_cost(struct parser *parser, char *text)
{
    if (parser->instructions_column == NO_COLUMN)
        return "a count comes before the line `events:`";
    struct record record = parser->record;
    if (!take_position(parser, &text, &record.at) || !take_cost(parser, text, &record.cost))
        return "this is not a position and its counts";
    parser->in_dump = true;
    parser->record.kind = RECORD_INSTRUCTION;
    /* callgrind does not move its own position for the line that ends a jump or a call. */
    if (record.kind == RECORD_INSTRUCTION) {
        parser->record.at = record.at;
        parser->total.instructions += record.cost.instructions;
        parser->total.syscalls += record.cost.syscalls;
    }
    deliver(parser, &record);
    return NULL;
}

static const char *read_transfer(struct parser *parser, enum record_kind kind, bool is_conditional,
                                 char *text)
{
    struct record *record = &parser->record;
    if (record->kind != RECORD_INSTRUCTION)
        return "the jump or call before this one lacks its second line";
    uint64_t executed;
    record->target = record->at;
    if (!take_number(&text, &record->count) ||
        (is_conditional && (*text++ != '/' || !take_number(&text, &executed))) ||
        !take_position(parser, &text, &record->target))
        return "this is not a count and a target";

    record->kind = kind;
    record->has_jumps |= kind == RECORD_JUMP;
    if (kind == RECORD_CALL) {
        if (!parser->callee.function)
            return "this call has no line `cfn=` before it";
        record->target.function = parser->callee.function;
        record->target.nested = parser->callee.nested;
        record->target.object = parser->callee.object ? parser->callee.object : record->at.object;
        record->target.file = parser->callee.file ? parser->callee.file : record->at.file;
        parser->callee.object = parser->callee.file = NULL;
    }
    return NULL;
}

/* ---- Names ----------------------------------------------------------------------------------- */

/* "(7) name" defines a number, and "(7)" refers to it. NULL if it was never defined. */
static const char *take_name(struct parser *parser, enum name_kind kind, char *text)
{
    char *rest = text + 1;
    uint64_t number;
    if (*text != '(' || !take_number(&rest, &number) || *rest++ != ')')
        return g_string_chunk_insert_const(parser->texts, text);
    rest += strspn(rest, BLANKS);
    if (*rest)
        g_hash_table_insert(parser->names[kind], GSIZE_TO_POINTER(number),
                            g_string_chunk_insert_const(parser->texts, rest));
    return g_hash_table_lookup(parser->names[kind], GSIZE_TO_POINTER(number));
}

/* A nested activation of f is called f'2. */
static void set_function(struct parser *parser, struct position *position, const char *name)
{
    const char *quote = strrchr(name, '\'');
    position->nested = quote && quote[1] && !quote[1 + strspn(quote + 1, G_CSET_DIGITS)];
    g_autofree char *plain = position->nested ? g_strndup(name, quote - name) : NULL;
    position->function = plain ? g_string_chunk_insert_const(parser->texts, plain) : name;
}

static const char *read_name(struct parser *parser, const char *key, char *text)
{
    enum name_kind kind = g_str_has_suffix(key, "ob")   ? NAME_OBJECT
                          : g_str_has_suffix(key, "fn") ? NAME_FUNCTION
                                                        : NAME_FILE;
    const char *name = take_name(parser, kind, text);
    if (!name)
        return "no earlier line gives this number a name";
    if (key[0] == 'j')
        return NULL;

    struct position *position = key[0] == 'c' ? &parser->callee : &parser->record.at;
    if (kind == NAME_FUNCTION)
        set_function(parser, position, name);
    else if (g_str_equal(name, "???"))
        name = "";
    if (kind == NAME_OBJECT)
        position->object = name;
    if (kind == NAME_FILE)
        position->file = name;
    /* `fi=` and `fe=` switch to the file of inlined code, until the function ends. */
    if (g_str_equal(key, "fl"))
        parser->function_file = name;
    if (g_str_equal(key, "fn"))
        position->file = parser->function_file;
    return NULL;
}

static const char *read_specification(struct parser *parser, const char *key, char *text)
{
    static const char *const name_keys[] = {"fn",  "cfn", "fl",  "fi",  "fe",  "cfi",
                                            "cfl", "ob",  "cob", "jfi", "jfn", NULL};
    if (g_str_equal(key, "calls"))
        return read_transfer(parser, RECORD_CALL, false, text);
    if (g_str_equal(key, "jump") || g_str_equal(key, "jcnd"))
        return read_transfer(parser, RECORD_JUMP, g_str_equal(key, "jcnd"), text);
    if (g_strv_contains(name_keys, key))
        return read_name(parser, key, text);
    return "callgrind's format has no such key";
}

/* ---- Headers --------------------------------------------------------------------------------- */

static int find_word(const char *list, const char *word)
{
    int column = 0;
    for (size_t length; *(list += strspn(list, BLANKS)); list += length, column++) {
        length = strcspn(list, BLANKS);
        if (length == strlen(word) && memcmp(list, word, length) == 0)
            return column;
    }
    return NO_COLUMN;
}

static void read_command(struct parser *parser, const char *command)
{
    size_t length = strcspn(command, BLANKS);
    parser->record.program = g_string_chunk_insert_len(parser->texts, command, (gssize)length);
    parser->record.arguments =
        g_string_chunk_insert(parser->texts, command + length + strspn(command + length, BLANKS));
}

static const char *end_dump(struct parser *parser, char *totals)
{
    struct cost stated;
    if (!take_cost(parser, totals, &stated) || stated.instructions != parser->total.instructions)
        return "this total is not the sum of the counts before it";
    struct record dump = parser->record;
    dump.kind = RECORD_DUMP;
    dump.cost = parser->total;
    deliver(parser, &dump);
    parser->total = (struct cost){0};
    parser->in_dump = parser->record.has_jumps = false;
    parser->n_dumps++;
    return NULL;
}

static const char *read_header(struct parser *parser, const char *key, char *text)
{
    g_strstrip(text);
    if (g_str_equal(key, "totals"))
        return end_dump(parser, text);
    if (g_str_equal(key, "version") && strtoul(text, NULL, 10) > 1)
        return "only version 1 of the format is known";
    if (g_str_equal(key, "pid") && !take_number(&text, &parser->record.pid))
        return "this is not a pid";
    if (g_str_equal(key, "cmd"))
        read_command(parser, text);
    if (g_str_equal(key, "positions")) {
        parser->has_addresses = find_word(text, "instr") != NO_COLUMN;
        parser->has_lines = find_word(text, "line") != NO_COLUMN;
        if (find_word(text, "bb") != NO_COLUMN)
            return "positions by basic block are not read, so leave out --dump-bb";
    }
    if (g_str_equal(key, "events")) {
        parser->instructions_column = find_word(text, "Ir");
        parser->syscalls_column = find_word(text, "sysCount");
        if (parser->instructions_column == NO_COLUMN)
            return "the events do not include Ir, the count of instructions";
    }
    return NULL;
}

/* ---- Lines ----------------------------------------------------------------------------------- */

static const char *read_line(struct parser *parser, char *text)
{
    if (*text == '#' || !text[strspn(text, BLANKS)])
        return NULL;
    if (g_ascii_isdigit(*text) || strchr("+-*", *text))
        return read_cost(parser, text);
    char *separator = text + strcspn(text, "=:");
    if (!*separator)
        return "this is no line of callgrind's format";
    bool is_header = *separator == ':';
    *separator = '\0';
    return (is_header ? read_header : read_specification)(parser, text, separator + 1);
}

static const char *read_lines(struct parser *parser, struct line_reader *lines, struct line *line)
{
    const char *problem = NULL;
    while (!problem && !parser->stopped) {
        switch (line_reader_next(lines, -1, line)) {
        case LINE_READ:
            if (line->unfinished && !g_str_has_prefix(line->text, "totals:"))
                return "the file ends in the middle of this line";
            problem = read_line(parser, line->text);
            break;
        case LINE_TOO_LONG:
            return "this line is longer than 16 MiB";
        case LINE_PENDING:
            break;
        case LINE_END:
            return parser->in_dump || !parser->n_dumps ? "the file ends before its totals" : NULL;
        case LINE_STOPPED:
            return NULL;
        case LINE_FAILED:
            return g_strerror(errno);
        }
    }
    return problem;
}

char *parse_callgrind(struct line_reader *lines, record_visitor visit, void *context)
{
    struct parser parser = {
        .visit = visit,
        .context = context,
        .texts = g_string_chunk_new(1 << 16),
        .has_lines = true,
        .instructions_column = NO_COLUMN,
        .syscalls_column = NO_COLUMN,
        .record = {.program = "", .arguments = "", .at = {"", "", ""}},
        .function_file = "",
    };
    for (enum name_kind kind = 0; kind < N_NAME_KINDS; kind++)
        parser.names[kind] = g_hash_table_new(NULL, NULL);

    struct line line = {.number = 1};
    const char *problem = read_lines(&parser, lines, &line);

    for (enum name_kind kind = 0; kind < N_NAME_KINDS; kind++)
        g_hash_table_unref(parser.names[kind]);
    g_string_chunk_free(parser.texts);
    return problem ? g_strdup_printf("%" PRIu64 ": %s", line.number, problem) : NULL;
}
