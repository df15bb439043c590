/* kernel:tcp: a connection, once the program has closed it or it has broken.
 *
 * Most changes of a socket's state happen in an interrupt, on top of whichever task is running. But
 * while a thread holds the socket's lock, packets are put off, so a change under that lock is the
 * thread's own. */
#include "output.bpf.h"

#include <bpf/bpf_endian.h>

enum { MAX_CONNECTIONS = 1 << 18, MAX_LISTENERS = 4096 };

/* The kernel's. */
enum { ESTABLISHED = 1, SYN_SENT, SYN_RECV, FIN_WAIT1, CLOSE = 7, LAST_ACK = 9, LISTEN };
enum { FAMILY_IPV4 = 2, FAMILY_IPV6 = 10, PROTOCOL_TCP = 6, TYPE_STREAM = 1 };
enum { SHUT_BOTH_WAYS = 3, FLAG_GOT_FIN = 1 << 1 };
enum { MODE_TYPE = 0170000, MODE_SOCKET = 0140000 };

struct in6_addr {
    uint8_t bytes[16];
};

typedef struct {
    struct net *net;
} RELOCATED possible_net_t;

typedef struct {
    int owned;
} RELOCATED socket_lock_t;

struct sock_common {
    uint32_t skc_daddr, skc_rcv_saddr;
    uint16_t skc_dport, skc_family;
    unsigned char skc_state;
    possible_net_t skc_net;
    struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
    unsigned long skc_flags;
} RELOCATED;

struct sock {
    socket_lock_t sk_lock;
    uint8_t sk_shutdown;
    uint16_t sk_type, sk_protocol;
    int sk_err;
} RELOCATED;

struct inet_sock {
    uint16_t inet_sport;
} RELOCATED;

struct tcp_sock {
    uint64_t bytes_received, bytes_sent, bytes_retrans;
    uint32_t write_seq, snd_nxt, total_retrans;
} RELOCATED;

struct socket {
    struct sock *sk;
} RELOCATED;

struct inode {
    unsigned short i_mode;
} RELOCATED;

struct file {
    struct inode *f_inode;
    void *private_data;
} RELOCATED;

struct bpf_iter__task_file {
    void *meta;
    struct task_struct *task;
    uint64_t fd;
    struct file *file;
};

/* A struct sock starts with its sock_common, and is the start of its inet_sock and tcp_sock. */
#define READ_AS(type, pointer, ...)                                                                \
    ({                                                                                             \
        struct type *view = (struct type *)(pointer);                                              \
        BPF_CORE_READ(view, __VA_ARGS__);                                                          \
    })

struct connection {
    int64_t opened_at; /* 0 if it is older than the run. */
    uint16_t direction;
    uint16_t is_reported;
    int32_t error;
    struct owner owner; /* With pid 0 until a thread of the target has touched it. */
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_CONNECTIONS);
    __type(key, struct sock *);
    __type(value, struct connection);
} connections SEC(".maps");

struct port {
    uint64_t network_namespace, number;
};

/* Where the target listens. Connections to these are timed, before anybody has accepted them. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_LISTENERS);
    __type(key, struct port);
    __type(value, bool);
} listeners SEC(".maps");

static struct port local_port(struct sock *socket)
{
    return (struct port){(uint64_t)READ_AS(sock_common, socket, skc_net.net),
                         bpf_ntohs(READ_AS(inet_sock, socket, inet_sport))};
}

static void add_listener(struct sock *socket)
{
    struct port port = local_port(socket);
    bool present = true;
    bpf_map_update_elem(&listeners, &port, &present, BPF_ANY);
}

static bool is_tcp(struct sock *socket)
{
    uint16_t family = READ_AS(sock_common, socket, skc_family);
    return (family == FAMILY_IPV4 || family == FAMILY_IPV6) &&
           BPF_CORE_READ(socket, sk_protocol) == PROTOCOL_TCP &&
           BPF_CORE_READ(socket, sk_type) == TYPE_STREAM;
}

static bool is_held_by_target(struct sock *socket)
{
    return target_has_current() && BPF_CORE_READ(socket, sk_lock.owned);
}

static struct connection *add_connection(struct sock *socket, int64_t opened_at,
                                         enum tcp_direction direction)
{
    struct connection connection = {opened_at, direction};
    bpf_map_update_elem(&connections, &socket, &connection, BPF_ANY);
    return bpf_map_lookup_elem(&connections, &socket);
}

static void read_addresses(struct tcp_record *record, struct sock *socket)
{
    struct sock_common *common = (struct sock_common *)socket;
    record->local_port = local_port(socket).number;
    record->remote_port = bpf_ntohs(BPF_CORE_READ(common, skc_dport));
    if (bpf_core_field_exists(common->skc_v6_daddr) &&
        BPF_CORE_READ(common, skc_family) == FAMILY_IPV6) {
        record->address_size = sizeof(struct in6_addr);
        bpf_core_read(record->local_address, sizeof(struct in6_addr), &common->skc_v6_rcv_saddr);
        bpf_core_read(record->remote_address, sizeof(struct in6_addr), &common->skc_v6_daddr);
    } else {
        record->address_size = sizeof(uint32_t);
        bpf_core_read(record->local_address, sizeof(uint32_t), &common->skc_rcv_saddr);
        bpf_core_read(record->remote_address, sizeof(uint32_t), &common->skc_daddr);
    }
}

/* After an orderly close, the kernel goes on to send what the program has written. */
static void read_totals(struct tcp_record *record, struct sock *socket, bool is_orderly)
{
    struct tcp_sock *tcp = (struct tcp_sock *)socket;
    uint32_t unsent = BPF_CORE_READ(tcp, write_seq) - BPF_CORE_READ(tcp, snd_nxt);
    record->sent = BPF_CORE_READ(tcp, bytes_sent) - BPF_CORE_READ(tcp, bytes_retrans) +
                   (is_orderly ? unsent : 0);
    bool got_fin =
        READ_AS(sock_common, socket, skc_flags) & FLAG_GOT_FIN; /* It counts as a byte. */
    record->received = BPF_CORE_READ(tcp, bytes_received) - got_fin;
    record->retransmits = BPF_CORE_READ(tcp, total_retrans);
}

