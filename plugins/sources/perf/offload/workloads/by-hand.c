/* by-hand rare|slow|count COMMAND...: runs a command under those programs of by-hand.bpf.c. It is
 * what the benchmarks hold generated programs against. */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/bpf/loader.h"

extern const struct ebpf_image by_hand_bpf;

int main(int argc, char **argv)
{
    struct bpf_object *object = bpf_object__open_mem(by_hand_bpf.bytes, by_hand_bpf.size, NULL);
    if (argc < 3 || !object || bpf_object__load(object) != 0)
        return 1;
    for (struct bpf_program *program = NULL; (program = bpf_object__next_program(object, program));)
        if (strncmp(bpf_program__name(program), argv[1], strlen(argv[1])) == 0 &&
            !bpf_program__attach(program))
            return 1;
    pid_t child = fork();
    if (child == 0) {
        uint64_t state[2] = {getpid()};
        bpf_map__update_elem(bpf_object__find_map_by_name(object, ".bss"), &(uint32_t){0},
                             sizeof(uint32_t), state, sizeof state, BPF_ANY);
        execvp(argv[2], argv + 2);
        _exit(127);
    }
    int status;
    return child < 0 || waitpid(child, &status, 0) < 0 || status != 0;
}
