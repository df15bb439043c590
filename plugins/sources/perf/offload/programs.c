/* Puts whole programs together, and loads and attaches them. */
#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "../attr.h"
#include "capture.h"
#include "common/bpf/loader.h"
#include "common/walkers/walkers.h"
#include "sinks.h"

/* For the probes that are preempted on one CPU while they hold a buffer. */
enum { N_PROBE_BUFFERS = 16 };

/* A record that is too large for the stack lies in one of these. */
struct buffer {
    uint64_t is_taken;
    struct key_prefix prefix;
    uint8_t record[];
};

/* What a program's sites have in common. */
struct program {
    struct offload *offload;
    enum bpf_prog_type type;
    const char *name;
    GPtrArray *sites;
    uint32_t flags;
    int buffers; /* A map; 0 if there is none. */
};

/* ---- Parts of all programs ------------------------------------------------------------------- */

static void require_member(struct code *code, const struct offload *offload, code_label otherwise)
{
    code_call(code, BPF_FUNC_get_current_pid_tgid);
    code_store(code, LOCAL(host_tid), R0, WORD);
    code_apply(code, R0, BPF_RSH, 32);
    code_apply(code, R0, BPF_AND, TARGET_MAX_PIDS - 1);
    code_move(code, R2, R0);
    code_apply(code, R2, BPF_RSH, 3);
    code_map_value(code, R1, offload->target_map, offsetof(struct target_map, members));
    code_combine(code, R1, BPF_ADD, R2);
    code_load(code, R1, AT(R1, 0), 1);
    code_apply(code, R0, BPF_AND, CHAR_BIT - 1);
    code_combine(code, R1, BPF_RSH, R0);
    code_apply(code, R1, BPF_AND, 1);
    code_jump(code, R1, BPF_JEQ, 0, otherwise);
}

/* The target set takes a command in at the rename of its exec, but that comes after this program
 * if another tracer was on the tracepoint first. */
static void require_member_or_command(struct code *code, const struct offload *offload,
                                      code_label otherwise)
{
    struct stat pids = {0};
    stat("/proc/self/ns/pid", &pids);
    code_label is_no_member = code_new_label(code), done = code_new_label(code);
    require_member(code, offload, is_no_member);
    code_goto(code, done);
    code_place(code, is_no_member);
    code_set(code, R1, (int64_t)pids.st_dev);
    code_set(code, R2, (int64_t)pids.st_ino);
    code_address(code, R3, LOCAL(operands));
    code_set(code, R4, sizeof(struct bpf_pidns_info));
    code_call(code, BPF_FUNC_get_ns_current_pid_tgid);
    code_load(code, R1, LOCAL(operands), sizeof(uint32_t));
    code_jump(code, R1, BPF_JNE, offload->plan->self->run->pid, otherwise);
    code_place(code, done);
}

static void require_running(struct code *code, const struct offload *offload, code_label otherwise)
{
    code_map_value(code, R1, offload->shared_map, IN_SHARED(is_stopped));
    code_load(code, R1, AT(R1, 0), 1);
    code_jump(code, R1, BPF_JNE, 0, otherwise);
    code_zero(code, LOCAL(took_stack), WORD);
}

static void require_target(struct code *code, const struct offload *offload, code_label otherwise)
{
    require_member(code, offload, otherwise);
    require_running(code, offload, otherwise);
}

/* The frames of an interpreter are gathered by another program, which does not come back. */
static void walk_if_stack_taken(struct code *code, const struct program *program)
{
    int walkers = walkers_calls_fd(program->offload->plan->walkers, program->type);
    if (walkers < 0)
        return;
    code_label done = code_new_label(code);
    code_load(code, R1, LOCAL(took_stack), WORD);
    code_jump(code, R1, BPF_JEQ, 0, done);
    code_move(code, R1, CONTEXT);
    code_map(code, R2, walkers);
    code_set(code, R3, 0);
    code_call(code, BPF_FUNC_tail_call);
    code_place(code, done);
}