static void report(struct sock *socket, struct connection *connection, bool is_orderly)
{
    connection->is_reported = true;
    int64_t time = now();
    int64_t duration = connection->opened_at ? time - connection->opened_at : UNKNOWN_DURATION;
    if (connection->opened_at && !is_long_enough(RECORD_TCP, duration))
        return;
    struct tcp_record *record = begin_record(RECORD_TCP, sizeof *record, time, duration);
    if (!record)
        return;
    record->head.owner = connection->owner;
    record->direction = connection->direction;
    record->error = -(BPF_CORE_READ(socket, sk_err) ?: connection->error);
    read_addresses(record, socket);
    read_totals(record, socket, is_orderly);
    end_record(record);
}

/* A connection that broke before any thread was known to have it is reported as it is closed. */
SEC("raw_tp/tcp_destroy_sock")
int tcp_destroy(struct bpf_raw_tracepoint_args *context)
{
    struct sock *socket = (struct sock *)context->args[0];
    const struct connection *known = bpf_map_lookup_elem(&connections, &socket);
    struct connection connection = {0};
    if (known) {
        connection = *known;
        bpf_map_delete_elem(&connections, &socket);
    }
    if (!connection.is_reported && is_held_by_target(socket) &&
        READ_AS(sock_common, socket, skc_dport)) {
        describe_owner(&connection.owner, current_task());
        report(socket, &connection, false);
    }
    return 0;
}

static void take_change(struct sock *socket, int state)
{
    struct connection *connection = bpf_map_lookup_elem(&connections, &socket);
    if (is_held_by_target(socket)) {
        if (state == SYN_SENT)
            connection = add_connection(socket, now(), TCP_DIRECTION_OUT);
        else if (!connection)
            connection = add_connection(socket, 0, TCP_DIRECTION_UNKNOWN);
        if (connection)
            describe_owner(&connection->owner, current_task());
        else if (state == FIN_WAIT1 || state == LAST_ACK)
            count_loss();
    }
    if (!connection || connection->is_reported)
        return;
    bool is_orderly = (state == FIN_WAIT1 || state == LAST_ACK) &&
                      BPF_CORE_READ(socket, sk_shutdown) == SHUT_BOTH_WAYS;
    if (!connection->owner.pid)
        connection->error = BPF_CORE_READ(socket, sk_err); /* Reading the socket clears it. */
    else if (is_orderly || state == CLOSE)
        report(socket, connection, is_orderly);
}

SEC("raw_tp/inet_sock_set_state")
int tcp_change(struct bpf_raw_tracepoint_args *context)
{
    struct sock *socket = (struct sock *)context->args[0];
    int before = (int)context->args[1], after = (int)context->args[2];
    if (before == after || before == LISTEN || !is_tcp(socket))
        return 0;
    if (after == LISTEN) {
        if (target_has_current())
            add_listener(socket);
    } else if (before == SYN_RECV && after == ESTABLISHED) {
        struct port port = local_port(socket);
        if (bpf_map_lookup_elem(&listeners, &port))
            add_connection(socket, now(), TCP_DIRECTION_IN);
    } else {
        take_change(socket, after);
    }
    return 0;
}

/* Finds the listeners of processes that were running already. */
SEC("iter/task_file")
int adopt(struct bpf_iter__task_file *context)
{
    struct task_struct *task = context->task;
    struct file *file = context->file;
    if (!task || !file || !target_has(BPF_CORE_READ(task, tgid)) ||
        (BPF_CORE_READ(file, f_inode, i_mode) & MODE_TYPE) != MODE_SOCKET)
        return 0;
    struct sock *socket = READ_AS(socket, BPF_CORE_READ(file, private_data), sk);
    if (is_tcp(socket) && READ_AS(sock_common, socket, skc_state) == LISTEN)
        add_listener(socket);
    return 0;
}
