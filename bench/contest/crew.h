// A crew: the threads of an experiment about waiting. It places them, gives
// them their waiting policy and states, runs them as a window's load, and
// reports their operations.
//
//     if (crew_start(&crew, trial) && ...build... && window_measure(&crew.window))
//         crew_report(&crew);
//     crew_finish(&crew);
#pragma once

#include "bench/contest/choices.h"
#include "bench/contest/tally.h"
#include "bench/controls/controls.h"
#include "bench/placement.h"
#include "bench/window.h"
#include "locks/loop.h"

#define SECTION_MAX_NS 1000000000
// How much longer than planned work can take at the slowest duty and P-state.
#define SLOWDOWN_MAX 64
// A turn can cost this much beside its section: a wake-up, say, or a switch of threads.
#define TURN_NS 10000

// clang-format off
#define CREW_PARAMS WAIT_PARAMS("pause", NULL)

// `waits` says where the policy and its states apply.
#define WAIT_PARAMS(policy, waits) \
    {"wait", &choice_type, policy, "How a thread waits", .choice_at = policy_name, \
     .applies = (waits), .bare = true}, \
    {"cstate", &cstate_type, "0x00", "The C-state to wait in: a hint, a name such as C6, or all", \
     .applies = policy_takes_cstate}, \
    {"interrupt_break", &choice_type, "off", "Let masked interrupts end an MWAIT", \
     .choices = off_and_on, .applies = policy_takes_cstate}, \
    PLACEMENT_PARAMS, \
    {"wait_duty", &duty_type, "none", "The duty cycle while a thread waits", .applies = (waits)}, \
    {"wait_pstate", &pstate_type, "none", "The P-state while a thread waits", .applies = (waits)}, \
    {"wait_after", &duration_type, "0", "Spin this long before changing state or sleeping", \
     .max = SECTION_MAX_NS, .applies = (waits)}, \
    {"timeslice", &timeslice_type, "none", "Preempt a thread after this long", \
     .min = 100000, .max = SECTION_MAX_NS, .scenario = true}

// For an experiment whose loop goes by after_work and after_step.
#define OVERLAP_PARAM \
    {"overlap", &choice_type, "off", "Let the processor run the atomics underneath the work", \
     .choices = off_and_on, .scenario = true, .formerly = "on"}

#define CREW_METRICS \
    {"ops", METRIC_COUNT, "ops", "Operations, all threads together"}, \
    {"ops_per_s", METRIC_REAL, "ops/s", "Throughput", \
     .label = "throughput", .role = AS_THROUGHPUT}, \
    {"ops_per_joule", METRIC_REAL, "ops/J", "Efficiency, by the packages' energy", \
     .label = "efficiency", .role = AS_EFFICIENCY}, \
    {"fairness", METRIC_REAL, "", "Jain's index of thread_ops: 1 is fair, 1/threads is not", \
     .role = AS_FAIRNESS, .better = BETTER_HIGHER}, \
    {"most_over_fewest", METRIC_REAL, "", "The most operations of a thread over the fewest, or over 1", \
     .label = "most over fewest operations", .better = BETTER_LOWER}, \
    {"thread_ops", METRIC_SERIES, "ops", "Operations of each thread", \
     .role = AS_PER_THREAD}, \
    {"state_changes_per_op", METRIC_REAL, "", "Changes of duty or P-state for each operation"}, \
    {"wait_mhz", METRIC_REAL, "MHz", "Effective frequency while waiting"}, \
    {"wait_ways", METRIC_TEXT, "", "The ways that `adaptive` picked, with their measured costs"}
// clang-format on

extern const char *const crew_chart_metrics[];

struct crew;

// What a thread does in a spell, after worker_start.
typedef void crew_loop(struct crew *crew, unsigned thread);

