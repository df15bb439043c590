#include "common/probes/lookup.h"

#include <inttypes.h>
#include <pavcore/helpers.h>

#include "common/probes/go.h"

#define lookup_error(error, ...) g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, __VA_ARGS__)

enum closeness {
    AS_WRITTEN, /* The whole name, or the symbol. */
    UNQUALIFIED /* `parse` for `app::Parser::parse<char>`. */
};

static const char *name_of(struct part *part, size_t index)
{
    if (!part->function_names) {
        size_t count;
        const struct function *functions = binary_functions(part->binary, &count);
        part->function_names = g_ptr_array_new_full((guint)count, g_free);
        for (size_t i = 0; i < count; i++)
            g_ptr_array_add(part->function_names, function_name(&functions[i], false));
    }
    return part->function_names->pdata[index];
}

struct search {
    const char *pattern;
    bool is_glob;
    enum closeness closeness;
    bool exported_only;
    GArray *matches;
};

static bool fits(const struct search *search, const char *name)
{
    return search->is_glob ? pav_name_matches(search->pattern, name)
                           : g_str_equal(search->pattern, name);
}

static bool ends_with_name(const struct search *search, const char *name)
{
    for (const char *at = name; at; at = strstr(at, "::")) {
        at += strspn(at, ":");
        if (fits(search, at))
            return true;
    }
    return false;
}

static bool is_named(const struct search *search, const char *name)
{
    if (search->closeness == AS_WRITTEN)
        return fits(search, name);
    g_autofree char *plain = strpbrk(name, "<[") ? name_without_type_arguments(name) : NULL;
    return ends_with_name(search, name) || (plain && ends_with_name(search, plain));
}

static bool is_meant(const struct search *search, const struct function *function, const char *name)
{
    if (is_named(search, name))
        return true;
    if (search->is_glob)
        return false;
    g_autofree char *signature =
        strchr(search->pattern, '(') ? function_name(function, true) : NULL;
    return signature ? is_named(search, signature) : g_str_equal(search->pattern, function->symbol);
}

static void search_part(struct search *search, struct part *part)
{
    size_t count;
    const struct function *functions = binary_functions(part->binary, &count);
    uint64_t taken = 0;
    for (size_t i = 0; i < count; i++) {
        const struct function *function = &functions[i];
        if (function->cold || function->address == taken ||
            (search->exported_only && !function->exported) ||
            (function->indirect && search->is_glob) ||
            !is_meant(search, function, name_of(part, i)))
            continue;
        struct match match = {part, function, name_of(part, i)};
        g_array_append_val(search->matches, match);
        taken = function->address;
    }
}

static void search_parts(struct search *search, const GPtrArray *parts)
{
    for (search->closeness = AS_WRITTEN; search->closeness <= UNQUALIFIED && !search->matches->len;
         search->closeness++)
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
            if (!search->matches->len || search->is_glob)
                search_part(search, program->parts->pdata[i]);
    }
}

static void search_in(struct search *search, const struct program *program, const GPtrArray *parts)
{
    if (parts)
        search_parts(search, parts);
    else
        search_program(search, program);
}

/* `twice<char*>` is a name if some function has it, and only otherwise a glob. */
static void find_matches(GArray *matches, const char *pattern, const struct program *program,
                         const GPtrArray *parts)
{
    g_autofree char *name = g_strdup(pattern);
    name_strip_abi_tags(name);
    g_autofree char *glob = name_as_glob(name);
    /* No name is like `parse_*`, which spares reading the symbols of every library. */
    if (!glob || strpbrk(name, "<([. "))
        search_in(&(struct search){.pattern = name, .matches = matches}, program, parts);
    /* Go's own table, which names the frames of stacks, leaves out type arguments. */
    if (!matches->len && strstr(name, "[...]")) {
        g_autofree char *plain = name_without_type_arguments(name);
        search_in(&(struct search){.pattern = plain, .matches = matches}, program, parts);
    }
    if (glob && !matches->len)
        search_in(&(struct search){.pattern = glob, .is_glob = true, .matches = matches}, program,
                  parts);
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
                               "file (on Debian, its -dbgsym package), or give an address, as in "
                               "func:0x1a40. If it only starts the "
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
    int depth = 0;
    const char *at = spec;
    for (; *at && (*at != ':' || depth > 0); at++)
        depth += (*at == '[') - (*at == ']');
    /* These colons are part of a name: `Cart::add`, `label[abi:cxx11]`, Go's `type:.eq.T`. */
    return *at && at[1] != ':' && at[1] != '.' ? at + 1 : spec;
}

/* Go has names such as `go:(*T).f`, where `go` is no module. */
static bool is_symbol_of_executable(const struct program *program, const char *spec)
{
    if (!program->n_linked)
        return false;
    size_t count;
    const struct part *executable = program->parts->pdata[0];
    const struct function *functions = binary_functions(executable->binary, &count);
    for (size_t i = 0; i < count; i++)
        if (g_str_equal(functions[i].symbol, spec))
            return true;
    return false;
}

bool lookup_is_address(const char *spec)
{
    return g_regex_match_simple("^0[xX][[:xdigit:]]{1,16}$", lookup_name_of(spec), G_REGEX_RAW, 0);
}

/* A breakpoint in the middle of an instruction would corrupt the program, so no address is taken on
 * trust. */
static bool find_address(GArray *matches, struct part *part, const char *text, GError **error)
{
    uint64_t address = g_ascii_strtoull(text, NULL, 16);
    size_t count;
    const struct function *all = binary_functions(part->binary, &count);
    const struct function *function = binary_function_at(part->binary, address);
    if (function && function->address == address && !function->cold) {
        struct match match = {part, function, name_of(part, (size_t)(function - all))};
        g_array_append_val(matches, match);
        return true;
    }
    if (function && !function->cold)
        lookup_error(
            error, "%s is within the function of %s that starts at %#" PRIx64 "; give that address",
            text, part->name, function->address);
    else
        lookup_error(
            error,
            "neither the symbols nor the unwind tables of %s have a function that starts at %s; "
            "give its address in the file, as nm, objdump and pavcore's stacks print it",
            part->name, text);
    return false;
}

GArray *lookup_functions(struct program *program, const char *spec, GError **error)
{
    const char *pattern = is_symbol_of_executable(program, spec) ? spec : lookup_name_of(spec);
    g_autofree char *module =
        pattern == spec ? NULL : g_strndup(spec, (size_t)(pattern - 1 - spec));
    g_autoptr(GPtrArray) parts = program_parts(program, module, "func:/PATH/TO/BINARY:NAME", error);
    if (!parts)
        return NULL;

    g_autoptr(GArray) matches = g_array_new(FALSE, FALSE, sizeof(struct match));
    if (lookup_is_address(spec))
        return find_address(matches, parts->pdata[0], pattern, error) ? g_steal_pointer(&matches)
                                                                      : NULL;
    find_matches(matches, pattern, program, module ? parts : NULL);
    if (!matches->len) {
        explain_absence((struct part **)parts->pdata, parts->len, pattern, error);
        return NULL;
    }
    go_drop_wrappers(matches);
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
