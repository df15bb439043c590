#include "calls.h"

static const struct syscall_signature unknown = {"unknown",
                                                 .arguments = "arg0, arg1, arg2, arg3, arg4, arg5"};

struct raw_calls *raw_calls_new(const struct tracepoint *raw)
{
    const struct tracepoint_field *number = raw ? tracepoint_call_number(raw) : NULL;
    if (!number || !tracepoint_is_raw_call(raw))
        return NULL;
    struct raw_calls *calls = g_new0(struct raw_calls, 1);
    calls->raw = raw;
    calls->number = number;
    calls->table = syscall_table(raw->platform);
    return calls;
}

void raw_calls_free(struct raw_calls *calls)
{
    for (size_t slot = 0; calls && slot < N_CALL_SLOTS; slot++)
        tracepoint_free(calls->slots[slot].tracepoint);
    g_free(calls);
}

static struct tracepoint *new_format(const struct raw_calls *calls, const char *name,
                                     const char *arguments)
{
    const struct tracepoint *raw = calls->raw;
    struct tracepoint *format = tracepoint_new(name, raw->id);
    format->flags = PAV_EVENT_ON_REQUEST;
    format->swapped = raw->swapped;
    format->platform = raw->platform;
    format->lacks_cgroup = raw->lacks_cgroup;

    /* The number, and each of what follows it, is a long. */
    uint32_t offset = calls->number->offset, size = calls->number->size;
    tracepoint_add_field(format, "long __syscall_nr", offset, size, true);
    g_auto(GStrv) declarations = g_strsplit(arguments, ",", SYSCALL_MAX_ARGUMENTS);
    for (char **declaration = declarations; *declaration; declaration++)
        tracepoint_add_field(format, *declaration, offset += size, size, false);
    return format;
}

static bool declare(struct raw_calls *calls, struct pav_instance *self, size_t slot,
                    const char *name, const char *arguments)
{
    struct raw_call *call = &calls->slots[slot];
    if (call->tracepoint)
        return call->event != NULL;
    call->tracepoint = new_format(calls, name, arguments);
    tracepoint_add_call_name(call->tracepoint, slot == CALL_UNKNOWN);
    call->event = tracepoint_declare(call->tracepoint, self, NULL);
    return call->event != NULL;
}

int32_t raw_calls_find(struct raw_calls *calls, struct pav_instance *self, const char *pattern)
{
    bool is_entry = g_str_has_suffix(calls->raw->name, "_enter");
    int32_t status = PAV_NO;
    for (size_t slot = 0; slot < N_CALL_SLOTS && status != PAV_ERROR; slot++) {
        const struct syscall_signature *call =
            slot == CALL_UNKNOWN ? &unknown : calls->table->by_number[slot];
        if (!call)
            continue;
        g_autofree char *name =
            g_strconcat(is_entry ? SYSCALL_ENTRY_PREFIX : SYSCALL_EXIT_PREFIX, call->name, NULL);
        if (pav_name_matches(pattern, name))
            status = declare(calls, self, slot, name, is_entry ? call->arguments : "long ret")
                         ? PAV_OK
                         : PAV_ERROR;
    }
    return status;
}
