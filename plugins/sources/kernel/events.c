#include "events.h"

#include <netinet/in.h>

#include "common/kernel/constants.h"

extern const struct ebpf_image runqueue_bpf, disk_bpf, exec_bpf, tcp_bpf;

#define DURATION(text)                                                                             \
    PAV_FIELD(.name = "duration", .kind = PAV_INT, .flags = PAV_FIELD_DEFAULT, .unit = "ns",       \
              .help = (text))

static struct pav_value duration_value(int64_t duration)
{
    return duration == UNKNOWN_DURATION ? pav_none() : pav_int(duration);
}

/* ---- kernel:runqueue ------------------------------------------------------------------------- */

static const struct pav_field runqueue_fields[] = {
    DURATION("From when the thread could run until it did"),
    PAV_FIELD(.name = "preempted", .kind = PAV_BOOL, .flags = PAV_FIELD_LABEL,
              .help = "Whether it had lost its CPU, rather than woken up"),
};

static void decode_runqueue(struct record *record, struct pav_value *values)
{
    *values++ = pav_int(record->duration);
    *values = pav_bool(((const struct runqueue_record *)record)->was_preempted);
}

/* ---- kernel:disk ----------------------------------------------------------------------------- */

static const struct pav_field disk_fields[] = {
    DURATION("From when the request was made until it was complete"),
    PAV_FIELD(.name = "queued", .kind = PAV_INT, .unit = "ns",
              .help = "The part of that before the device had it"),
    PAV_FIELD(.name = "device", .kind = PAV_TEXT, .flags = PAV_FIELD_LABEL),
    PAV_FIELD(.name = "operation", .kind = PAV_TEXT, .flags = PAV_FIELD_LABEL,
              .help = "read, write, flush, discard or other"),
    PAV_FIELD(.name = "size", .kind = PAV_INT, .unit = "B"),
    PAV_FIELD(.name = "sector", .kind = PAV_UINT, .help = "Where it starts, in units of 512 bytes"),
    PAV_FIELD(.name = "failed", .kind = PAV_BOOL, .flags = PAV_FIELD_LABEL),
};

static void decode_disk(struct record *record, struct pav_value *values)
{
    enum { READ, WRITE, FLUSH, DISCARD, OTHER };
    static const char *const operations[] = {"read", "write", "flush", "discard", "other"};
    struct disk_record *disk = (struct disk_record *)record;
    /* A file system asks for a flush by a write of nothing. */
    int operation = disk->operation == WRITE && disk->size == 0 ? FLUSH : disk->operation;
    disk->device[sizeof disk->device - 1] = '\0';
    *values++ = pav_int(record->duration);
    *values++ = duration_value(disk->queued);
    *values++ = pav_text(disk->device);
    *values++ = pav_text(operations[MIN(operation, OTHER)]);
    *values++ = pav_int(disk->size);
    *values++ = disk->size ? pav_uint(disk->sector) : pav_none();
    *values = pav_bool(disk->failed);
}

/* ---- kernel:exec ----------------------------------------------------------------------------- */

static const struct pav_field exec_fields[] = {
    PAV_FIELD(.name = "path", .kind = PAV_TEXT, .help = "As it was given to exec"),
    PAV_FIELD(.name = "argv", .kind = PAV_TEXT, .help = "The arguments, with spaces between"),
    PAV_FIELD(.name = "ppid", .kind = PAV_INT, .help = "The parent's pid"),
};

static const char *join_arguments(struct exec_record *exec)
{
    static const char cut[] = "...";
    size_t size = MIN(exec->argv_size, sizeof exec->argv);
    if (size == 0)
        return NULL;
    for (size_t i = 0; i < size; i++)
        if (exec->argv[i] == '\0' || i == size - 1)
            exec->argv[i] = i == size - 1 ? '\0' : ' ';
    if (exec->argv_size > size)
        memcpy(exec->argv + sizeof exec->argv - sizeof cut, cut, sizeof cut);
    return exec->argv;
}