/* A 0 from a tracepoint's program would hide the event from every other user of perf. */
static void leave(struct code *code)
{
    code_return(code, 1);
}

static bool needs_buffer(const struct site *site)
{
    return site->capacity > site->fixed_size ||
           site->fixed_size + sizeof(struct suffix) > MAX_STACK_RECORD || site->has_pointees;
}

/* Into R0. */
static void find_buffer(struct code *code, const struct program *program, int32_t index,
                        code_label never)
{
    code_store_number(code, LOCAL(operands), index, WORD);
    code_look_up(code, program->buffers, LOCAL(operands));
    code_jump(code, R0, BPF_JEQ, 0, never);
}

static void take_buffer(struct generator *generator, const struct program *program,
                        code_label is_none)
{
    struct code *code = &generator->code;
    code_label found = code_new_label(code);
    for (int32_t i = 0; i < N_PROBE_BUFFERS; i++) {
        find_buffer(code, program, i, is_none);
        code_set(code, R1, true);
        code_atomic(code, AT(R0, offsetof(struct buffer, is_taken)), BPF_XCHG, R1);
        code_jump(code, R1, BPF_JEQ, false, found);
    }
    code_map_value(code, R2, program->offload->shared_map, IN_SHARED(n_lost));
    code_set(code, R1, 1);
    code_atomic(code, AT(R2, 0), BPF_ADD, R1);
    code_goto(code, is_none);
    code_place(code, found);
    code_store(code, LOCAL(buffer), R0, WORD);
}

static void place_record(struct generator *generator, const struct program *program,
                         code_label is_none)
{
    struct code *code = &generator->code;
    if (!needs_buffer(generator->site)) {
        code_address(code, RECORD, LOCAL(record));
        return;
    }
    if (generator->site->probe)
        take_buffer(generator, program, is_none);
    else
        find_buffer(code, program, 0, is_none);
    code_address(code, RECORD, AT(R0, offsetof(struct buffer, record)));
}

/* ---- Memory that was not there --------------------------------------------------------------- */

/* A program cannot fault a page in, but the system call will. So its exit reads again what its
 * entry could not; see unread.c. */
static bool reads_again(const struct site *entry)
{
    return entry && entry->kind == SITE_ENTRY && entry->has_pointees &&
           entry->fixed_size <= MAX_UNREAD_SIZE;
}

static void read_pointees(struct generator *generator)
{
    struct code *code = &generator->code;
    code_label done = code_new_label(code);
    capture_pointees(code, generator->site);
    if (reads_again(generator->site)) {
        code_load(code, R1, IN_HEADER(is_incomplete), 1);
        code_jump(code, R1, BPF_JEQ, 0, done);
        code_call(code, BPF_FUNC_ktime_get_ns);
        code_store(code, AT(RECORD, generator->site->fixed_size - WORD), R0, WORD);
        code_map(code, R1, generator->offload->unread_map);
        code_address(code, R2, LOCAL(host_tid));
        code_move(code, R3, RECORD);
        code_set(code, R4, BPF_ANY);
        code_call(code, BPF_FUNC_map_update_elem);
    }
    code_place(code, done);
}

/* After an exec, the arguments point into a program that is no more. */
static void read_pointees_at_exit(struct code *code, const struct site *entry, code_label fails)
{
    const char *call = entry->event->name + strlen(SYSCALL_ENTRY_PREFIX);
    code_label is_same = code_new_label(code), done = code_new_label(code);
    if (g_str_has_prefix(call, "execve")) {
        code_load(code, R1, AT(CONTEXT, WORD), WORD);
        code_jump(code, R1, BPF_JNE, 0, is_same);
        code_goto(code,
                  g_str_equal(call, "execve") && capture_path_of_exec(code, entry) ? done : fails);
    }
    code_place(code, is_same);
    capture_pointees(code, entry);
    code_place(code, done);
}

