#include "common/probes/resolver.h"

#include "common/probes/function.h"
#include "common/probes/instruction.h"
#include "common/probes/pieces.h"
#include "common/probes/usdt.h"

struct resolver {
    struct pav_instance *self;
    struct program *program;
    struct program *by_address; /* Apart, so that an address in one rule adds to no other's glob. */
};

struct resolver *resolver_new(struct pav_instance *self, const GPtrArray *files, int32_t pid)
{
    struct resolver *resolver = g_new0(struct resolver, 1);
    resolver->self = self;
    if (files)
        resolver->program = program_of_files(files);
    else
        resolver->program = pid ? program_of_process(pid) : program_new(self->run);
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    program_free(resolver->by_address);
    program_free(resolver->program);
    g_free(resolver);
}

GPtrArray *resolver_files(const struct resolver *resolver)
{
    const struct program *program = resolver->program;
    GPtrArray *files = probed_files_new();
    for (guint i = 0; i < program->n_linked; i++)
        g_ptr_array_add(files, probed_file_ref(((struct part *)program->parts->pdata[i])->file));
    return files;
}

static struct program *program_for(struct resolver *resolver, const char *name)
{
    if (!lookup_is_address(strchr(name, ':') + 1))
        return resolver->program;
    if (!resolver->by_address)
        resolver->by_address = program_with_unnamed(resolver->program);
    return resolver->by_address;
}

/* The words by which the rules may name fields, and the pointers in their str(...). */
static GStrv list_mentions(struct pav_instance *self)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    const char *word;
    for (uint32_t i = 0; (word = self->host->mention(self, i)); i++) {
        size_t skipped = g_str_has_prefix(word, "str(") ? strlen("str(") : 0;
        g_autofree char *field = g_strndup(word + skipped, strcspn(word + skipped, ",)"));
        g_strv_builder_add(words, field);
    }
    return g_strv_builder_end(words);
}

static struct probe *make_probe(struct resolver *resolver, const char *name, const GArray *matches,
                                GError **error)
{
    if (matches->len > PROBE_MAX_PLACES) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "%s means %u functions, and the limit is %d; use a narrower name", name,
                    matches->len, PROBE_MAX_PLACES);
        return NULL;
    }
    g_auto(GStrv) mentions = list_mentions(resolver->self);
    struct probe *probe;
    if (g_str_has_prefix(name, PROBE_ENTRY_PREFIX))
        probe = entry_probe_new(name, matches, (const char *const *)mentions);
    else if (g_str_equal(pav_option_text(resolver->self, "returns"), "trampoline"))
        probe = trampoline_probe_new(name, matches);
    else
        probe = return_probe_new(name, matches, program_for(resolver, name), error);
    if (probe && !probe_leave_out_unsafe(probe, error))
        g_clear_pointer(&probe, probe_free);
    return probe;
}

/* A rule's glob is one event, but a listing shows each function with its own arguments. */
static GPtrArray *list_functions(struct resolver *resolver, const char *pattern,
                                 const GArray *matches)
{
    const char *spec = strchr(pattern, ':') + 1;
    int prefix_length = (int)(lookup_name_of(spec) - pattern);
    GPtrArray *probes = g_ptr_array_new();
    g_autoptr(GArray) one = g_array_new(FALSE, FALSE, sizeof(struct match));
    g_array_set_size(one, 1);
    for (guint i = 0; i < matches->len; i++) {
        const struct match *match = &g_array_index(matches, struct match, i);
        g_autofree char *name = g_strdup_printf("%.*s%s", prefix_length, pattern, match->name);
        g_array_index(one, struct match, 0) = *match;
        struct probe *probe = make_probe(resolver, name, one, NULL);
        if (probe)
            g_ptr_array_add(probes, probe);
    }
    return probes;
}

GPtrArray *resolver_find(struct resolver *resolver, const char *name, GError **error)
{
    bool is_listing = resolver->self->run->flags & PAV_RUN_LISTING;
    if (g_str_has_prefix(name, PROBE_USDT_PREFIX))
        return usdt_find(resolver->program, name, is_listing, error);
    g_autoptr(GArray) matches =
        lookup_functions(program_for(resolver, name), strchr(name, ':') + 1, error);
    if (!matches)
        return NULL;
    if (is_listing && strpbrk(name, "*?["))
        return list_functions(resolver, name, matches);
    struct probe *probe = make_probe(resolver, name, matches, error);
    if (!probe)
        return NULL;
    char *inlining = is_listing ? NULL : pieces_describe_inlining(matches);
    if (inlining)
        g_ptr_array_add(probe->warnings, inlining);
    GPtrArray *probes = g_ptr_array_new();
    g_ptr_array_add(probes, probe);
    return probes;
}
