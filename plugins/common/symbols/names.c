#include "common/symbols/names.h"

#include <glib.h>
#include <string.h>

#if HAVE_DEMANGLER
#include <libiberty/demangle.h>
#endif

#define OPERATOR "operator"

/* What compilers append to the name of a specialised copy of a function, or of a piece of it. A
 * dot and a number follow, which tells `parse.part.0` from Go's `main.part.Len`. */
static const struct {
    const char *text;
    bool needs_number;
} clone_suffixes[] = {
    {".part", true}, {".isra", true},   {".constprop", true}, {".lto_priv", true},
    {".llvm", true}, {".__uniq", true}, {".cold", false},     {".localalias", false},
};

static bool is_number(const char *text, size_t length)
{
    return length > 0 && strspn(text, G_CSET_DIGITS) >= length;
}

/* The clone suffix with which the symbol's first `*length` bytes end, or NULL. Takes it off. */
static const char *pop_suffix(const char *symbol, size_t *length)
{
    const char *end = symbol + *length;
    const char *dot = memrchr(symbol, '.', *length);
    bool has_number = dot && is_number(dot + 1, (size_t)(end - dot - 1));
    size_t stem = has_number ? (size_t)(dot - symbol) : *length;
    for (size_t i = 0; dot && i < G_N_ELEMENTS(clone_suffixes); i++) {
        const char *suffix = clone_suffixes[i].text;
        size_t size = strlen(suffix);
        if (stem > size && memcmp(symbol + stem - size, suffix, size) == 0 &&
            (has_number || !clone_suffixes[i].needs_number)) {
            *length = stem - size;
            return suffix;
        }
    }
    return NULL;
}

bool symbol_has_suffix(const char *symbol, const char *suffix)
{
    size_t length = strlen(symbol);
    for (const char *found; (found = pop_suffix(symbol, &length));)
        if (g_str_equal(found, suffix))
            return true;
    return false;
}

/* Go's names may hold an `@` too, but only within brackets. */
static size_t length_without_version(const char *symbol)
{
    size_t length = strcspn(symbol, "@[{");
    return symbol[length] == '@' ? length : strlen(symbol);
}

void name_strip_abi_tags(char *name)
{
    for (char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
        memmove(tag, end + 1, strlen(end + 1) + 1);
}

static char *demangle(const char *symbol, bool with_parameters)
{
#if HAVE_DEMANGLER
    return cplus_demangle(symbol, DMGL_AUTO | (with_parameters ? DMGL_PARAMS | DMGL_ANSI : 0));
#else
    return NULL;
#endif
}

char *symbol_name(const char *symbol, bool with_parameters)
{
    size_t length = length_without_version(symbol);
    while (pop_suffix(symbol, &length))
        continue;
    g_autofree char *plain = g_strndup(symbol, length);
    char *name = plain[0] == '_' ? demangle(plain, with_parameters) : NULL;
    if (!name)
        return g_steal_pointer(&plain);
    name_strip_abi_tags(name);
    return name;
}

/* The length of the operator's name that starts at `at`, if that could be taken for brackets or
 * wildcards; else 0. */
static size_t operator_length(const char *name, const char *at)
{
    /* The longer of two comes first. */
    static const char *const spellings[] = {"<=>", "<<", ">>", "->*",    "->",       "<",
                                            ">",   "*",  "[]", " new[]", " delete[]"};
    if (!g_str_has_prefix(at, OPERATOR) || (at > name && !strchr(": ", at[-1])))
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (g_str_has_prefix(at + strlen(OPERATOR), spellings[i]))
            return strlen(OPERATOR) + strlen(spellings[i]);
    return 0;
}

/* The bracket that closes the `<` or `[` at `open`, or the name's last character. */
static const char *closing_bracket(const char *open)
{
    const char *at = open;
    for (int depth = 0; at[1]; at++) {
        bool is_arrow = *at == '>' && at[-1] == '-';
        depth += (*at == '<' || *at == '[') - ((*at == '>' && !is_arrow) || *at == ']');
        if (depth == 0)
            break;
    }
    return at;
}

static void append_without_arguments(GString *plain, const char *name, const char *end)
{
    for (const char *at = name; at < end; at++) {
        size_t operator_size = operator_length(name, at);
        if (operator_size) {
            g_string_append_len(plain, at, (gssize)operator_size);
            at += operator_size - 1;
        } else if ((*at == '<' || *at == '[') && !g_str_has_prefix(at, "<impl ")) {
            at = closing_bracket(at);
            /* What led up to the arguments: "add::<u8>" in Rust, "operator< <int>" in C++. */
            while (plain->len && strchr(": ", plain->str[plain->len - 1]))
                g_string_truncate(plain, plain->len - 1);
        } else {
            g_string_append_c(plain, *at);
        }
    }
}

char *name_without_type_arguments(const char *name)
{
    GString *plain = g_string_new(NULL);
    /* Rust writes a method's type in brackets: "<Cart>::add", "<Cart as Display>::fmt". */
    if (name[0] == '<') {
        const char *close = closing_bracket(name);
        bool has_trait = g_strstr_len(name, close - name, " as ");
        g_string_append(plain, has_trait ? "<" : "");
        append_without_arguments(plain, name + 1, close);
        g_string_append(plain, has_trait ? ">" : "");
        name = close + 1;
    }
    append_without_arguments(plain, name, name + strlen(name));
    return g_string_free(plain, FALSE);
}

char *name_as_glob(const char *pattern)
{
    GString *glob = g_string_new(NULL);
    bool has_wildcard = false;
    const char *literal_end = pattern;
    for (const char *at = pattern; *at; at++) {
        if (at >= literal_end)
            literal_end = at + (g_str_has_prefix(at, ".(*") ? 3 : operator_length(pattern, at));
        bool is_special = strchr("*?[", *at);
        has_wildcard |= is_special && at >= literal_end;
        g_string_append_printf(glob, is_special && at < literal_end ? "[%c]" : "%c", *at);
    }
    return g_string_free(glob, !has_wildcard);
}