static void decode_exec(struct record *record, struct pav_value *values)
{
    struct exec_record *exec = (struct exec_record *)record;
    *values++ = pav_text(exec->path);
    *values++ = pav_text(join_arguments(exec));
    *values = pav_int(exec->parent);
}

/* ---- kernel:tcp ------------------------------------------------------------------------------ */

static const struct pav_field tcp_fields[] = {
    DURATION("How long it was open; absent if it is older than the run"),
    PAV_FIELD(.name = "direction", .kind = PAV_TEXT, .flags = PAV_FIELD_LABEL,
              .help = "out if the target connected, in if it accepted; absent likewise"),
    PAV_FIELD(.name = "saddr", .kind = PAV_BYTES, .notation = &notation_ip,
              .help = "The target's own address"),
    PAV_FIELD(.name = "sport", .kind = PAV_INT),
    PAV_FIELD(.name = "daddr", .kind = PAV_BYTES, .notation = &notation_ip,
              .help = "The peer's address"),
    PAV_FIELD(.name = "dport", .kind = PAV_INT),
    PAV_FIELD(.name = "sent", .kind = PAV_UINT, .unit = "B"),
    PAV_FIELD(.name = "received", .kind = PAV_UINT, .unit = "B"),
    PAV_FIELD(.name = "retransmits", .kind = PAV_INT, .help = "Segments that were sent again"),
    PAV_FIELD(.name = "error", .kind = PAV_INT, .notation = &notation_result,
              .help = "Why it broke, or 0"),
};

/* An IPv6 socket's IPv4 address is given as IPv4. */
static struct pav_value address_value(const uint8_t *address, uint32_t size)
{
    static const uint8_t mapped[12] = {[10] = 0xff, 0xff};
    uint32_t skipped =
        size == sizeof(struct in6_addr) && memcmp(address, mapped, sizeof mapped) == 0
            ? sizeof mapped
            : 0;
    return (struct pav_value){PAV_BYTES, size - skipped, {.text = (const char *)address + skipped}};
}

static void decode_tcp(struct record *record, struct pav_value *values)
{
    static const char *const directions[] = {
        [TCP_DIRECTION_OUT] = "out", [TCP_DIRECTION_IN] = "in"};
    const struct tcp_record *tcp = (const struct tcp_record *)record;
    *values++ = duration_value(record->duration);
    *values++ = pav_text(directions[tcp->direction]);
    *values++ = address_value(tcp->local_address, tcp->address_size);
    *values++ = pav_int(tcp->local_port);
    *values++ = address_value(tcp->remote_address, tcp->address_size);
    *values++ = pav_int(tcp->remote_port);
    *values++ = pav_uint(tcp->sent);
    *values++ = pav_uint(tcp->received);
    *values++ = pav_int(tcp->retransmits);
    *values = pav_int(tcp->error);
}

G_STATIC_ASSERT(G_N_ELEMENTS(tcp_fields) <= MAX_OWN_FIELDS);

#define FIELDS(array) array, G_N_ELEMENTS(array)

const struct event_type event_types[N_RECORD_KINDS] = {
    [RECORD_RUNQUEUE] = {"kernel:runqueue", "A thread of the target waited for a CPU",
                         FIELDS(runqueue_fields), &runqueue_bpf, decode_runqueue},
    [RECORD_DISK] = {"kernel:disk", "A block request that the target made is complete",
                     FIELDS(disk_fields), &disk_bpf, decode_disk},
    [RECORD_EXEC] = {"kernel:exec", "The target has started a program", FIELDS(exec_fields),
                     &exec_bpf, decode_exec},
    [RECORD_TCP] = {"kernel:tcp", "A connection of the target has closed", FIELDS(tcp_fields),
                    &tcp_bpf, decode_tcp},
};
