#include "common/probes/lookup.h"

#include <pavcore/helpers.h>

#define lookup_error(error, ...) g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, __VA_ARGS__)

enum closeness {
    AS_WRITTEN, /* The whole name, the symbol, or a glob. */
    UNQUALIFIED /* `parse` for `app::Parser::parse<char>`. */
};

static const char *name_of(struct part *part, size_t index)
{
    if (!part->function_names) {
        size_t count;
        const struct function *functions = binary_functions(part->binary, &count);
        part->function_names = g_ptr_array_new_full((guint)count, g_free);
        for (size_t i = 0; i < count; i++)
            g_ptr_array_add(part->function_names, symbol_name(functions[i].symbol, false));
    }
    return part->function_names->pdata[index];
}

static bool is_glob(const char *pattern)
{
    return strpbrk(pattern, "*?[") && !strstr(pattern, "operator") && !strchr(pattern, '(');
}

static char *without_template_arguments(const char *name)
{
    GString *plain = g_string_new(NULL);
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (*at == '<' && at > name && at[-1] != ':')
            depth++;
        else if (*at == '>' && depth)
            depth--;
        else if (!depth)
            g_string_append_c(plain, *at);
    }
    return g_string_free(plain, FALSE);
}

static bool ends_with_name(const char *name, const char *pattern)
{
    for (const char *at = name; at; at = strstr(at, "::")) {
        at += strspn(at, ":");
        if (is_glob(pattern) ? pav_name_matches(pattern, at) : g_str_equal(pattern, at))
            return true;
    }
    return false;
}

static bool is_meant(const struct function *function, const char *name, const char *pattern,
                     enum closeness closeness)
{
    g_autofree char *signature = NULL;
    if (g_str_has_suffix(pattern, ")") || g_str_has_suffix(pattern, " const"))
        name = signature = symbol_name(function->symbol, true);
    if (closeness == AS_WRITTEN)
        return g_str_equal(pattern, name) || g_str_equal(pattern, function->symbol) ||
               (is_glob(pattern) && pav_name_matches(pattern, name));
    g_autofree char *plain = strchr(name, '<') ? without_template_arguments(name) : NULL;
    return ends_with_name(name, pattern) || (plain && ends_with_name(plain, pattern));
}

/* The compiler split this off a function that calls it, so probing both would count twice. */
static bool is_split_off(const struct function *function)
{
    return strstr(function->symbol, ".part.");
}

static void drop_split_off(GArray *matches)
{
    g_autoptr(GHashTable) whole = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < matches->len; i++) {
        const struct match *match = &g_array_index(matches, struct match, i);
        if (!is_split_off(match->function))
            g_hash_table_add(whole, (gpointer)match->name);
    }
    for (guint i = matches->len; i-- > 0;) {
        const struct match *match = &g_array_index(matches, struct match, i);
        if (is_split_off(match->function) && g_hash_table_contains(whole, match->name))
            g_array_remove_index(matches, i);
    }
}

struct search {
    const char *pattern;
    enum closeness closeness;
    bool exported_only;
    GArray *matches;
};

static void search_part(struct search *search, struct part *part)
{
    size_t count;
    const struct function *functions = binary_functions(part->binary, &count);
    uint64_t taken = 0;
    for (size_t i = 0; i < count; i++) {
        const struct function *function = &functions[i];
        if (function->cold || function->address == taken ||
            (search->exported_only && !function->exported) ||
            (function->indirect && is_glob(search->pattern)) ||
            !is_meant(function, name_of(part, i), search->pattern, search->closeness))
            continue;
        struct match match = {part, function, name_of(part, i)};
        g_array_append_val(search->matches, match);
        taken = function->address;
    }
}

static void search_parts(struct search *search, const GPtrArray *parts)
{
    for (; search->closeness <= UNQUALIFIED && !search->matches->len; search->closeness++)
        for (guint i = 0; i < parts->len; i++)
            search_part(search, parts->pdata[i]);
}

/* As for the loader, the first binary that has a name wins. A glob means the executable's functions
 * or, failing that, those of all its libraries. */
static void search_program(struct search *search, const struct program *program)
{
    /* A library's private `insert` must not hide the program's `Table::insert`. */
    static const struct {
        enum closeness closeness;
        enum { EXECUTABLE, EXPORTS, INTERNALS } scope;
    } steps[] = {{AS_WRITTEN, EXECUTABLE}, {AS_WRITTEN, EXPORTS},  {UNQUALIFIED, EXECUTABLE},
                 {AS_WRITTEN, INTERNALS},  {UNQUALIFIED, EXPORTS}, {UNQUALIFIED, INTERNALS}};
    for (size_t step = 0; step < G_N_ELEMENTS(steps) && !search->matches->len; step++) {
        search->closeness = steps[step].closeness;
        search->exported_only = steps[step].scope == EXPORTS;
        if (steps[step].scope == EXECUTABLE) {
            search_part(search, program->parts->pdata[0]);
            continue;
        }
        for (guint i = 1; i < program->n_linked; i++)
            if (!search->matches->len || is_glob(search->pattern))
                search_part(search, program->parts->pdata[i]);
    }
}

