/* Writes what libiotrace would of processes that take turns to write 16 bytes, each to its own part
 * of one file.
 *
 *     iotrace-maker log|http PROCESSES WRITES_EACH
 *
 * As in a real log, each process's records come in blocks, and so out of time order. */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 3500, STEP_NS = 2000, CALL_NS = 700, FIRST_PID = 20000 };

#define EPOCH INT64_C(1700000000000000000)

struct call {
    const char *function;
    int pid;
    int64_t start;
    int64_t position; /* For lseek. */
};

static void put_record(const struct call *call)
{
    printf("{\"hostname\":\"node1\",\"pid\":%d,\"tid\":%d,\"function_name\":\"%s\","
           "\"time_start\":%" PRId64 ",\"time_end\":%" PRId64 ",\"return_state\":\"ok\","
           "\"wrapper\":{\"time_start\":%" PRId64 ",\"time_end\":%" PRId64 "},"
           "\"file_type\":{\"descriptor\":3},\"function_data\":{",
           call->pid, call->pid, call->function, call->start, call->start + CALL_NS,
           call->start - 100, call->start + CALL_NS + 100);
    if (strcmp(call->function, "open") == 0)
        printf("\"mode\":\"write_only\",\"creation\":[],\"status\":[],\"file_name\":\"shared.dat\","
               "\"id\":{\"device_id\":65024,\"inode_nr\":11}");
    else if (strcmp(call->function, "lseek") == 0)
        printf("\"relative_to\":\"beginning_of_file\",\"offset\":%" PRId64
               ",\"new_offset_relative_to_beginning_of_file\":%" PRId64,
               call->position, call->position);
    else
        printf("\"written_bytes\":16");
    printf("}}\r\n");
}

static void put_request(const struct call *call)
{
    char data[200] = "written_bytes=16u", body[1000];
    if (strcmp(call->function, "open") == 0)
        snprintf(data, sizeof data,
                 "file_name=\"shared.dat\",function_data_id_device_id=65024u,"
                 "function_data_id_inode_nr=11u");
    else if (strcmp(call->function, "lseek") == 0)
        snprintf(data, sizeof data, "new_offset_relative_to_beginning_of_file=%" PRId64 "i",
                 call->position);
    int length = snprintf(
        body, sizeof body,
        "libiotrace,functionname=%s,hostname=node1,jobname=job_iotrace.log,processid=%d,thread=%d "
        "hostname=\"node1\",pid=%di,tid=%di,function_name=\"%s\",time_start=%" PRId64
        "u,time_end=%" PRId64 "u,time_diff=%du,return_state=\"ok\",wrapper_time_start=%" PRId64
        "u,wrapper_time_end=0u,file_type_descriptor=3i,function_data_%s %" PRId64,
        call->function, call->pid, call->pid, call->pid, call->pid, call->function, call->start,
        call->start + CALL_NS, CALL_NS, call->start - 100, data, call->start + CALL_NS);
    printf("POST /api/v2/write?bucket=b&precision=ns&org=o HTTP/1.1\r\nHost: 127.0.0.1\r\n"
           "Accept: */*\r\nAuthorization: Token demo-token\r\nContent-Length: %d\r\n"
           "Content-Type: application/x-www-form-urlencoded\r\n\r\n%s",
           length, body);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    bool log = strcmp(argv[1], "log") == 0;
    int processes = (int)strtol(argv[2], NULL, 10);
    int64_t writes = strtoll(argv[3], NULL, 10), calls = writes + 2;
    for (int64_t block = 0; block < calls; block += BLOCK) {
        for (int process = processes - 1; process >= 0; process--) {
            for (int64_t i = block; i < block + BLOCK && i < calls; i++) {
                const char *function = i == 0 ? "open" : i == 1 ? "lseek" : "write";
                struct call call = {function, FIRST_PID + process,
                                    EPOCH + (i * processes + process) * STEP_NS,
                                    process * writes * 16};
                (log ? put_record : put_request)(&call);
            }
        }
    }
    return fflush(stdout) != 0;
}
