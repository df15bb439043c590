#include "findings.h"

#include <pavcore/helpers.h>

enum { MAX_FIELDS = 64 };

/* A row that no source has emitted. */
struct made_row {
    const struct pav_field *fields[MAX_FIELDS];
    struct pav_value values[MAX_FIELDS];
    uint32_t n_fields;
};

static void put(struct made_row *made, const struct pav_field *field, struct pav_value value)
{
    if (made->n_fields < MAX_FIELDS) {
        made->fields[made->n_fields] = field;
        made->values[made->n_fields++] = value;
    }
}

static struct made_row copy_fields(const struct pav_row *row,
                                   bool (*is_wanted)(const struct pav_field *field))
{
    struct made_row made = {0};
    for (uint32_t i = 0; row && i < row->event->n_fields; i++)
        if (is_wanted(row->event->fields[i]))
            put(&made, row->event->fields[i], row->values[i]);
    return made;
}

static void add(struct journal *journal, const char *name, int64_t time, struct made_row made)
{
    struct pav_event event = {sizeof event, .name = name, .fields = made.fields,
                              .n_fields = made.n_fields};
    journal_add_made(journal,
                     &(struct pav_row){sizeof(struct pav_row), 0, time, &event, made.values});
}

static bool is_of_thread(const struct pav_field *field)
{
    return field->role >= PAV_ROLE_PID && field->role <= PAV_ROLE_CPU;
}

static bool is_of_entry(const struct pav_field *field)
{
    return !g_strv_contains((const char *[]){"duration", "ret", NULL}, field->name) &&
           !(field->flags & PAV_FIELD_COMPUTED);
}

static bool is_of_exit(const struct pav_field *field)
{
    return is_of_thread(field) ||
           g_strv_contains((const char *[]){"__syscall_nr", "function", "sp", "ret", NULL},
                           field->name);
}

static void add_ends(struct journal *journal, const struct pav_row *pair, int64_t duration)
{
    static const struct {
        const char *subject, *name_field, *entry, *exit;
    } kinds[] = {
        {"latency(func:", "function", "func:", "return:"},
        {"latency(syscalls:", "syscall", "syscalls:sys_enter_", "syscalls:sys_exit_"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const struct pav_value *name = pav_row_field(pair, kinds[i].name_field);
        if (!g_str_has_prefix(pair->event->name, kinds[i].subject) ||
            strchr(pair->event->name, ',') || name->kind != PAV_TEXT ||
            journal_has_seen(journal, kinds[i].exit, name->as.text))
            continue;
        g_autofree char *entry = g_strconcat(kinds[i].entry, name->as.text, NULL);
        g_autofree char *exit = g_strconcat(kinds[i].exit, name->as.text, NULL);
        add(journal, entry, pair->time - duration, copy_fields(pair, is_of_entry));
        add(journal, exit, pair->time, copy_fields(pair, is_of_exit));
    }
}

void journal_add_finding(struct journal *journal, const struct pav_finding *finding, int64_t time)
{
    static const struct pav_field detector = PAV_FIELD(.name = "detector", .kind = PAV_TEXT);
    static const struct pav_field value = PAV_FIELD(.name = "value");
    static const struct pav_field length = PAV_FIELD(.name = "duration", .kind = PAV_INT);
    const struct pav_row *row = finding->row;
    const struct pav_value *duration = row ? pav_row_field(row, "duration") : NULL;
    bool has_ended = duration && (duration->kind == PAV_INT || duration->kind == PAV_UINT) &&
                     duration->as.i > 0 && !(row->event->flags & PAV_EVENT_AT_START);
    struct made_row made = copy_fields(row, is_of_thread);
    put(&made, &detector, pav_text(finding->detector));
    put(&made, &value, finding->value);
    put(&made, &length, pav_int(has_ended ? duration->as.i : 0));
    add(journal, "pavcore:finding", time, made);

    /* Several rules may find one call. */
    if (has_ended && row->time > journal->latest_call) {
        journal->latest_call = row->time;
        add_ends(journal, row, duration->as.i);
    }
}