static const char *suggest(struct part *const *parts, guint n_parts, const char *pattern)
{
    struct pav_guess guess = {.word = pattern};
    for (guint i = 0; i < n_parts; i++) {
        size_t count;
        const struct function *functions = binary_functions(parts[i]->binary, &count);
        for (size_t j = 0; j < count; j++) {
            const char *name = name_of(parts[i], j);
            const char *last = strstr(pattern, "::") ? NULL : g_strrstr(name, "::");
            if (i == 0 || functions[j].exported)
                pav_guess_offer(&guess, last ? last + strlen("::") : name);
        }
    }
    /* Among thousands of short names, some are always close. */
    return guess.distance <= MAX(strlen(pattern) / 3, 1) ? guess.best : NULL;
}

static void explain_absence(struct part *const *parts, guint n_parts, const char *pattern,
                            GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s%s no function `%s`", parts[0]->name,
                    n_parts > 1 ? " and its libraries have" : " has", pattern);
    const char *guess = suggest(parts, n_parts, pattern);
    if (guess)
        g_string_append_printf(text, "; did you mean `%s`?", guess);
    if (binary_is_stripped(parts[0]->binary))
        g_string_append_printf(text,
                               "%s %s is stripped: use a build with symbols, or install its debug "
                               "file (on Debian, its -dbgsym package). If it only starts the "
                               "program that has the function, write func:PATH:NAME",
                               guess ? "" : ".", parts[0]->name);
    else if (!guess)
        g_string_append(text, ". If it was inlined, mark it __attribute__((noinline)); if it is in "
                              "another file, write func:PATH:NAME. --list-events 'func:*' shows "
                              "what there is");
    lookup_error(error, "%s", text->str);
}

static bool refuse_indirect(const GArray *matches, GError **error)
{
    guint kept = 0;
    for (guint i = 0; i < matches->len; i++)
        kept += !g_array_index(matches, struct match, i).function->indirect;
    if (kept == matches->len)
        return false;
    const struct match *match = &g_array_index(matches, struct match, 0);
    lookup_error(
        error,
        "%s chooses among several versions of `%s` when it is loaded (an IFUNC), so a probe "
        "on that name would see no calls. Probe its caller or, with the library's debug "
        "file installed, the versions: func:%s:__%s_*",
        match->part->name, match->name, match->part->name, match->name);
    return true;
}

const char *lookup_name_of(const char *spec)
{
    const char *colon = strchr(spec, ':');
    return colon && colon[1] != ':' ? colon + 1 : spec;
}

static GPtrArray *select_parts(struct program *program, const char *module, GError **error)
{
    g_autoptr(GPtrArray) parts = program_select(program, module);
    if (parts->len)
        return g_steal_pointer(&parts);
    g_autoptr(GString) known = g_string_new(NULL);
    for (guint i = 0; i < program->n_linked; i++)
        g_string_append_printf(known, "%s%s", i ? ", " : ", or one of ",
                               ((struct part *)program->parts->pdata[i])->name);
    lookup_error(error, "found no program or library `%s`; give the path of an ELF binary%s",
                 module, known->str);
    return NULL;
}

GArray *lookup_functions(struct program *program, const char *spec, GError **error)
{
    const char *pattern = lookup_name_of(spec);
    g_autoptr(GPtrArray) parts = NULL;
    if (pattern != spec) {
        g_autofree char *module = g_strndup(spec, (size_t)(pattern - 1 - spec));
        parts = select_parts(program, module, error);
        if (!parts)
            return NULL;
    } else if (!program->n_linked) {
        lookup_error(error, "%s; say which file has the function: func:/PATH/TO/BINARY:NAME",
                     program->error ? program->error->message
                                    : "there is no one program to search");
        return NULL;
    }

    g_autoptr(GArray) matches = g_array_new(FALSE, FALSE, sizeof(struct match));
    struct search search = {.pattern = pattern, .matches = matches};
    if (parts)
        search_parts(&search, parts);
    else
        search_program(&search, program);
    if (!matches->len) {
        explain_absence((struct part **)(parts ? parts : program->parts)->pdata,
                        parts ? parts->len : program->n_linked, search.pattern, error);
        return NULL;
    }
    drop_split_off(matches);
    return refuse_indirect(matches, error) ? NULL : g_steal_pointer(&matches);
}

/* Of the versions of a symbol, "NAME@@VERSION" is the one that new programs get. */
static bool is_current_version(const char *versioned, const char *symbol)
{
    if (!g_str_has_prefix(versioned, symbol))
        return false;
    const char *version = versioned + strlen(symbol);
    return !*version || g_str_has_prefix(version, "@@");
}

bool lookup_export(struct program *program, const char *symbol, struct match *match)
{
    for (guint i = 0; i < program->parts->len; i++) {
        struct part *part = program->parts->pdata[i];
        size_t count;
        const struct function *functions = binary_functions(part->binary, &count);
        for (size_t j = 0; j < count; j++) {
            if (functions[j].exported && is_current_version(functions[j].symbol, symbol)) {
                *match = (struct match){part, &functions[j], symbol};
                return !functions[j].indirect;
            }
        }
    }
    return false;
}
