/* Describes a tracepoint to the core, with the notations of its fields. */
#include "common/kernel/constants.h"
#include "print-format.h"

#define ENTRY(calls) SYSCALL_ENTRY_PREFIX calls

/* What a format does not say, or says with names whose values the kernel leaves out. */
static const struct usage {
    const char *fields, *events; /* Globs. */
    const struct pav_notation *notation;
} usages[] = {
    {"ret", "*syscalls:sys_exit*", &notation_result},
    {"flags", ENTRY("open"), &notation_open_flags},
    {"flags", ENTRY("openat"), &notation_open_flags},
    {"flags", ENTRY("open_by_handle_at"), &notation_open_flags},
    {"*dfd", ENTRY("*"), &notation_directory_fd},
    {"whence", ENTRY("lseek"), &notation_whence},
    {"cmd", ENTRY("fcntl"), &notation_fcntl},
    {"flags", ENTRY("mmap*"), &notation_map_flags},
    {"prot", ENTRY("*"), &notation_protection},
    {"behavior", ENTRY("*madvise"), &notation_advice},
    {"op", ENTRY("futex"), &notation_futex},
    {"op", ENTRY("epoll_ctl"), &notation_epoll},
    {"which_clock", ENTRY("*"), &notation_clock},
    {"sig", ENTRY("*kill"), &notation_signal},
    {"sig", ENTRY("*sig*"), &notation_signal},
    {"sig", "signal:*", &notation_signal},
    {"family", ENTRY("socket*"), &notation_family},
    {"type", ENTRY("socket*"), &notation_socket_type},
    {"flags", ENTRY("accept4"), &notation_socket_type},
    {"family", "sock:*", &notation_family},
    {"family", "tcp:*", &notation_family},
    {"family", "udp:*", &notation_family},
    {"state", "tcp:*", &notation_tcp_state},
    {"???state", "tcp:*", &notation_tcp_state},
    {"???state", "sock:inet_sock_set_state", &notation_tcp_state},
    {"error", "block:*", &notation_result},
    {"ret", "sock:sock_*_length", &notation_result},
};

static const struct pav_notation *usual_notation(const struct tracepoint *tracepoint,
                                                 const char *field)
{
    const struct platform *platform = tracepoint->platform;
    if (tracepoint_is_raw_call(tracepoint) && g_str_equal(field, "id"))
        return &syscall_table(platform)->notation;
    for (const struct usage *usage = usages; usage < usages + G_N_ELEMENTS(usages); usage++)
        if (!platform->has_own_constants && pav_name_matches(usage->fields, field) &&
            pav_name_matches(usage->events, tracepoint->name))
            return usage->notation == &notation_open_flags ? platform->open_flags : usage->notation;
    return NULL;
}

static const struct pav_notation *notation_of(const struct tracepoint *tracepoint,
                                              const struct tracepoint_field *field)
{
    const struct pav_notation *usual =
        field->shape == TRACEPOINT_NUMBER ? usual_notation(tracepoint, field->declared.name) : NULL;
    return usual || !tracepoint->print_format
               ? usual
               : print_format_notation(tracepoint->print_format, field);
}

void task_fields_append(GArray *fields, bool with_cgroup)
{
    static const char prefix[] = "common_";
    static const struct pav_field task_fields[N_TASK_FIELDS] = {
        [TASK_PID] = PAV_FIELD(.name = "common_pid", .kind = PAV_INT, .role = PAV_ROLE_PID),
        [TASK_TID] = PAV_FIELD(.name = "common_tid", .kind = PAV_INT, .role = PAV_ROLE_TID),
        [TASK_COMM] = PAV_FIELD(.name = "common_comm", .kind = PAV_TEXT, .role = PAV_ROLE_COMM),
        [TASK_CPU] = PAV_FIELD(.name = "common_cpu", .kind = PAV_INT, .role = PAV_ROLE_CPU),
        [TASK_CGROUP] = PAV_FIELD(.name = "common_cgroup", .kind = PAV_TEXT,
                                  .flags = PAV_FIELD_PRIVATE, .help = "The thread's cgroup"),
    };
    for (size_t i = 0; i < (with_cgroup ? N_TASK_FIELDS : TASK_CGROUP); i++) {
        struct pav_field field = task_fields[i];
        const char *short_name = field.name + strlen(prefix);
        bool taken = false;
        for (guint own = 0; own < fields->len; own++)
            taken |= g_str_equal(g_array_index(fields, struct pav_field, own).name, short_name);
        if (!taken)
            field.name = short_name;
        g_array_append_val(fields, field);
    }
}

bool task_cgroup_is_wanted(const struct pav_event *event, uint32_t n_own_fields)
{
    for (uint64_t i = 0; event->rows && i < event->n_wanted; i++)
        if (event->wanted[i] == n_own_fields + TASK_CGROUP)
            return true;
    return false;
}

const struct pav_event *tracepoint_declare(const struct tracepoint *tracepoint,
                                           struct pav_instance *self, const char *const *aliases)
{
    g_autoptr(GArray) fields = g_array_new(TRUE, TRUE, sizeof(struct pav_field));
    for (uint32_t i = 0; i < tracepoint->n_fields; i++) {
        struct pav_field field = tracepoint->fields[i].declared;
        if (tracepoint->fields[i].labels)
            field.kind = PAV_TEXT;
        else if (field.kind != PAV_TEXT && !field.notation)
            field.notation = notation_of(tracepoint, &tracepoint->fields[i]);
        g_array_append_val(fields, field);
    }
    task_fields_append(fields, !tracepoint->lacks_cgroup);
    struct pav_declaration declaration = {.size = sizeof declaration,
                                          .flags = tracepoint->flags,
                                          .name = tracepoint->name,
                                          .aliases = aliases,
                                          .fields = &g_array_index(fields, struct pav_field, 0)};
    return self->host->declare(self, &declaration);
}
