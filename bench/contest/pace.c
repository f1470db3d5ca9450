// How long a crew takes to stop, and so how long its window has to be.
#include "bench/contest/crew.h"
#include "bench/lengths.h"

// Every queued thread has a turn after the deadline, however unfair the lock. In ten rounds that
// is at most a tenth of all turns.
#define ROUNDS_AT_LEAST 10
// Threads that work side by side stop up to one such stretch apart: 1% of the window.
#define STRETCHES_AT_LEAST 100

const struct value *crew_value(const struct trial *trial, const char *name)
{
    return trial_declares(trial, name) ? trial_value(trial, name) : NULL;
}

static uint64_t same_ns(uint64_t ns)
{
    return ns;
}

uint64_t section_mean_ns(const struct value *section)
{
    struct length length = length_in(same_ns, section);
    return length_mean(&length);
}

static uint64_t longest_ns(const struct value *section)
{
    return section ? section->high : 0;
}

static uint64_t threads_on_one(const struct trial *trial)
{
    uint64_t processors = MAX(placement_size(trial), 1);
    return (trial_number(trial, "threads") + processors - 1) / processors;
}

// The time in which the threads of one processor have a slice each.
static uint64_t slices_ns(const struct trial *trial)
{
    uint64_t sharing = threads_on_one(trial);
    return sharing > 1 ? sharing * trial_number(trial, "timeslice") : 0;
}

uint64_t crew_longest_section_ns(const struct trial *trial)
{
    return MAX(longest_ns(crew_value(trial, "cs")), longest_ns(crew_value(trial, "ncs")));
}

uint64_t crew_paced_tail_us(const struct trial *trial, struct crew_pace pace)
{
    // The next in line may first have to wait for all its neighbours' slices, which do not stretch.
    uint64_t turn_ns = longest_ns(crew_value(trial, "cs")) + TURN_NS + pace.turn_ns +
                       slices_ns(trial) / SLOWDOWN_MAX;
    uint64_t outside_ns = (1 + pace.backlog) * longest_ns(crew_value(trial, "ncs"));
    return (trial_number(trial, "threads") * turn_ns + threads_on_one(trial) * outside_ns) / 1000;
}

uint64_t crew_paced_longest_us(const struct trial *trial, struct crew_pace pace)
{
    return crew_paced_tail_us(trial, pace) * SLOWDOWN_MAX * 8;
}

uint64_t crew_tail_us(const struct trial *trial)
{
    return crew_paced_tail_us(trial, (struct crew_pace){0});
}

uint64_t crew_longest_us(const struct trial *trial)
{
    return crew_paced_longest_us(trial, (struct crew_pace){0});
}

uint64_t crew_least_ns(const struct trial *trial, uint64_t round_ns, uint64_t outside_ns)
{
    // A lone thread's last operation is measured whole.
    if (trial_number(trial, "threads") == 1)
        return 0;
    return MAX(ROUNDS_AT_LEAST * MAX(round_ns, slices_ns(trial)), STRETCHES_AT_LEAST * outside_ns);
}
