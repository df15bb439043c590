#include "loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "trimmed-btf.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

/* libbpf would print the verifier's whole log among the findings. */
static int print_if_debugging(enum libbpf_print_level level, const char *format, va_list arguments)
    G_GNUC_PRINTF(2, 0);
static int print_if_debugging(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level == LIBBPF_WARN && g_getenv("PAVCORE_DEBUG_BPF")
               ? vfprintf(stderr, format, arguments)
               : 0;
}

static bool is_capable(unsigned capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static bool is_locked_down(void)
{
    g_autofree char *modes = NULL;
    return g_file_get_contents("/sys/kernel/security/lockdown", &modes, NULL, NULL) &&
           strstr(modes, "[confidentiality]");
}

static const char *explain_denial(void)
{
    if (!is_capable(CAP_SYS_ADMIN) && !(is_capable(CAP_BPF) && is_capable(CAP_PERFMON)))
        return geteuid() == 0 ? "this root lacks CAP_BPF or CAP_PERFMON; start the container with "
                                "`--cap-add BPF --cap-add PERFMON`"
                              : "BPF takes CAP_BPF and CAP_PERFMON; run pavcore with sudo";
    if (is_locked_down())
        return "the kernel is locked down for confidentiality; boot it with lockdown=integrity";
    return "a user namespace, a seccomp filter or a security module forbids BPF; run pavcore on "
           "the host, or allow it the system call bpf";
}

char *ebpf_explain(int cause)
{
    switch (cause) {
    case EPERM:
        return g_strdup(explain_denial());
    case ENOSYS:
        return g_strdup("the system call bpf is missing; use a kernel with CONFIG_BPF_SYSCALL, or "
                        "allow it in the container's seccomp filter");
    case EMFILE:
        return g_strdup_printf("%s; raise `ulimit -n`", g_strerror(cause));
    case ENOMEM:
        return g_strdup("there is no memory for BPF maps; raise the limit of pavcore's cgroup");
    default:
        return g_strdup_printf("%s; the kernel may be older than Linux 6.1, or lack "
                               "CONFIG_BPF_EVENTS, and PAVCORE_DEBUG_BPF=1 prints its reason",
                               g_strerror(cause));
    }
}

bool ebpf_fail(GError **error, const char *action)
{
    int cause = errno;
    g_autofree char *why = ebpf_explain(cause);
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "cannot %s: %s", action, why);
    return false;
}

static bool refuse(GError **error, const char *action, const char *name, int cause)
{
    g_autofree char *why = ebpf_explain(cause);
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause),
                "cannot %s the BPF program %s: %s", action, name, why);
    return false;
}

bool ebpf_check(GError **error)
{
    /* Its helper takes all that the real programs need: privilege, no lockdown, and Linux 5.5. */
    static const struct bpf_insn trial[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10},
        {.code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8},
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2, .imm = 8},
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3},
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel},
        {.code = BPF_JMP | BPF_EXIT},
    };
    libbpf_set_print(print_if_debugging);
    int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "pavcore_trial", "Dual MIT/GPL", trial,
                           G_N_ELEMENTS(trial), NULL);
    if (fd < 0) {
        g_autofree char *why = ebpf_explain(is_locked_down() ? EPERM : -fd);
        g_set_error_literal(error, G_FILE_ERROR, g_file_error_from_errno(-fd), why);
        return false;
    }
    close(fd);
    if (access(KERNEL_BTF, R_OK) == 0)
        return true;
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                        "there is no " KERNEL_BTF "; use a kernel with CONFIG_DEBUG_INFO_BTF");
    return false;
}

static struct bpf_object *open_object(const struct ebpf_image *image, const char *btf_path,
                                      GError **error)
{
    libbpf_set_print(print_if_debugging);
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = image->name,
                .btf_custom_path = btf_path);
    struct bpf_object *object = bpf_object__open_mem(image->bytes, image->size, &options);
    if (!object)
        refuse(error, "open", image->name, errno);
    return object;
}

struct bpf_object *ebpf_open(const struct ebpf_image *image, GError **error)
{
    return open_object(image, NULL, error);
}

struct bpf_object *ebpf_open_trimmed(const struct ebpf_image *image, int *btf_fd, GError **error)
{
    struct bpf_object *object = ebpf_open(image, error);
    *btf_fd = object ? trimmed_btf_open(KERNEL_BTF, bpf_object__btf(object)) : -1;
    if (*btf_fd < 0)
        return object;
    bpf_object__close(object);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", *btf_fd);
    return open_object(image, path, error);
}

bool ebpf_load(struct bpf_object *object, GError **error)
{
    int result = bpf_object__load(object);
    return result == 0 || refuse(error, "load", bpf_object__name(object), -result);
}

void ebpf_choose(struct bpf_object *object, const char *program, bool is_wanted)
{
    bpf_program__set_autoload(bpf_object__find_program_by_name(object, program), is_wanted);
}

bool ebpf_share_map(struct bpf_object *object, const char *map, int fd, GError **error)
{
    return bpf_map__reuse_fd(bpf_object__find_map_by_name(object, map), fd) == 0 ||
           refuse(error, "share a map with", bpf_object__name(object), errno);
}

static void destroy_link(void *link)
{
    bpf_link__destroy(link);
}

GPtrArray *ebpf_links_new(void)
{
    return g_ptr_array_new_with_free_func(destroy_link);
}

bool ebpf_attach(struct bpf_object *object, GPtrArray *links, GError **error)
{
    for (struct bpf_program *program = NULL;
         (program = bpf_object__next_program(object, program));) {
        const char *section = bpf_program__section_name(program);
        if (!bpf_program__autoload(program) || !strchr(section, '/') ||
            bpf_program__expected_attach_type(program) == BPF_TRACE_ITER)
            continue;
        struct bpf_link *link = bpf_program__attach(program);
        if (!link)
            return refuse(error, "attach", section, errno);
        g_ptr_array_add(links, link);
    }
    return true;
}

static bool read_to_end(int fd)
{
    /* The kernel gives up the CPU now and then with EAGAIN. */
    char nothing;
    ssize_t result;
    while ((result = read(fd, &nothing, sizeof nothing)) < 0 && (errno == EAGAIN || errno == EINTR))
        continue;
    return result == 0;
}

bool ebpf_iterate(struct bpf_program *program, GError **error)
{
    struct bpf_link *link = bpf_program__attach(program);
    int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
    bool is_done =
        (fd >= 0 && read_to_end(fd)) || refuse(error, "run", bpf_program__name(program), errno);
    if (fd >= 0)
        close(fd);
    bpf_link__destroy(link);
    return is_done;
}

uint64_t ebpf_count_skipped_by_fd(int program)
{
    struct bpf_prog_info info = {0};
    uint32_t size = sizeof info;
    return bpf_obj_get_info_by_fd(program, &info, &size) == 0 ? info.recursion_misses : 0;
}

uint64_t ebpf_count_skipped(const struct bpf_object *object)
{
    uint64_t total = 0;
    for (struct bpf_program *program = NULL; (program = bpf_object__next_program(object, program));)
        if (bpf_program__autoload(program))
            total += ebpf_count_skipped_by_fd(bpf_program__fd(program));
    return total;
}
