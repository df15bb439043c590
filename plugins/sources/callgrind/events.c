#include "events.h"

#define NUMBER(name_, help_, ...)                                                                  \
    PAV_FIELD(.name = (name_), .kind = PAV_UINT, .help = (help_), __VA_ARGS__)
#define TEXT(name_, help_, ...)                                                                    \
    PAV_FIELD(.name = (name_), .kind = PAV_TEXT, .help = (help_), __VA_ARGS__)
#define FLAG(name_, help_) PAV_FIELD(.name = (name_), .kind = PAV_BOOL, .help = (help_))

#define PROCESS_FIELDS                                                                             \
    NUMBER("run", "The file's number, from 1; live, 2 if a good command ran before"),              \
        NUMBER("pid", NULL, .role = PAV_ROLE_PID),                                                 \
        TEXT("program", "The first word of the process's command", .role = PAV_ROLE_COMM)
#define POSITION_FIELDS                                                                            \
    TEXT("object", "The executable or library"), TEXT("function", NULL),                           \
        FLAG("nested", "Whether the function was on the stack already"), TEXT("file", NULL),       \
        NUMBER("line", NULL), NUMBER("address", "In the object", .flags = PAV_FIELD_HEX)

enum { N_PROCESS_FIELDS = 3, MAX_FIELDS = 16 };

static const struct pav_field instruction_fields[] = {
    PROCESS_FIELDS,
    POSITION_FIELDS,
    NUMBER("count", "How often it ran", .flags = PAV_FIELD_DEFAULT),
    NUMBER("syscalls", "The system calls that it made"),
    {0},
};

static const struct pav_field jump_fields[] = {
    PROCESS_FIELDS,
    POSITION_FIELDS,
    NUMBER("count", "How often it was taken", .flags = PAV_FIELD_DEFAULT),
    NUMBER("target", "The address that it went to", .flags = PAV_FIELD_HEX),
    {0},
};

static const struct pav_field call_fields[] = {
    PROCESS_FIELDS,
    POSITION_FIELDS,
    NUMBER("count", "How many calls there were", .flags = PAV_FIELD_DEFAULT),
    NUMBER("target", "The callee's address", .flags = PAV_FIELD_HEX),
    TEXT("callee", NULL),
    TEXT("callee_object", NULL),
    FLAG("callee_nested", "Whether the callee was on the stack already"),
    NUMBER("instructions", "All that ran within those calls"),
    NUMBER("syscalls", "The system calls within them"),
    {0},
};

static const struct pav_field dump_fields[] = {
    PROCESS_FIELDS,
    TEXT("arguments", "The rest of the command"),
    NUMBER("instructions", NULL, .flags = PAV_FIELD_DEFAULT),
    NUMBER("syscalls", NULL),
    FLAG("jumps", "Whether jumps were counted"),
    {0},
};

int32_t events_declare(struct events *events, struct pav_instance *self, uint32_t flags)
{
    static const struct pav_declaration declarations[N_RECORD_KINDS] = {
        [RECORD_INSTRUCTION] = {.name = EVENT_PREFIX "instruction",
                                .help = "An instruction that ran; it may have several rows",
                                .fields = instruction_fields},
        [RECORD_JUMP] = {.name = EVENT_PREFIX "jump",
                         .help = "A jump that was taken",
                         .fields = jump_fields},
        [RECORD_CALL] = {.name = EVENT_PREFIX "call",
                         .help = "The calls from one place to one function",
                         .fields = call_fields},
        [RECORD_DUMP] = {.name = EVENT_PREFIX "dump",
                         .help = "What a process counted up to a fork, an exec or its end",
                         .fields = dump_fields},
    };
    if (events->writer)
        return PAV_OK;
    events->self = self;
    events->writer = pav_writer_new(self);
    for (enum record_kind kind = 0; kind < N_RECORD_KINDS; kind++) {
        struct pav_declaration declaration = declarations[kind];
        declaration.size = sizeof declaration;
        declaration.flags = flags;
        events->declared[kind] = self->host->declare(self, &declaration);
        if (!events->declared[kind])
            return PAV_ERROR;
    }
    return PAV_OK;
}

void events_clear(struct events *events)
{
    pav_writer_free(events->writer);
}

static struct pav_value text_or_none(const char *text)
{
    return pav_text(*text ? text : NULL);
}

static struct pav_value number_or_none(uint64_t number)
{
    return number ? pav_uint(number) : pav_none();
}

static struct pav_value *put_position(struct pav_value *value, const struct position *position)
{
    *value++ = text_or_none(position->object);
    *value++ = text_or_none(position->function);
    *value++ = pav_bool(position->nested);
    *value++ = text_or_none(position->file);
    *value++ = number_or_none(position->line);
    *value++ = number_or_none(position->address);
    return value;
}

static struct pav_value *put_cost(struct pav_value *value, struct cost cost)
{
    *value++ = pav_uint(cost.instructions);
    *value++ = pav_uint(cost.syscalls);
    return value;
}

static bool emit_record(void *context, const struct record *record)
{
    struct events *events = context;
    struct pav_value values[MAX_FIELDS] = {pav_uint(events->run), number_or_none(record->pid),
                                           text_or_none(record->program)};
    struct pav_value *value = values + N_PROCESS_FIELDS;
    if (record->kind == RECORD_DUMP) {
        *value++ = pav_text(record->arguments);
        *put_cost(value, record->cost) = pav_bool(record->has_jumps);
    } else if (record->kind == RECORD_INSTRUCTION) {
        put_cost(put_position(value, &record->at), record->cost);
    } else {
        value = put_position(value, &record->at);
        *value++ = pav_uint(record->count);
        *value++ = number_or_none(record->target.address);
    }
    if (record->kind == RECORD_CALL) {
        *value++ = text_or_none(record->target.function);
        *value++ = text_or_none(record->target.object);
        *value++ = pav_bool(record->target.nested);
        put_cost(value, record->cost);
    }
    int32_t status =
        pav_writer_add(events->writer, events->declared[record->kind], events->time, values, NULL);
    /* A live run is stopping by the time that there is anything to read. */
    return status == PAV_OK || (events->self->run->flags & PAV_RUN_LIVE);
}

void events_emit_file(struct events *events, struct line_reader *lines, const char *name,
                      uint64_t run)
{
    struct pav_instance *self = events->self;
    events->run = run;
    g_autofree char *problem = parse_callgrind(lines, emit_record, events);
    pav_writer_flush(events->writer);
    pav_count(self->host->counter(self, problem ? "bad-files" : "files"), 1);
    if (problem)
        pav_log(self, PAV_LOG_ERROR, "%s:%s; the rest of it is left out, so record it again", name,
                problem);
    if (problem || (!(self->run->flags & PAV_RUN_LIVE) && pav_wait_for_stop(self, 0)))
        self->host->lose(self, events->time, 0);
}
