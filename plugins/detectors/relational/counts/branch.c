/* Walks back from a ratio's place along the flows that grew most. If the good run had the same
 * machine code, its jumps are compared. Otherwise its lines are. */
#include "branch.h"

#include <math.h>
#include <stdlib.h>

#include "detectors/relational/thresholds.h"

#define MAX_STEPS 2000
#define MIN_EXITS 0.25

struct walker {
    const struct graph *graph;
    const struct ratio *ratio;
    const struct machine_function *bad;
    const struct machine_function *good; /* Its twin, or NULL. */
    bool *visited;
};

/* How often a jump ran, and how often it went one way. */
struct outcome {
    double ran[N_RUNS];
    double went[N_RUNS];
};

static int compare_ordinals(const void *a, const void *b)
{
    return COMPARE(((const struct instruction *)a)->ordinal,
                   ((const struct instruction *)b)->ordinal);
}

static const struct instruction *in_twin(const struct walker *walker, uint32_t index)
{
    const GArray *all = walker->good->instructions;
    return bsearch(instruction_at(walker->bad, index), all->data, all->len,
                   sizeof(struct instruction), compare_ordinals);
}

static double flow_in_twin(const struct walker *walker, const struct flow *flow)
{
    if (!walker->good)
        return 0;
    const struct instruction *from = in_twin(walker, flow->from);
    const struct instruction *to = in_twin(walker, flow->to);
    FOR_ELEMENTS (const struct flow, other, walker->good->flows) {
        if (instruction_at(walker->good, other->from) == from &&
            instruction_at(walker->good, other->to) == to)
            return other->count;
    }
    return 0;
}

/* The flow into an instruction that grew most. The way into a loop is its header's rarest. */
static const struct flow *step_back(const struct walker *walker, uint32_t to, bool leaves_loop)
{
    const struct flow *best = NULL;
    double most = 0;
    FOR_ELEMENTS (const struct flow, flow, walker->bad->flows) {
        if (flow->to != to || walker->visited[flow->from])
            continue;
        double merit = leaves_loop ? -flow->count : flow->count - flow_in_twin(walker, flow);
        if (!best || merit > most) {
            best = flow;
            most = merit;
        }
    }
    return best;
}

static struct outcome outcome_of_jump(const struct walker *walker, const struct flow *flow)
{
    const struct instruction *good = in_twin(walker, flow->from);
    return (struct outcome){
        {good ? good->count : 0, instruction_at(walker->bad, flow->from)->count},
        {flow_in_twin(walker, flow), flow->count}};
}

static double count_line(const struct walker *walker, enum run run, uint32_t number)
{
    const struct location *location = locations_at(walker->graph->locations, number);
    return graph_line_count(walker->graph, run, location->function, location->offset);
}

/* `reached` is the line that the flow leads to. It has to be one that ran for no other reason. */
static struct outcome outcome_of_lines(const struct walker *walker, const struct flow *flow,
                                       uint32_t reached)
{
    const struct instruction *jump = instruction_at(walker->bad, flow->from);
    struct outcome outcome = {{count_line(walker, GOOD, jump->location), jump->count},
                              {count_line(walker, GOOD, reached), flow->count}};
    bool is_comparable = count_line(walker, BAD, jump->location) == jump->count &&
                         count_line(walker, BAD, reached) == flow->count &&
                         outcome.went[GOOD] <= outcome.ran[GOOD] && reached != jump->location;
    return is_comparable ? outcome : (struct outcome){0};
}

/* A loop runs twice as long when it ends half as often. Half a count stands for none. */
static double rise_of(const struct outcome *outcome, bool is_loop)
{
    double fractions[N_RUNS];
    for (enum run run = GOOD; run < N_RUNS; run++) {
        double count = is_loop ? outcome->ran[run] - outcome->went[run] : outcome->went[run];
        fractions[run] = fmax(count, 0.5) / outcome->ran[run];
    }
    if (outcome->went[BAD] / outcome->ran[BAD] <= outcome->went[GOOD] / outcome->ran[GOOD])
        return 0;
    return is_loop ? fractions[GOOD] / fractions[BAD] : fractions[BAD] / fractions[GOOD];
}

static struct changed_branch walk_back(const struct walker *walker, uint32_t at)
{
    const struct ratio *ratio = walker->ratio;
    bool is_loop = ratio->kind == RATIO_ITERATIONS;
    struct changed_branch best = {LOCATION_NONE};
    double greatest = MIN_RISE;
    uint32_t reached = ratio->edge->origin.location;
    for (unsigned step = 0; step < MAX_STEPS; step++) {
        walker->visited[at] = true;
        const struct flow *flow = step_back(walker, at, step == 0 && ratio->kind == RATIO_ENTRIES);
        if (!flow)
            break;
        const struct instruction *jump = instruction_at(walker->bad, flow->from);
        if (instruction_at(walker->bad, at)->location != jump->location)
            reached = instruction_at(walker->bad, at)->location;
        at = flow->from;
        struct outcome outcome =
            walker->good ? outcome_of_jump(walker, flow) : outcome_of_lines(walker, flow, reached);
        if (!(jump->flags & INSTRUCTION_TRANSFERS) || outcome.ran[GOOD] <= 0 ||
            outcome.ran[BAD] <= 0)
            continue;
        /* A loop may have other ways out, and this may have been a rare one all along. */
        bool matters = !is_loop || outcome.ran[GOOD] - outcome.went[GOOD] >=
                                       MIN_EXITS * ratio->references[GOOD];
        if (matters && rise_of(&outcome, is_loop) >= greatest) {
            greatest = rise_of(&outcome, is_loop);
            best = (struct changed_branch){
                jump->location,
                {outcome.went[GOOD] / outcome.ran[GOOD], outcome.went[BAD] / outcome.ran[BAD]}};
        }
        /* From here on back, the code ran no more often than the ratio's references. */
        if (outcome.ran[BAD] / outcome.ran[GOOD] <=
            MIN_RISE * ratio->references[BAD] / ratio->references[GOOD])
            break;
    }
    return best;
}

struct changed_branch branch_find(const struct graph *graph, const struct ratio *ratio)
{
    struct origin origin = ratio->edge->origin;
    if (ratio->kind == RATIO_LIBRARY || ratio->kind == RATIO_DEPTH)
        return (struct changed_branch){LOCATION_NONE};
    g_autofree bool *visited = g_new0(bool, origin.function->instructions->len);
    struct walker walker = {graph, ratio, origin.function,
                            changes_twin(graph->changes, origin.function), visited};
    return walk_back(&walker, origin.instruction);
}
