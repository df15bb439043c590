/* kernel:disk: a block request, from its making to its completion. Only the making is in the thread
 * that asked, and there the request is known by nothing but its first bio. */
#include "output.bpf.h"

enum {
    MAX_OPEN_REQUESTS = 32768,
    MAX_BIOS = 1024, /* In one request, once others have been merged into it. */
    OPERATION_MASK = 0xff
};

struct bio {
    struct bio *bi_next;
} RELOCATED;

struct gendisk {
    char disk_name[32];
} RELOCATED;

struct request_queue {
    struct gendisk *disk;
} RELOCATED;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
struct request {
    struct request_queue *q;
    unsigned int cmd_flags;
    unsigned int __data_len;
    uint64_t __sector;
    struct bio *bio;
} RELOCATED;
/* NOLINTEND(bugprone-reserved-identifier) */

struct open_request {
    int64_t made_at, issued_at;
    struct owner owner;
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_OPEN_REQUESTS);
    __type(key, struct bio *);
    __type(value, struct open_request);
} open_requests SEC(".maps");

struct search {
    struct bio *bio;
    struct open_request oldest;
};

/* Merged requests end together, and count as the oldest of them. */
static long take_next_bio(uint32_t index, struct search *search)
{
    struct bio *bio = search->bio;
    const struct open_request *open = bpf_map_lookup_elem(&open_requests, &bio);
    if (open) {
        if (!search->oldest.made_at || open->made_at < search->oldest.made_at)
            search->oldest = *open;
        bpf_map_delete_elem(&open_requests, &bio);
    }
    search->bio = BPF_CORE_READ(bio, bi_next);
    return search->bio == NULL;
}

SEC("raw_tp/block_rq_complete")
int disk_complete(struct bpf_raw_tracepoint_args *context)
{
    struct request *request = (struct request *)context->args[0];
    struct search search = {BPF_CORE_READ(request, bio)};
    bpf_loop(MAX_BIOS, take_next_bio, &search, 0);
    const struct open_request *open = &search.oldest;
    int64_t time = now();
    if (!open->made_at || !is_long_enough(RECORD_DISK, time - open->made_at))
        return 0;
    struct disk_record *record =
        begin_record(RECORD_DISK, sizeof *record, time, time - open->made_at);
    if (!record)
        return 0;
    record->head.owner = open->owner;
    record->queued = open->issued_at ? open->issued_at - open->made_at : UNKNOWN_DURATION;
    record->sector = BPF_CORE_READ(request, __sector);
    record->size = BPF_CORE_READ(request, __data_len);
    record->operation = BPF_CORE_READ(request, cmd_flags) & OPERATION_MASK;
    record->failed = (uint8_t)context->args[1] != 0;
    struct gendisk *disk = BPF_CORE_READ(request, q, disk);
    bpf_core_read(record->device, sizeof record->device, &disk->disk_name);
    end_record(record);
    return 0;
}

SEC("raw_tp/block_rq_issue")
int disk_issue(struct bpf_raw_tracepoint_args *context)
{
    struct request *request = (struct request *)context->args[0];
    struct bio *bio = BPF_CORE_READ(request, bio);
    struct open_request *open = bpf_map_lookup_elem(&open_requests, &bio);
    if (open)
        open->issued_at = now();
    return 0;
}

SEC("raw_tp/block_getrq")
int disk_make(struct bpf_raw_tracepoint_args *context)
{
    struct bio *bio = (struct bio *)context->args[0];
    /* A bio that is used again has completed, even if the kernel did not tell of that. */
    if (bpf_map_lookup_elem(&open_requests, &bio) && bpf_map_delete_elem(&open_requests, &bio) == 0)
        count_loss();
    if (!target_has_current())
        return 0;
    struct open_request open = {.made_at = now()};
    describe_owner(&open.owner, current_task());
    if (bpf_map_update_elem(&open_requests, &bio, &open, BPF_ANY) != 0)
        count_loss();
    return 0;
}