// What draws a crew's end out, beyond the sections `cs` and `ncs` that it may declare.
struct crew_pace {
    uint64_t turn_ns; // further work in each operation, generously
    bool guessed;     // that work is the user's, and may take any time
    uint64_t backlog; // further `ncs` that a thread may have left to do at the deadline
    // If the threads queue, and each with operations calls worker_continues: a usual turn's length.
    // They then get a lead-in.
    bool queues;
    uint64_t usual_turn_ns;
};

struct crew {
    struct window window;

    // Set by the experiment before crew_start.
    crew_loop *loop;
    bool blocks;            // its threads give up the processor under any busy policy
    bool lone_holder;       // only thread 0 ever enters hold_pstate
    unsigned servers;       // the first threads, which do no operations of their own
    unsigned state_threads; // the first threads, which get thread_duty and thread_pstate; 0 means 1
    struct crew_pace pace;

    // Set by crew_start.
    unsigned threads;
    struct wait_setup waiting;
    struct worker **workers; // each with its waiter, and the point's cs and ncs
    struct crew_member *members;
    const struct state_switch *const *thread_state;
    uint64_t *measured_ops; // by thread

    struct tally *waiting_tallies, *holding_tallies; // by thread, in a pass that keeps them
};

// Skips the trial if the point makes no sense here; else prepares the window.
bool crew_start(struct crew *crew, struct trial *trial);

// Runs another loop for a time, after the window. False if the trial has failed.
bool crew_pass(struct crew *crew, crew_loop *loop, uint64_t duration_ns);

// The same as a window_audited_pass, under the point's own SMIs or stalls.
bool crew_profile_pass(struct crew *crew, crew_loop *loop);

// Sets the metrics of CREW_METRICS, all but wait_mhz. `ops` are those that
// count; usually crew_ops.
void crew_report(const struct crew *crew, uint64_t ops);
uint64_t crew_ops(const struct crew *crew);

// If the point changes states: measures the frequency while waiting, in a short
// pass of `loop`, and has it judged. With `holds`, the same for the spans that
// the loop marks as holding.
void crew_judge_phases(struct crew *crew, crew_loop *loop, bool holds);

// Whether the thread's present spell is a measured one.
bool crew_measuring(const struct crew *crew, unsigned thread);

void crew_finish(struct crew *crew);

// Threads are dealt to the processors in turn.
static inline unsigned crew_cpu(const struct crew *crew, unsigned thread)
{
    return crew->window.cpus[thread % crew->window.cpu_count];
}

// For span_begin and span_end. NULL in the window.
static inline struct tally *crew_waiting(const struct crew *crew, unsigned thread)
{
    return crew->waiting_tallies ? &crew->waiting_tallies[thread] : NULL;
}

static inline struct tally *crew_holding(const struct crew *crew, unsigned thread)
{
    return crew->holding_tallies ? &crew->holding_tallies[thread] : NULL;
}

// A table by processor of what `switch_of` gives for the workers; NULL if it gives nothing.
const struct state_switch *const *crew_states(struct crew *crew,
                                              const struct state_switch *(*switch_of)(unsigned));

// How long the threads may go on past a deadline, at full speed: all may be
// queued then, and each gets one more turn.
uint64_t crew_paced_tail_us(const struct trial *trial, struct crew_pace pace);
uint64_t crew_paced_longest_us(const struct trial *trial, struct crew_pace pace);

// The same for a crew with no pace of its own. The second is for struct experiment.
uint64_t crew_tail_us(const struct trial *trial);
uint64_t crew_longest_us(const struct trial *trial);

// For least_duration_ns: where the threads take `round_ns` to have one turn each, and work side by
// side for up to `outside_ns` between two.
uint64_t crew_least_ns(const struct trial *trial, uint64_t round_ns, uint64_t outside_ns);

// One of the crew's optional parameters: cs, ncs and overlap. NULL if the point has none.
const struct value *crew_value(const struct trial *trial, const char *name);

// Of a section's parameter; 0 if it does not apply.
uint64_t section_mean_ns(const struct value *section);

// That `cs` or `ncs` can draw.
uint64_t crew_longest_section_ns(const struct trial *trial);
