/* The records of probes. A program gets only the registers, so it does itself what the probe's
 * fetch arguments say. All places of a probe share one program, which tells them apart by their
 * offsets within a page: those are the same wherever the file is mapped. */
#include "capture.h"
#include "common/probes/probe.h"
#include "registers.h"

enum { PAGE_OFFSET_MASK = 0xfff, MAX_VARIANTS = 128, MAX_DEPTH = 16 };

/* The location of a byte that is always zero. */
#define EMPTY_TEXT (1 << 16 | offsetof(struct header, kind))

/* "+8(INNER)". To be freed; NULL if the fetch has another form. */
static char *split_dereference(const char *fetch, int64_t *offset)
{
    char *rest;
    if ((*fetch != '+' && *fetch != '-') || !g_str_has_suffix(fetch, ")"))
        return NULL;
    *offset = g_ascii_strtoll(fetch, &rest, 0);
    return *rest == '(' ? g_strndup(rest + 1, strlen(rest) - strlen("()")) : NULL;
}

static void add_offset(struct code *code, int64_t offset)
{
    code_set(code, R3, offset);
    code_combine(code, R3, BPF_ADD, R1);
}

/* Into R1. What cannot be read is 0. False for a form that is not known. */
static bool fetch_number(struct code *code, const char *fetch, uint32_t size, unsigned depth)
{
    if (*fetch == '%') {
        code_load(code, R1, AT(CONTEXT, MAX(saved_register_offset(fetch + 1), 0)), WORD);
        return saved_register_offset(fetch + 1) >= 0;
    }
    if (*fetch == '\\') {
        char *end;
        code_set(code, R1, (int64_t)g_ascii_strtoull(fetch + 1, &end, 0));
        return !*end;
    }
    int64_t offset;
    g_autofree char *inner = split_dereference(fetch, &offset);
    if (!inner || depth == MAX_DEPTH || !fetch_number(code, inner, WORD, depth + 1))
        return false;
    add_offset(code, offset);
    code_zero(code, LOCAL(operands), WORD);
    code_address(code, R1, LOCAL(operands));
    code_set(code, R2, size);
    code_call(code, BPF_FUNC_probe_read_user);
    code_load(code, R1, LOCAL(operands), WORD);
    return true;
}

static const struct tracepoint_field *text_at(const struct tracepoint *tracepoint, uint32_t offset)
{
    const struct tracepoint_field *field = tracepoint->fields;
    while (field->offset != offset)
        field++;
    return field;
}

/* Without a site, it only says whether it can be done. */
static bool fetch_text(struct code *code, const struct site *site, const char *fetch, uint32_t at)
{
    const struct tracepoint_field *field = site ? text_at(site->tracepoint, at) : NULL;
    if (g_str_equal(fetch, FETCH_NO_TEXT) || (site && !site_reads(site, field))) {
        if (site && !field->pointee.pointer)
            code_store_number(code, AT(RECORD, at), EMPTY_TEXT, sizeof(uint32_t));
        return true;
    }
    int64_t offset;
    g_autofree char *inner = split_dereference(fetch, &offset);
    if (!inner || !fetch_number(code, inner, WORD, 0))
        return false;
    code_label is_null = code_new_label(code);
    code_jump(code, R1, BPF_JEQ, 0, is_null);
    add_offset(code, offset);
    if (site)
        capture_text(code, site, field);
    code_place(code, is_null);
    return true;
}

static bool fetch_all(struct code *code, const struct probe *probe, const struct site *site,
                      const struct place *place)
{
    uint32_t at = PROBE_COMMON_SIZE + (probe->on_return ? 2 : 1) * WORD;
    for (guint i = 0; i < place->fetches->len; i++) {
        const char *type = probe->types->pdata[i], *fetch = place->fetches->pdata[i];
        bool is_text = g_str_has_suffix(type, "string");
        uint32_t size = probe_type_size(type);
        if (is_text ? !fetch_text(code, site, fetch, at) : !fetch_number(code, fetch, size, 0))
            return false;
        if (!is_text)
            code_store(code, AT(RECORD, at), R1, size);
        at += size;
    }
    return true;
}

/* ---- Places ---------------------------------------------------------------------------------- */

static bool fetch_alike(const struct place *one, const struct place *other)
{
    for (guint i = 0; i < one->fetches->len; i++)
        if (!g_str_equal(one->fetches->pdata[i], other->fetches->pdata[i]))
            return false;
    return true;
}

/* The index of the first variant that is like the place; their number if none is. */
static guint variant_of(const GPtrArray *variants, const struct place *place)
{
    guint index = 0;
    while (index < variants->len && !fetch_alike(variants->pdata[index], place))
        index++;
    return index;
}

/* A place for each list of fetches, up to one too many. */
static GPtrArray *list_variants(const struct probe *probe)
{
    GPtrArray *variants = g_ptr_array_new();
    for (guint i = 0; i < probe->places->len && variants->len <= MAX_VARIANTS; i++)
        if (variant_of(variants, probe_place(probe, i)) == variants->len)
            g_ptr_array_add(variants, probe_place(probe, i));
    return variants;
}

