#include "stacks/kernel.h"

#include <elf.h>
#include <string.h>

#include "common/symbols/files.h"
#include "common/symbols/ranges.h"

/* kallsyms gives no sizes. An address further than this from a symbol is in something else. */
#define LARGEST_FUNCTION (UINT64_C(256) * 1024)

struct kernel_symbol {
    struct range range;
    const char *name; /* These point into `text`. */
    const char *module;
};

struct kernel {
    GMutex lock;
    _Atomic bool is_loaded; /* From then on, names are looked up without the lock. */
    char *text;
    GArray *symbols;
    char *anchor;
    uint64_t anchor_address;
    uint64_t shift; /* From a recorded address to one in `symbols`. */
    const char *problem;
    unsigned n_users; /* Of `running`. */
};

static GMutex running_lock;
static struct kernel *running;

struct kernel *kernel_new(void)
{
    struct kernel *kernel = g_new0(struct kernel, 1);
    g_mutex_init(&kernel->lock);
    kernel->symbols = g_array_new(FALSE, FALSE, sizeof(struct kernel_symbol));
    return kernel;
}

struct kernel *kernel_running(void)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&running_lock);
    if (!running)
        running = kernel_new();
    running->n_users++;
    return running;
}

void kernel_free(struct kernel *kernel)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&running_lock);
    if (kernel == running && --kernel->n_users > 0)
        return;
    if (kernel == running)
        running = NULL;
    g_mutex_clear(&kernel->lock);
    g_array_unref(kernel->symbols);
    g_free(kernel->anchor);
    g_free(kernel->text);
    g_free(kernel);
}

void kernel_set_anchor(struct kernel *kernel, const char *symbol, uint64_t address)
{
    g_mutex_lock(&kernel->lock);
    g_free(kernel->anchor);
    kernel->anchor = g_strdup(symbol);
    kernel->anchor_address = address;
    g_mutex_unlock(&kernel->lock);
}

void kernel_take_text(struct kernel *kernel, char *text)
{
    kernel->text = text;
}

static char *running_build_id(void)
{
    g_autofree char *notes = NULL;
    gsize size = 0;
    g_file_get_contents("/sys/kernel/notes", &notes, &size, NULL);
    for (size_t at = 0; at + sizeof(Elf32_Nhdr) <= size;) {
        Elf32_Nhdr note;
        memcpy(&note, notes + at, sizeof note);
        size_t name = at + sizeof note;
        size_t body = name + (((size_t)note.n_namesz + 3) & ~(size_t)3);
        at = body + (((size_t)note.n_descsz + 3) & ~(size_t)3);
        if (at <= size && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
            memcmp(notes + name, "GNU", sizeof "GNU") == 0)
            return build_id_text((const uint8_t *)notes + body, note.n_descsz);
    }
    return NULL;
}

/* A new string; NULL if nothing here has the symbols of the kernel that ran. */
static char *symbols_path(const struct resolver *resolver)
{
    const char *expected = g_hash_table_lookup(resolver->build_ids, PAV_KERNEL_PATH);
    g_autofree char *actual = expected ? running_build_id() : NULL;
    bool is_running =
        actual ? strcmp(expected, actual) == 0 : !resolver->other_host && !resolver->other_kernel;
    if (is_running)
        return g_strdup("/proc/kallsyms");
    return expected ? build_id_cache_path(expected, "kallsyms") : NULL;
}

/* ADDRESS TYPE NAME, and perhaps a tab and [MODULE]. */
static void add_symbol(struct kernel *kernel, char *line)
{
    char *rest;
    uint64_t address = g_ascii_strtoull(line, &rest, 16);
    if (!address || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return;
    char type = g_ascii_tolower(rest[1]);
    rest += 3;
    const char *name = strsep(&rest, "\t");
    if (kernel->anchor_address && strcmp(name, kernel->anchor) == 0)
        kernel->shift = address - kernel->anchor_address;
    if ((type != 't' && type != 'w') || g_str_has_prefix(name, "__pfx_"))
        return;
    struct kernel_symbol symbol = {{address, address + LARGEST_FUNCTION}, name, rest};
    g_array_append_val(kernel->symbols, symbol);
}

static void read_symbols(struct kernel *kernel, const char *path)
{
    if (!kernel->text && (!path || !g_file_get_contents(path, &kernel->text, NULL, NULL))) {
        kernel->problem = "no names for the kernel: the recording was made on another one";
        return;
    }
    char *rest = kernel->text;
    for (char *line; (line = strsep(&rest, "\n"));)
        add_symbol(kernel, line);
    ranges_sort(kernel->symbols);
    if (!kernel->symbols->len)
        kernel->problem = "no names for the kernel: its addresses are hidden; run as root";
}

bool kernel_is_ready(const struct resolver *resolver)
{
    return resolver->kernel->is_loaded;
}

void kernel_load(struct resolver *resolver)
{
    g_mutex_lock(&naming_lock);
    g_autofree char *path = symbols_path(resolver);
    g_mutex_unlock(&naming_lock);

    struct kernel *kernel = resolver->kernel;
    g_mutex_lock(&kernel->lock);
    if (!kernel->is_loaded)
        read_symbols(kernel, path);
    kernel->is_loaded = true;
    g_mutex_unlock(&kernel->lock);
}

const char *kernel_name(const struct resolver *resolver, uint64_t address, struct pav_frame *frame)
{
    const struct kernel *kernel = resolver->kernel;
    const struct kernel_symbol *symbol = ranges_find(kernel->symbols, address + kernel->shift);
    /* Loadable modules do not move with the kernel, so those of another boot are unknown. */
    if (symbol && !(symbol->module && kernel->shift)) {
        frame->function = symbol->name;
        if (symbol->module)
            frame->module = symbol->module;
    }
    return kernel->problem;
}
