/* The line is C, after the preprocessor. Whatever is not understood is passed over. */
#include "print-format.h"

#include "common/kernel/constants.h"

#define RECORD "REC->"

enum { MAX_DEPTH = 64, MAX_NAME_LENGTH = 64, MAX_CONSTANTS = 1024 };

/* ---- Tokens ---------------------------------------------------------------------------------- */

static const char *skip_space(const char *at)
{
    return at + strspn(at, " \t");
}

static bool take(const char **at, const char *token)
{
    const char *start = skip_space(*at);
    if (strncmp(start, token, strlen(token)) != 0)
        return false;
    *at = start + strlen(token);
    return true;
}

static size_t word_length(const char *at)
{
    return strspn(at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
}

static const char *skip_string(const char *at)
{
    for (at++; *at && *at != '"'; at++)
        at += *at == '\\' && at[1];
    return at + (*at != '\0');
}

/* Returns the comma or the closing bracket that ends it, or the end of the line. */
static const char *skip_argument(const char *at)
{
    for (int depth = 0; *at && (depth > 0 || !strchr(",)}", *at));) {
        depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
        at = *at == '"' ? skip_string(at) : at + 1;
    }
    return at;
}

/* "(unsigned long)". A lone word may as well be a constant whose value the kernel left out, and the
 * operand that has to follow tells them apart. */
static bool take_cast(const char **at)
{
    const char *next = *at;
    if (!take(&next, "("))
        return false;
    next = skip_space(next);
    if (g_ascii_isdigit(*next) || !word_length(next))
        return false;
    while (word_length(next) || *next == ' ' || *next == '*')
        next++;
    if (!take(&next, ")") || (*skip_space(next) != '(' && !word_length(skip_space(next))))
        return false;
    *at = next;
    return true;
}

/* ---- Constant expressions -------------------------------------------------------------------- */

static bool take_expression(const char **at, unsigned level, unsigned depth, uint64_t *value);

static bool take_operand(const char **at, unsigned depth, uint64_t *value)
{
    while (take_cast(at))
        continue;
    if (depth == MAX_DEPTH)
        return false;
    if (take(at, "("))
        return take_expression(at, 0, depth + 1, value) && take(at, ")");
    const char *start = skip_space(*at);
    if (*start == '-' || *start == '~') {
        *at = start + 1;
        if (!take_operand(at, depth + 1, value))
            return false;
        *value = ~*value + (*start == '-');
        return true;
    }
    char *end;
    *value = g_ascii_strtoull(start, &end, 0);
    *at = end + strspn(end, "uUlL");
    return g_ascii_isdigit(*start);
}

static uint64_t apply(char symbol, uint64_t left, uint64_t right)
{
    switch (symbol) {
    case '|':
        return left | right;
    case '&':
        return left & right;
    case '<':
        return left << right % 64;
    case '>':
        return left >> right % 64;
    case '+':
        return left + right;
    default:
        return left - right;
    }
}

static bool take_expression(const char **at, unsigned level, unsigned depth, uint64_t *value)
{
    /* From the loosest to the tightest. */
    static const char *const levels[][2] = {{"|", "|"}, {"&", "&"}, {"<<", ">>"}, {"+", "-"}};
    if (level == G_N_ELEMENTS(levels))
        return take_operand(at, depth, value);
    if (!take_expression(at, level + 1, depth, value))
        return false;
    while (take(at, levels[level][0]) || take(at, levels[level][1])) {
        char symbol = (*at)[-1];
        uint64_t right;
        if (!take_expression(at, level + 1, depth, &right))
            return false;
        *value = apply(symbol, *value, right);
    }
    return true;
}

/* ---- Names ----------------------------------------------------------------------------------- */

/* Whether an argument is the field itself, perhaps in brackets and cast. */
static bool take_field(const char **at, const char *name)
{
    while (take_cast(at) || take(at, "("))
        continue;
    if (!take(at, RECORD) || word_length(*at) != strlen(name) || !take(at, name))
        return false;
    while (take(at, ")"))
        continue;
    return true;
}

/* Only what a rule could not take for a number or an operator. The result lives for ever. */
static const char *take_name(const char **at)
{
    const char *start = skip_space(*at);
    if (*start != '"' || !(g_ascii_isalpha(start[1]) || start[1] == '_'))
        return NULL;
    size_t length = strspn(++start, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-./ ");
    if (start[length] != '"' || length > MAX_NAME_LENGTH)
        return NULL;
    g_autofree char *name = g_strndup(start, length);
    return g_intern_string(name);
}

/* `{ VALUE, "NAME" }` */
static bool read_constant(const char *at, const struct tracepoint_field *field,
                          struct pav_constant *constant)
{
    uint64_t value;
    if (!take(&at, "{") || !take_expression(&at, 0, 0, &value) || !take(&at, ","))
        return false;
    uint32_t unused_bits = 64 - 8 * field->width;
    value <<= unused_bits;
    *constant = (struct pav_constant){take_name(&at), field->declared.kind == PAV_INT
                                                          ? (int64_t)value >> unused_bits
                                                          : (int64_t)(value >> unused_bits)};
    return constant->name != NULL;
}

/* Many events share a list, and none may ever be freed. */
static const struct pav_notation *intern(uint32_t kind, GArray *constants)
{
    static GMutex lock;
    static GHashTable *known;
    g_mutex_lock(&lock);
    if (!known)
        known = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    struct pav_constant last[] = {{0}, {.value = kind}};
    g_array_append_vals(constants, last, G_N_ELEMENTS(last));
    g_autoptr(GBytes) key = g_bytes_new(constants->data, constants->len * sizeof *last);
    if (!g_hash_table_contains(known, key)) {
        struct pav_notation notation = {sizeof notation, kind, g_bytes_get_data(key, NULL)};
        g_hash_table_insert(known, g_bytes_ref(key), g_memdup2(&notation, sizeof notation));
    }
    const struct pav_notation *interned = g_hash_table_lookup(known, key);
    g_mutex_unlock(&lock);
    return interned;
}

/* `at` is the comma before the first constant. `__print_flags(...) : "R"` names the lack of all. */
static const struct pav_notation *read_constants(const char *at, uint32_t kind,
                                                 const struct tracepoint_field *field)
{
    g_autoptr(GArray) constants = g_array_new(FALSE, FALSE, sizeof(struct pav_constant));
    uint64_t all_bits = 0;
    for (; *at == ',' && constants->len < MAX_CONSTANTS; at = skip_argument(at + 1)) {
        struct pav_constant constant;
        if (read_constant(at + 1, field, &constant) &&
            (constant.value || kind == PAV_NOTATION_ENUM)) {
            g_array_append_val(constants, constant);
            all_bits |= (uint64_t)constant.value;
        }
    }
    if (constants->len == 0)
        return NULL;
    if (kind == PAV_NOTATION_FLAGS && take(&at, ")") && take(&at, ":")) {
        struct pav_constant none = {take_name(&at), 0, all_bits};
        if (none.name)
            g_array_prepend_val(constants, none);
    }
    return intern(kind, constants);
}

static const struct pav_notation *find_names(const char *format,
                                             const struct tracepoint_field *field)
{
    static const char prefix[] = "__print_";
    for (const char *at = format; (at = strstr(at, prefix));) {
        at += strlen(prefix);
        bool is_flags = take(&at, "flags");
        if (!is_flags && !take(&at, "symbolic"))
            continue;
        take(&at, "_u64");
        if (!take(&at, "("))
            continue;
        /* Flags keep their meaning under a mask. */
        const char *end = skip_argument(at), *next = at;
        if (take_field(&next, field->declared.name) &&
            (skip_space(next) == end || (is_flags && take(&next, "&"))))
            return read_constants(end, is_flags ? PAV_NOTATION_FLAGS : PAV_NOTATION_ENUM, field);
        at = end;
    }
    return NULL;
}

/* ---- Addresses ------------------------------------------------------------------------------- */

static bool names_field(const char *argument, const char *name)
{
    if (take(&argument, "__get_sockaddr(") || take(&argument, "__get_dynamic_array("))
        return take(&argument, name) && take(&argument, ")");
    take(&argument, "&");
    return take_field(&argument, name) && strchr(",", *skip_space(argument));
}

/* `letters` follow %pI. An `h` or `l` among them would mean another byte order. */
static const struct pav_notation *address_notation(const char *letters,
                                                   const struct tracepoint_field *field)
{
    bool is_bytes = field->declared.kind == PAV_BYTES;
    bool is_native_number = field->shape == TRACEPOINT_NUMBER && !field->swapped;
    if (*letters == 'S' && is_bytes)
        return &notation_socket_address;
    if (*letters == '4' && letters[1] != 'h' && letters[1] != 'l')
        return field->size == 4 && (is_bytes || is_native_number) ? &notation_ip : NULL;
    return *letters == '6' && is_bytes && field->size == 16 ? &notation_ip : NULL;
}

static const char *next_argument(const char *at)
{
    at = skip_argument(at);
    return at + (*at == ',');
}

static const struct pav_notation *find_address(const char *format,
                                               const struct tracepoint_field *field)
{
    const char *end = skip_argument(format), *argument = next_argument(format);
    for (const char *at = format; at < end && (at = memchr(at, '%', end - at));) {
        for (at++; *at && strchr("#0123456789-+ .*hlLzjt", *at); at++)
            if (*at == '*')
                argument = next_argument(argument);
        if (*at == '%') {
            at++;
            continue;
        }
        if (g_ascii_strncasecmp(at, "pI", 2) == 0 && names_field(argument, field->declared.name))
            return address_notation(at + 2, field);
        argument = next_argument(argument);
    }
    return NULL;
}

const struct pav_notation *print_format_notation(const char *format,
                                                 const struct tracepoint_field *field)
{
    const struct pav_notation *names =
        field->shape == TRACEPOINT_NUMBER ? find_names(format, field) : NULL;
    return names ? names : find_address(format, field);
}