static void read_again(struct code *code, const struct program *program, const struct site *entry)
{
    const struct offload *offload = program->offload;
    code_label is_over = code_new_label(code), done = code_new_label(code);
    code_look_up(code, offload->unread_map, LOCAL(host_tid));
    code_jump(code, R0, BPF_JEQ, 0, done);
    code_move(code, R9, R0);
    code_load(code, R1, LOCAL(site), WORD);
    code_apply(code, R1, BPF_SUB, FIRST_EXIT_SITE);
    code_load(code, R2, AT(R9, offsetof(struct header, site)), sizeof(uint16_t));
    code_jump_on(code, R1, BPF_JNE, R2, is_over);
    find_buffer(code, program, 0, is_over);
    code_address(code, RECORD, AT(R0, offsetof(struct buffer, record)));
    code_copy(code, AT(RECORD, 0), AT(R9, 0), entry->fixed_size);
    read_pointees_at_exit(code, entry, is_over);
    code_map(code, R1, offload->patch_map);
    code_move(code, R2, RECORD);
    code_move(code, R3, SIZE);
    code_set(code, R4, BPF_RB_NO_WAKEUP);
    code_call(code, BPF_FUNC_ringbuf_output);
    code_place(code, is_over);
    code_delete(code, offload->unread_map, LOCAL(host_tid));
    code_place(code, done);
}

/* ---- Sites ----------------------------------------------------------------------------------- */

static void emit_site(struct generator *generator, const struct program *program)
{
    struct code *code = &generator->code;
    const struct site *site = generator->site;
    code_label done = code_new_label(code);
    place_record(generator, program, done);
    if (site->probe)
        capture_probe(code, site);
    else if (site_is_call(site))
        capture_call(code, site);
    else
        capture_tracepoint(code, site);
    if (site->has_pointees) {
        sinks_preselect(generator, done);
        read_pointees(generator);
    }
    sinks_take(generator);
    if (site->probe && needs_buffer(site)) {
        code_load(code, R2, LOCAL(buffer), WORD);
        code_store_number(code, AT(R2, offsetof(struct buffer, is_taken)), false, WORD);
    }
    if (program->offload->plan->needs_mappings)
        walk_if_stack_taken(code, program);
    code_place(code, done);
}

static GBytes *finish(struct code *code)
{
    GBytes *bytes = code_finish(code);
    code_clear(code);
    return bytes;
}

static GBytes *generate_single(const struct program *program)
{
    struct generator generator = {.offload = program->offload, .site = program->sites->pdata[0]};
    struct code *code = &generator.code;
    code_init(code);
    code_label done = code_new_label(code);
    code_move(code, CONTEXT, R1);
    if (program->offload->plan->self->run->target == PAV_TARGET_COMMAND &&
        g_str_equal(generator.site->tracepoint->name, "task:task_rename"))
        require_member_or_command(code, program->offload, done);
    else
        require_member(code, program->offload, done);
    require_running(code, program->offload, done);
    code_store_number(code, LOCAL(site), generator.site->number, WORD);
    emit_site(&generator, program);
    code_place(code, done);
    leave(code);
    return finish(code);
}

/* ---- System calls ---------------------------------------------------------------------------- */

/* From the call's number in R1, this sets the site's, and R8 to that of its body. */
static void find_body(struct code *code, const struct offload *offload, int32_t first_site,
                      code_label is_none)
{
    code_jump(code, R1, BPF_JGE, SYSCALL_NUMBERS, is_none);
    code_apply(code, R1, BPF_ADD, first_site);
    code_store(code, LOCAL(site), R1, WORD);
    code_apply(code, R1, BPF_MUL, sizeof(uint16_t));
    code_map_value(code, R2, offload->shared_map, IN_SHARED(bodies));
    code_combine(code, R2, BPF_ADD, R1);
    code_load(code, R8, AT(R2, 0), sizeof(uint16_t));
    code_jump(code, R8, BPF_JEQ, 0, is_none);
}

