#include "common/probes/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/probes/leftovers.h"
#include "common/tracepoints/tracefs.h"

/* A record starts with the kernel's common fields, then has one address or, on return, two. */
#define COMMON_SIZE 8
#define MAX_OPEN_CALLS 65536
#define REMOVAL_ATTEMPTS 50
#define REMOVAL_PAUSE_US 10000

static void place_clear(gpointer data)
{
    struct place *place = data;
    g_ptr_array_unref(place->fetches);
    g_free(place->path);
}

struct probe *probe_new(const char *name, bool on_return)
{
    struct probe *probe = g_new0(struct probe, 1);
    probe->tracepoint = tracepoint_new(name, 0);
    probe->places = g_array_new(FALSE, FALSE, sizeof(struct place));
    g_array_set_clear_func(probe->places, place_clear);
    probe->types = g_ptr_array_new_with_free_func(g_free);
    probe->record_size = COMMON_SIZE + (on_return ? 2 : 1) * sizeof(uint64_t);
    probe->open_calls =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    return probe;
}

void probe_free(struct probe *probe)
{
    g_hash_table_unref(probe->open_calls);
    g_free(probe->yielded);
    g_ptr_array_unref(probe->types);
    g_array_unref(probe->places);
    tracepoint_free(probe->tracepoint);
    g_free(probe->kernel_name);
    g_free(probe);
}

static bool is_text(const char *type)
{
    return g_str_equal(type, "string") || g_str_equal(type, "ustring");
}

/* The bytes that a value takes in the record; 0 for a type that is not known. */
static uint32_t size_of(const char *type)
{
    if (is_text(type))
        return sizeof(uint32_t);
    if (!*type || !strchr("usx", *type) ||
        !g_strv_contains((const char *[]){"8", "16", "32", "64", NULL}, type + 1))
        return 0;
    return (uint32_t)g_ascii_strtoull(type + 1, NULL, 10) / 8;
}

uint32_t probe_add_private(struct probe *probe, const char *type)
{
    uint32_t offset = probe->record_size;
    probe->record_size += size_of(type);
    g_ptr_array_add(probe->types, g_strdup(type));
    return offset;
}

struct tracepoint_field *probe_add_field(struct probe *probe, const char *name, const char *type)
{
    if (!size_of(type))
        return NULL;
    g_autofree char *declaration =
        g_strconcat(is_text(type) ? "__data_loc char[]" : type, " ", name, NULL);
    struct tracepoint_field *field = tracepoint_add_field(
        probe->tracepoint, declaration, probe->record_size, size_of(type), *type == 's');
    if (!field)
        return NULL;
    if (*type == 'x')
        field->declared.flags |= PAV_FIELD_HEX;
    probe_add_private(probe, type);
    return field;
}

struct place *probe_add_place(struct probe *probe, const char *path, uint64_t offset,
                              bool on_return)
{
    struct place place = {g_strdup(path), offset, on_return,
                          g_ptr_array_new_with_free_func(g_free)};
    g_array_append_val(probe->places, place);
    return &g_array_index(probe->places, struct place, probe->places->len - 1);
}

/* ---- From text ------------------------------------------------------------------------------- */

/* NAME=FETCH:TYPE. The first place declares the fields, and the others have to repeat them. */
static bool parse_argument(struct probe *probe, struct place *place, char *argument)
{
    char *fetch = strchr(argument, '=');
    char *type = strrchr(argument, ':');
    if (!fetch || (type && type < fetch))
        return false;
    *fetch++ = '\0';
    if (type)
        *type++ = '\0';
    guint index = place->fetches->len;
    g_ptr_array_add(place->fetches, g_strdup(fetch));
    if (probe->places->len == 1)
        return probe_add_field(probe, argument, type ? type : "x64");
    return index < probe->types->len &&
           g_str_equal(probe->tracepoint->fields[index].declared.name, argument) &&
           g_str_equal(probe->types->pdata[index], type ? type : "x64");
}

static bool parse_line(struct probe *probe, const GRegex *syntax, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(syntax, line, 0, &match))
        return false;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    struct place *place =
        probe_add_place(probe, parts[1], g_ascii_strtoull(parts[2], NULL, 0), *line == 'r');
    g_auto(GStrv) arguments = g_strsplit(parts[3], " ", 0);
    for (char **argument = arguments; *argument; argument++)
        if (**argument && !parse_argument(probe, place, *argument))
            return false;
    return place->fetches->len == probe->types->len;
}