static bool are_told_apart(const struct probe *probe)
{
    g_autofree const struct place **by_offset = g_new0(const struct place *, PAGE_OFFSET_MASK + 1);
    for (guint i = 0; i < probe->places->len; i++) {
        const struct place *place = probe_place(probe, i);
        const struct place **other = &by_offset[place->offset & PAGE_OFFSET_MASK];
        if (*other && !fetch_alike(*other, place))
            return false;
        *other = place;
    }
    return true;
}

const char *capture_probe_obstacle(const struct probe *probe)
{
    g_autoptr(GPtrArray) variants = list_variants(probe);
    if (variants->len > MAX_VARIANTS)
        return "it is in too many places";
    /* At the trampoline, the program counter is the caller's. */
    if (variants->len > 1 && (probe->on_return || !are_told_apart(probe)))
        return "a program could not tell its places apart";
    struct code trial;
    code_init(&trial);
    bool is_known = true;
    FOR_EACH (const struct place, place, variants)
        is_known &= fetch_all(&trial, probe, NULL, place);
    code_clear(&trial);
    return is_known ? NULL : "only the kernel knows how to fetch one of its values";
}

typedef void (*place_emitter)(struct code *code, const struct site *site,
                              const struct place *place);

static void for_current_place(struct code *code, const struct site *site, place_emitter emit)
{
    const struct probe *probe = site->probe;
    g_autoptr(GPtrArray) variants = list_variants(probe);
    code_label starts[MAX_VARIANTS + 1], done = code_new_label(code);
    for (guint i = 0; i < G_N_ELEMENTS(starts); i++)
        starts[i] = code_new_label(code);
    code_load(code, R1, AT(CONTEXT, saved_register_offset(saved_registers()->pc)), WORD);
    code_apply(code, R1, BPF_AND, PAGE_OFFSET_MASK);
    for (guint i = 0; i < probe->places->len; i++) {
        const struct place *place = probe_place(probe, i);
        guint variant = variant_of(variants, place);
        if (variant > 0)
            code_jump(code, R1, BPF_JEQ, (int32_t)(place->offset & PAGE_OFFSET_MASK),
                      starts[variant]);
    }
    FOR_EACH (const struct place, place, variants) {
        code_place(code, starts[place_index]);
        emit(code, site, place);
        code_goto(code, done);
    }
    code_place(code, done);
}

static void capture_place(struct code *code, const struct site *site, const struct place *place)
{
    fetch_all(code, site->probe, site, place);
}

void capture_probe(struct code *code, const struct site *site)
{
    code_zero(code, AT(RECORD, 0), site->fixed_size);
    capture_header(code, site);
    code_copy(code, AT(RECORD, PROBE_COMMON_SIZE),
              AT(CONTEXT, saved_register_offset(saved_registers()->pc)), WORD);
    for_current_place(code, site, capture_place);
}

/* ---- Pages that are not present -------------------------------------------------------------- */

/* Jumps if the start of the text at R9 can be read as it is. */
static void jump_if_present(struct code *code, code_label label)
{
    code_address(code, R1, LOCAL(record));
    code_set(code, R2, MAX_STACK_RECORD);
    code_move(code, R3, R9);
    code_call(code, BPF_FUNC_probe_read_user_str);
    code_jump(code, R0, BPF_JSGE, 0, label);
}

/* The byte at R3. */
static void touch(struct code *code, code_label if_unmapped)
{
    code_address(code, R1, LOCAL(record));
    code_set(code, R2, 1);
    code_call(code, BPF_FUNC_copy_from_user);
    code_jump(code, R0, BPF_JNE, 0, if_unmapped);
}

static void touch_text(struct code *code, const char *fetch)
{
    int64_t offset;
    g_autofree char *inner = split_dereference(fetch, &offset);
    if (!inner)
        return;
    code_label done = code_new_label(code);
    fetch_number(code, inner, WORD, 0);
    code_jump(code, R1, BPF_JEQ, 0, done);
    add_offset(code, offset);
    code_move(code, R9, R3);
    jump_if_present(code, done);
    code_move(code, R3, R9);
    touch(code, done);
    jump_if_present(code, done);
    code_address(code, R3, AT(R9, MAX_STACK_RECORD - 1));
    touch(code, done);
    code_place(code, done);
}

static void touch_place(struct code *code, const struct site *site, const struct place *place)
{
    for (uint32_t i = 0; i < site->tracepoint->n_fields; i++)
        if (site_reads(site, &site->tracepoint->fields[i]))
            touch_text(code, place->fetches->pdata[probe_fetch_index(site->probe, i)]);
}

void capture_touch_texts(struct code *code, const struct site *site)
{
    for_current_place(code, site, touch_place);
}