/* Every system call on the machine comes here, so the cheapest test is the first. */
static GBytes *generate_dispatch(const struct offload *offload, int32_t first_site)
{
    struct code code;
    code_init(&code);
    code_label done = code_new_label(&code), bodies = code_new_label(&code);
    code_move(&code, CONTEXT, R1);
    if (first_site == FIRST_ENTRY_SITE) {
        code_load(&code, R1, AT(CONTEXT, WORD), WORD);
        find_body(&code, offload, first_site, done);
    }
    require_target(&code, offload, done);
    capture_call_registers(&code, done);
    if (first_site == FIRST_EXIT_SITE) {
        capture_call_number(&code);
        find_body(&code, offload, first_site, done);
    }
    code_goto(&code, bodies);
    code_place(&code, done);
    leave(&code);
    code_place(&code, bodies);
    return finish(&code);
}

/* The entry whose pointees are read again at a site; NULL if there is none. */
static const struct site *entry_to_complete(const struct offload *offload, int32_t number)
{
    const struct site *entry =
        number >= FIRST_EXIT_SITE ? offload->sites->pdata[number - FIRST_EXIT_SITE] : NULL;
    return reads_again(entry) ? entry : NULL;
}

static GBytes *generate_body(const struct program *program, int32_t number)
{
    struct generator generator = {.offload = program->offload,
                                  .site = program->offload->sites->pdata[number]};
    const struct site *entry = entry_to_complete(program->offload, number);
    code_init(&generator.code);
    if (entry)
        read_again(&generator.code, program, entry);
    if (generator.site)
        emit_site(&generator, program);
    leave(&generator.code);
    return finish(&generator.code);
}

static void append(GByteArray *all, GBytes *part)
{
    g_byte_array_append(all, g_bytes_get_data(part, NULL), g_bytes_get_size(part));
}

/* Calls whose code is the same share one body, so `syscalls:*` has a few dozen. Each is skipped
 * unless R8 has its number, but for the last. */
static GBytes *generate_calls(const struct program *program, int32_t first_site)
{
    struct offload *offload = program->offload;
    g_autoptr(GPtrArray) bodies = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (int32_t number = first_site; number < first_site + SYSCALL_NUMBERS; number++) {
        if (!offload->sites->pdata[number] && !entry_to_complete(offload, number))
            continue;
        g_autoptr(GBytes) body = generate_body(program, number);
        guint index = bodies->len;
        if (!body || g_bytes_get_size(body) > INT16_MAX * sizeof(struct bpf_insn))
            return NULL;
        if (!g_ptr_array_find_with_equal_func(bodies, body, g_bytes_equal, &index)) {
            index = bodies->len;
            g_ptr_array_add(bodies, g_steal_pointer(&body));
        }
        offload->shared->bodies[number] = index + 1;
    }
    GByteArray *all = g_bytes_unref_to_array(generate_dispatch(offload, first_site));
    FOR_EACH (GBytes, body, bodies) {
        struct bpf_insn skip = {.code = BPF_JMP | BPF_JNE | BPF_K,
                                .dst_reg = R8,
                                .off = (int16_t)(g_bytes_get_size(body) / sizeof skip),
                                .imm = (int32_t)body_index + 1};
        if (body_index + 1 < bodies->len)
            g_byte_array_append(all, (const uint8_t *)&skip, sizeof skip);
        append(all, body);
    }
    return g_byte_array_free_to_bytes(all);
}

static GBytes *generate_entries(const struct program *program)
{
    return generate_calls(program, FIRST_ENTRY_SITE);
}

static GBytes *generate_exits(const struct program *program)
{
    return generate_calls(program, FIRST_EXIT_SITE);
}

/* A thread's place in a table of open calls goes with it, unless it dies in a call. */
static GBytes *generate_thread_exit(const struct program *program)
{
    struct code code;
    code_init(&code);
    code_call(&code, BPF_FUNC_get_current_pid_tgid);
    code_narrow(&code, R0, 32, false);
    code_store(&code, LOCAL(key), R0, WORD);
    FOR_EACH (const struct taken, taken, program->offload->taken) {
        if (!taken->is_by_thread)
            continue;
        code_label next = code_new_label(&code);
        code_look_up(&code, taken->map, LOCAL(key));
        code_jump(&code, R0, BPF_JEQ, 0, next);
        code_load(&code, R1, AT(R0, offsetof(struct pair_prefix, began)), WORD);
        code_jump(&code, R1, BPF_JNE, 0, next);
        code_delete(&code, taken->map, LOCAL(key));
        code_place(&code, next);
    }
    leave(&code);
    return finish(&code);
}