struct probe *probe_parse(const char *name, const char *const *lines, const char **bad_line)
{
    g_autoptr(GRegex) syntax =
        g_regex_new("^[pr] +(.+):(0x[0-9a-fA-F]+|[0-9]+)((?: +[^\\s#]+=[^\\s#]+)*) *$",
                    G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    struct probe *probe = probe_new(name, *lines[0] == 'r');
    for (const char *const *line = lines; *line; line++) {
        if (**line != *lines[0] || !parse_line(probe, syntax, *line)) {
            *bad_line = *line;
            probe_free(probe);
            return NULL;
        }
    }
    return probe;
}

/* ---- In the kernel --------------------------------------------------------------------------- */

static char *make_kernel_name(const struct probe *probe)
{
    g_autofree char *owner = leftovers_owner();
    g_autofree char *event = g_strndup(probe->tracepoint->name, 40);
    g_strcanon(event, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    /* The number keeps apart names that now look alike, and the probes of two sources. */
    return g_strdup_printf("%s/%s_%08x", owner, event, g_random_int());
}

static bool define_place(const struct probe *probe, const struct place *place, const char *tracefs)
{
    /* The syntax has no quoting, so a path with a space in it is reached through a descriptor. */
    int fd = strpbrk(place->path, " \t\n\r\v\f#%(") || !g_str_is_ascii(place->path)
                 ? open(place->path, O_PATH | O_CLOEXEC)
                 : -1;
    g_autofree char *path =
        fd < 0 ? g_strdup(place->path) : g_strdup_printf("/proc/self/fd/%d", fd);
    g_autoptr(GString) command = g_string_new(NULL);
    g_string_printf(command, "%c:%s %s:%#" PRIx64, place->on_return ? 'r' : 'p', probe->kernel_name,
                    path, place->offset);
    for (guint i = 0; i < place->fetches->len; i++) {
        if (i < probe->tracepoint->n_fields)
            g_string_append_printf(command, " %s=", probe->tracepoint->fields[i].declared.name);
        else
            g_string_append_printf(command, " __private%u=", i);
        g_string_append_printf(command, "%s:%s", (char *)place->fetches->pdata[i],
                               (char *)probe->types->pdata[i]);
    }
    bool defined = !strchr(path, '\n') && uprobe_command(tracefs, command->str);
    int cause = errno;
    if (fd >= 0)
        close(fd);
    errno = cause;
    return defined;
}

static const char *remedy_for(int cause, const char *tracefs)
{
    g_autofree char *path = g_build_filename(tracefs, "uprobe_events", NULL);
    if (faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) != 0 && errno == ENOENT)
        return "this kernel was built without CONFIG_UPROBE_EVENTS";
    if (cause == EACCES || cause == EPERM || cause == EROFS)
        return "function probes need root (or CAP_DAC_OVERRIDE), a writable tracefs and a kernel "
               "that is not locked down";
    return cause == ENOENT ? "the file has gone" : "tracefs's error_log has the kernel's reason";
}

bool probe_define(struct probe *probe, const char *tracefs, GError **error)
{
    probe->kernel_name = make_kernel_name(probe);
    for (guint i = 0; i < probe->places->len; i++) {
        const struct place *place = &g_array_index(probe->places, struct place, i);
        if (define_place(probe, place, tracefs))
            continue;
        int cause = errno;
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause),
                    "cannot put a probe at %s:%#" PRIx64 " (%s): %s", place->path, place->offset,
                    g_strerror(cause), remedy_for(cause, tracefs));
        return false;
    }
    g_autofree char *name = g_strdelimit(g_strdup(probe->kernel_name), "/", ':');
    struct tracepoint *defined = tracefs_load(tracefs, name);
    if (!defined) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "something else removed its probes");
        return false;
    }
    probe->tracepoint->id = defined->id;
    tracepoint_free(defined);
    return true;
}

void probe_undefine(struct probe *probe, const char *tracefs)
{
    g_autofree char *command = g_strconcat("-:", probe->kernel_name, NULL);
    /* The kernel may take a moment to let go of an event whose descriptors are closed. */
    for (int i = 0; i < REMOVAL_ATTEMPTS && !uprobe_command(tracefs, command) && errno == EBUSY;
         i++)
        g_usleep(REMOVAL_PAUSE_US);
}

/* ---- Records --------------------------------------------------------------------------------- */

void probe_yield_to(struct probe *probe, const struct probe *other)
{
    const GPtrArray *ours = probe->tracepoint->fields[0].labels;
    const GPtrArray *theirs = other->tracepoint->fields[0].labels;
    g_autoptr(GHashTable) reported = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < theirs->len; i++)
        if (!other->yielded || !other->yielded[i])
            g_hash_table_add(reported, theirs->pdata[i]);
    if (!probe->yielded)
        probe->yielded = g_new0(bool, ours->len);
    for (guint i = 0; i < ours->len; i++)
        probe->yielded[i] |= g_hash_table_contains(reported, ours->pdata[i]);
    probe->is_sifted = true;
}

static bool is_yielded(const struct probe *probe, const uint8_t *record)
{
    const struct tracepoint_field *function = &probe->tracepoint->fields[0];
    uint32_t number;
    memcpy(&number, record + function->offset, sizeof number);
    return probe->yielded && number < function->labels->len && probe->yielded[number];
}

bool probe_admits(void *context, int32_t tid, const uint8_t *record, size_t size)
{
    struct probe *probe = context;
    if (size < probe->record_size || is_yielded(probe, record))
        return false;
    enum exit_role role = probe->role_offset ? record[probe->role_offset] : EXIT_PLAIN;
    if (role == EXIT_PLAIN)
        return true;

    /* A chain of tail calls keeps the stack pointer and the return address of its first call. */
    struct {
        uint8_t function_and_caller[sizeof(uint32_t) + sizeof(uint64_t)];
        int32_t tid;
        uint64_t sp;
    } call = {.tid = tid};
    const struct tracepoint *tracepoint = probe->tracepoint;
    memcpy(call.function_and_caller, record + probe->role_offset + 1,
           sizeof call.function_and_caller);
    memcpy(&call.sp, record + tracepoint->fields[tracepoint->n_fields - 1].offset, sizeof call.sp);
    g_autoptr(GBytes) key = g_bytes_new(&call, sizeof call);
    if (role == EXIT_SHARED)
        return g_hash_table_remove(probe->open_calls, key);

    /* Calls that threw, or whose thread died, never end. */
    if (g_hash_table_size(probe->open_calls) == MAX_OPEN_CALLS)
        g_hash_table_remove_all(probe->open_calls);
    g_hash_table_add(probe->open_calls, g_steal_pointer(&key));
    return false;
}
