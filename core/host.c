/* The table of services that plugins call. */
#include "instance.h"
#include "plan/files.h"
#include "plan/inputs.h"
#include "plan/wiring.h"
#include "run/counters.h"
#include "run/dispatch.h"
#include "run/findings.h"
#include "run/groups.h"
#include "run/row.h"
#include "run/stream.h"
#include "run/target.h"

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
};