/* ---- Loading --------------------------------------------------------------------------------- */

static bool add_buffers(struct program *program, const struct site *const *sites, size_t count)
{
    uint32_t size = 0;
    for (size_t i = 0; i < count; i++)
        if (sites[i] && needs_buffer(sites[i]))
            size = MAX(size, MAX(sites[i]->capacity + MAX_COMPARED, MAX_UNREAD_SIZE));
    if (size > 0)
        program->buffers = maps_add(program->offload, BPF_MAP_TYPE_PERCPU_ARRAY, "pavcore_buffers",
                                    sizeof(uint32_t), sizeof(struct buffer) + size,
                                    program->type == BPF_PROG_TYPE_KPROBE ? N_PROBE_BUFFERS : 1);
    return program->buffers >= 0;
}

/* Takes over the code, which is NULL if it was too long. Returns as bpf_prog_load. */
static int load_code(const struct program *program, GBytes *code)
{
    enum { LOG_SIZE = 16 << 20 };
    if (!code)
        return -(errno = E2BIG);
    g_autofree char *log = g_getenv("PAVCORE_DEBUG_BPF") ? g_malloc0(LOG_SIZE) : NULL;
    LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = program->flags, .log_buf = log,
                .log_size = log ? LOG_SIZE : 0);
    int fd =
        bpf_prog_load(program->type, program->name, "Dual MIT/GPL", g_bytes_get_data(code, NULL),
                      g_bytes_get_size(code) / sizeof(struct bpf_insn), &options);
    g_bytes_unref(code);
    if (fd < 0 && log)
        fputs(log, stderr);
    if (fd < 0)
        return -(errno = -fd);
    g_array_append_val(program->offload->descriptors, fd);
    if (program->type != BPF_PROG_TYPE_KPROBE)
        g_ptr_array_add(program->offload->programs, GINT_TO_POINTER(fd));
    return fd;
}

static void fall_back(const struct program *program, int cause)
{
    const struct site *first = program->sites->pdata[0];
    pav_log(program->offload->plan->self, PAV_LOG_WARNING,
            "the kernel refused the BPF program for %s%s (%s), so pavcore gets every such event "
            "and works out the rules itself; PAVCORE_DEBUG_BPF=1 prints the kernel's reason",
            first->event->name, program->sites->len > 1 ? " and other system calls" : "",
            g_strerror(cause));
    FOR_EACH (struct site, site, program->sites) {
        site->is_plain = true;
        FOR_EACH (struct taken, taken, site->taken)
            open_calls_give_back(program->offload, taken);
    }
}

static int load(const struct program *program, GBytes *(*generate)(const struct program *),
                GError **error)
{
    int fd = load_code(program, generate(program));
    bool is_required = g_str_equal(pav_option_text(program->offload->plan->self, "bpf"), "on");
    if (fd < 0 && program->sites->len > 0 && !is_required) {
        fall_back(program, -fd);
        fd = load_code(program, generate(program));
    }
    if (fd < 0)
        ebpf_fail(error, "load a BPF program for the rules");
    return fd;
}

/* Keeps what holds a program attached. */
static bool keep_link(struct offload *offload, int fd, const char *name, GError **error)
{
    if (fd >= 0) {
        g_array_append_val(offload->descriptors, fd);
        return true;
    }
    g_autofree char *action = g_strconcat("attach a BPF program to ", name, NULL);
    return ebpf_fail(error, action);
}

static bool attach_raw(const struct program *program, GBytes *(*generate)(const struct program *),
                       const char *name, GError **error)
{
    int fd = load(program, generate, error);
    return fd >= 0 && keep_link(program->offload, bpf_raw_tracepoint_open(name, fd), name, error);
}

