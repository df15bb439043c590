/* The view of I/O: each access's calls, and the pairs that io-merge makes of them. */
#include "view.h"

#include "common/io/event.h"
#include "common/output/json.h"

/* Past PLENTY, only accesses that have few calls so far get more: one busy access must not crowd
 * out all later ones. */
enum { PLENTY = 200000, MAX_CALLS = 300000, FEW_CALLS = 200, MAX_ACCESSES = 20000 };

enum { N_CATEGORIES = 4 };

/* One process's part in an access, which a child may have inherited. It counts all calls. */
struct share {
    int64_t pid;
    int64_t program;
    int64_t calls;
    int64_t bytes;
    int64_t time;
    int64_t pairs[N_CATEGORIES];
    int64_t pair_times[N_CATEGORIES]; /* Of the second call of each. */
};

struct access {
    int64_t id;
    char *file;
    char *host;
    int64_t file_id;
    GArray *shares;
    uint64_t n_kept_calls;
    uint64_t n_kept_pairs;
    GString *calls; /* Open arrays of the tuples that page/io.js describes. */
    GString *pairs;
};

struct io {
    struct report *report;
    uint32_t input;
    GPtrArray *accesses;
    GHashTable *by_id;
    GHashTable *word_numbers; /* Functions, reasons and programs are written once. */
    GString *words;
    uint64_t n_kept_calls;
    uint64_t n_kept_pairs;
    bool full;
};

static void free_access(void *data)
{
    struct access *access = data;
    g_free(access->file);
    g_free(access->host);
    g_array_unref(access->shares);
    g_string_free(access->calls, TRUE);
    g_string_free(access->pairs, TRUE);
    g_free(access);
}

static void io_create(void *state, struct report *report)
{
    *(struct io *)state = (struct io){
        .report = report,
        .input = report_subscribe(report, IO_EVENT_PREFIX "*", PAV_INPUT_PASSIVE),
        .accesses = g_ptr_array_new_with_free_func(free_access),
        .by_id = g_hash_table_new(g_int64_hash, g_int64_equal),
        .word_numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .words = g_string_new("["),
    };
}

static int64_t number_in(const struct pav_row *row, const char *field)
{
    return io_number(pav_row_field(row, field));
}

static const char *text_in(const struct pav_row *row, const char *field)
{
    const struct pav_value *value = pav_row_field(row, field);
    return value->kind == PAV_TEXT ? value->as.text : "";
}

/* NULL if the call has none, or there is no room. */
static struct access *access_of(struct io *io, const struct pav_row *row)
{
    int64_t id = number_in(row, "access");
    struct access *access = g_hash_table_lookup(io->by_id, &id);
    if (access || id == IO_UNKNOWN)
        return access;
    if (io->accesses->len == MAX_ACCESSES) {
        io->full = true;
        return NULL;
    }
    access = g_new(struct access, 1);
    *access = (struct access){.id = id,
                              .file = g_strdup(text_in(row, "file")),
                              .host = g_strdup(text_in(row, "hostname")),
                              .file_id = number_in(row, "file_id"),
                              .shares = g_array_new(FALSE, FALSE, sizeof(struct share)),
                              .calls = g_string_new("["),
                              .pairs = g_string_new("[")};
    g_ptr_array_add(io->accesses, access);
    g_hash_table_insert(io->by_id, &access->id, access);
    return access;
}

static bool take_room(struct io *io, uint64_t *in_all, uint64_t *in_access)
{
    bool room = *in_all < PLENTY || (*in_all < MAX_CALLS && *in_access < FEW_CALLS);
    *in_all += room;
    *in_access += room;
    io->full |= !room;
    return room;
}

static int64_t word_in(struct io *io, const struct pav_row *row, const char *field)
{
    const char *word = text_in(row, field);
    void *number;
    if (!g_hash_table_lookup_extended(io->word_numbers, word, NULL, &number)) {
        number = GUINT_TO_POINTER(g_hash_table_size(io->word_numbers));
        g_hash_table_insert(io->word_numbers, g_strdup(word), number);
        json_put_next(io->words);
        json_put_text(io->words, word);
    }
    return GPOINTER_TO_UINT(number);
}

static void put_tuple(GString *json, const int64_t *numbers, size_t count)
{
    json_put_next(json);
    g_string_append_c(json, '[');
    for (size_t i = 0; i < count; i++) {
        json_put_next(json);
        json_put_int(json, numbers[i]);
    }
    g_string_append_c(json, ']');
}

