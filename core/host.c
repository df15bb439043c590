#include "host.h"

#include "base/message.h"
#include "graph/counters.h"
#include "graph/files.h"
#include "graph/instance.h"
#include "graph/outputs.h"
#include "plan/inputs.h"
#include "plan/mentions.h"
#include "plan/offers.h"
#include "plan/wiring.h"
#include "run/annotations.h"
#include "run/delivery.h"
#include "run/findings.h"
#include "run/groups.h"
#include "run/row.h"
#include "run/stream.h"

const struct pav_host host = {
    .size = sizeof host,
    .abi_version = PAV_ABI_VERSION,
    .fail = host_fail,
    .log = host_log,
    .option = host_option,
    .counter = host_counter,
    .each_counter = host_each_counter,
    .stop = host_stop,
    .reads_file = host_reads_file,
    .row_ref = row_ref,
    .row_unref = row_unref,
    .row_frames = row_frames,
    .row_has_stack = row_has_stack,
    .subscribe = host_subscribe,
    .add_flags = host_add_flags,
    .want = host_want,
    .require = host_require,
    .require_where = host_require_where,
    .request = host_request,
    .names_field = host_names_field,
    .need_stacks = host_need_stacks,
    .need_history = host_need_history,
    .declare = host_declare,
    .emit = host_emit,
    .advance = host_advance,
    .lose = host_lose,
    .file = host_file,
    .read = host_read,
    .pass_over = host_pass_over,
    .set_origin = host_set_origin,
    .next_process = host_next_process,
    .set_environment = host_set_environment,
    .retain = host_retain,
    .report = host_report,
    .publish = host_publish,
    .group_key = host_group_key,
    .compare = host_compare,
    .limit = host_limit,
    .pair = host_pair,
    .claim_output = host_claim_output,
    .open_output = host_open_output,
    .write_output = host_write_output,
    .annotate = host_annotate,
    .hold = host_hold,
    .release = host_release,
    .wrap_command = host_wrap_command,
    .allow = host_allow,
    .take = host_take,
    .lose_for = host_lose_for,
    .mention = host_mention,
    .limit_hold = host_limit_hold,
    .keep_process = host_keep_process,
    .each_message = host_each_message,
    .set_zone = host_set_zone,
};