/* Raw tracepoints, unlike those of syscalls:*, spend no time on filling in a record. */
static bool attach_calls(struct offload *offload, int32_t first_site, GError **error)
{
    bool is_exit = first_site == FIRST_EXIT_SITE, is_needed = false;
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    for (int32_t number = first_site; number < first_site + SYSCALL_NUMBERS; number++) {
        if (offload->sites->pdata[number])
            g_ptr_array_add(sites, offload->sites->pdata[number]);
        is_needed |= offload->sites->pdata[number] || entry_to_complete(offload, number);
    }
    struct program program = {offload, BPF_PROG_TYPE_RAW_TRACEPOINT,
                              is_exit ? "pavcore_exit" : "pavcore_entry", sites};
    if (!is_needed)
        return true;
    if (!add_buffers(&program, (const struct site **)offload->sites->pdata, FIRST_OTHER_SITE))
        return ebpf_fail(error, "make a BPF map");
    return attach_raw(&program, is_exit ? generate_exits : generate_entries,
                      is_exit ? "sys_exit" : "sys_enter", error);
}

static bool attach_thread_exit(struct offload *offload, GError **error)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    struct program program = {offload, BPF_PROG_TYPE_RAW_TRACEPOINT, "pavcore_threads", none};
    FOR_EACH (const struct taken, taken, offload->taken)
        if (taken->is_by_thread)
            return attach_raw(&program, generate_thread_exit, "sched_process_exit", error);
    return true;
}

int programs_load(struct offload *offload, struct site *site, GError **error)
{
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    g_ptr_array_add(sites, site);
    struct program program = {offload,
                              site->probe ? BPF_PROG_TYPE_KPROBE : BPF_PROG_TYPE_TRACEPOINT,
                              site->probe ? "pavcore_probe" : "pavcore_event", sites};
    if (add_buffers(&program, (const struct site **)sites->pdata, 1))
        return load(&program, generate_single, error);
    ebpf_fail(error, "make a BPF map");
    return -1;
}

/* A string literal often lies in a page that the target has not read yet. Only a program that may
 * sleep can fault it in, and such a one can neither output samples nor call the walkers. Where the
 * kernel refuses it, those texts count as unread. */
int programs_load_toucher(struct offload *offload, const struct site *site)
{
    if (site->capacity == site->fixed_size)
        return 0;
    struct code code;
    code_init(&code);
    code_label done = code_new_label(&code);
    code_move(&code, CONTEXT, R1);
    require_target(&code, offload, done);
    capture_touch_texts(&code, site);
    code_place(&code, done);
    leave(&code);
    struct program program = {offload, BPF_PROG_TYPE_KPROBE, "pavcore_touch",
                              .flags = BPF_F_SLEEPABLE};
    int fd = load_code(&program, finish(&code));
    return MAX(fd, 0);
}

/* The program runs for the whole machine, whoever the event is opened on, and enabled or not. */
static bool attach_tracepoint(struct offload *offload, struct site *site, GError **error)
{
    int program = programs_load(offload, site, error);
    if (program < 0)
        return false;
    struct perf_event_attr attr = attr_new(PERF_TYPE_TRACEPOINT, site->tracepoint->id);
    int fd = attr_open(&attr, 0, -1, -1);
    return keep_link(offload, fd, site->event->name, error) &&
           (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) == 0 ||
            keep_link(offload, -1, site->event->name, error));
}

bool programs_attach(struct offload *offload, GError **error)
{
    if (!attach_thread_exit(offload, error) || !attach_calls(offload, FIRST_EXIT_SITE, error) ||
        !attach_calls(offload, FIRST_ENTRY_SITE, error))
        return false;
    for (guint i = FIRST_OTHER_SITE; i < offload->sites->len; i++) {
        struct site *site = offload->sites->pdata[i];
        if (!site->probe && !attach_tracepoint(offload, site, error))
            return false;
    }
    return true;
}