static struct share *share_of(struct access *access, const struct pav_row *row)
{
    struct share share = {.pid = number_in(row, "pid")};
    for (guint i = access->shares->len; i-- > 0;)
        if (g_array_index(access->shares, struct share, i).pid == share.pid)
            return &g_array_index(access->shares, struct share, i);
    g_array_append_val(access->shares, share);
    return &g_array_index(access->shares, struct share, access->shares->len - 1);
}

/* A damaged trace may hold any number. */
static void add_amount(int64_t *total, int64_t amount)
{
    *total += CLAMP(amount, 0, INT64_MAX - *total);
}

static void add_call(struct io *io, struct access *access, const struct pav_row *row, int64_t time)
{
    int64_t bytes = number_in(row, "bytes");
    struct share *share = share_of(access, row);
    share->program = word_in(io, row, "comm"); /* The latest, since exec renames a process. */
    share->calls++;
    add_amount(&share->bytes, bytes);
    add_amount(&share->time, number_in(row, "duration"));
    if (!take_room(io, &io->n_kept_calls, &access->n_kept_calls))
        return;
    const int64_t tuple[] = {time,  word_in(io, row, "function"), number_in(row, "offset"),
                             bytes, number_in(row, "duration"),   share->pid};
    put_tuple(access->calls, tuple, G_N_ELEMENTS(tuple));
}

static void add_pair(struct io *io, struct access *access, const struct pav_row *row, int64_t time)
{
    int64_t category = number_in(row, "category");
    if (category < 0 || category >= N_CATEGORIES)
        return;
    struct share *share = share_of(access, row);
    share->pairs[category]++;
    add_amount(&share->pair_times[category], number_in(row, "second_duration"));
    if (take_room(io, &io->n_kept_pairs, &access->n_kept_pairs))
        put_tuple(access->pairs, (int64_t[]){time, category, word_in(io, row, "reason")}, 3);
}

static void io_row(void *state, const struct pav_row *row)
{
    struct io *io = state;
    if (row->input != io->input)
        return;
    /* What the MPI library does for a call would look like another access getting in its way. */
    int64_t effects = number_in(row, "effects");
    struct access *access = effects > 0 && effects & IO_EFFECT_NESTED ? NULL : access_of(io, row);
    int64_t time = row->time - io->report->self->run->origin;
    if (access && strcmp(row->event->name, IO_PAIR_EVENT) == 0)
        add_pair(io, access, row, time);
    else if (access)
        add_call(io, access, row, time);
}

static void put_share(const struct share *share, GString *data)
{
    json_put_next(data);
    g_string_append_c(data, '{');
    json_put_member(data, "pid", pav_int(share->pid));
    json_put_member(data, "program", pav_int(share->program));
    json_put_member(data, "calls", pav_int(share->calls));
    json_put_member(data, "bytes", pav_int(share->bytes));
    json_put_member(data, "time", pav_int(share->time));
    g_string_append(data, ",\"categories\":[");
    for (size_t i = 0; i < N_CATEGORIES; i++)
        put_tuple(data, (int64_t[]){share->pairs[i], share->pair_times[i]}, 2);
    g_string_append(data, "]}");
}

static void put_access(const struct access *access, GString *data)
{
    json_put_next(data);
    g_string_append_c(data, '{');
    json_put_member(data, "id", pav_int(access->id));
    json_put_member(data, "file", pav_text(access->file));
    json_put_member(data, "host", pav_text(access->host));
    /* As text, because a JavaScript number would round it. */
    g_string_append_printf(data, ",\"fileId\":\"%" G_GINT64_FORMAT "\"", access->file_id);
    g_string_append(data, ",\"shares\":[");
    for (guint i = 0; i < access->shares->len; i++)
        put_share(&g_array_index(access->shares, struct share, i), data);
    g_string_append_printf(data, "],\"calls\":%s],\"pairs\":%s]}", access->calls->str,
                           access->pairs->str);
}

static void io_write(void *state, GString *data)
{
    struct io *io = state;
    if (io->accesses->len == 0)
        return;
    if (io->full)
        report_note(io->report, "There was too much I/O to draw it all: busy accesses show only "
                                "their first calls, and the last accesses may be missing.");
    g_string_append_printf(data, "{\"words\":%s],\"accesses\":[", io->words->str);
    for (guint i = 0; i < io->accesses->len; i++)
        put_access(io->accesses->pdata[i], data);
    g_string_append(data, "]}");
}

static void io_destroy(void *state)
{
    struct io *io = state;
    g_hash_table_unref(io->by_id);
    g_hash_table_unref(io->word_numbers);
    g_ptr_array_unref(io->accesses);
    g_string_free(io->words, TRUE);
}

const struct view io_view = {
    .name = "io",
    .state_size = sizeof(struct io),
    .create = io_create,
    .row = io_row,
    .write = io_write,
    .destroy = io_destroy,
};
