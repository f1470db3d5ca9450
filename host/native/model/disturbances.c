// What is planted to get in a measurement's way: SMIs, interrupts and noise.
#include <math.h>
#include <stdlib.h>

#include "host/native/model/energy.h"
#include "host/native/model/plants.h"
#include "host/native/model/timeline.h"

double power_noise = 1;
static double job_noise = 1;
static unsigned short random_state[3];

// Log-normal with a mean of 1, so that it is never negative and adds no bias.
static double noise_factor(double sigma)
{
    if (sigma <= 0)
        return 1;
    double radius = sqrt(-2 * log(1 - erand48(random_state)));
    double normal = radius * cos(2 * M_PI * erand48(random_state));
    return exp(sigma * normal - sigma * sigma / 2);
}

double work_noise(void)
{
    return job_noise * noise_factor(plants.jitter);
}

void disturbances_begin_job(void)
{
    job_noise = noise_factor(plants.noise);
    if (plants.power_noise <= 0)
        return;
    power_noise = noise_factor(plants.power_noise);
    EACH_CORE (core)
        energy_update_core(core);
    EACH_PACKAGE (package)
        energy_update_package(package);
}

void smi_raise(void)
{
    model.smis++;
    timeline_stall(ps_from_ns(plants.smi_ns));
}

static void periodic_smi(void *timer)
{
    smi_raise();
    timer_start(timer, ps_from_ns(plants.smi_every_ns));
}

static void periodic_interrupt(void *timer)
{
    model.interrupts++;
    timeline_stall(ps_from_ns(plants.interrupt_ns));
    timer_start(timer, ps_from_ns(plants.interrupt_every_ns));
}

bool cpu_interrupts(uint64_t *count)
{
    spend(1);
    catch_up();
    *count = model.interrupts;
    return true;
}

static void start_periodic(struct event *timer, double every_ns, double length_ns, const char *name)
{
    if (every_ns <= 0)
        return;
    if (every_ns <= length_ns)
        reject("%s_every_ns must be above %s_ns, or nothing else would run", name, name);
    timer_start(timer, ps_from_ns(every_ns));
}

void disturbances_init(void)
{
    static struct event smi = {.fire = periodic_smi, .owner = &smi};
    static struct event interrupt = {.fire = periodic_interrupt, .owner = &interrupt};
    start_periodic(&smi, plants.smi_every_ns, plants.smi_ns, "smi");
    start_periodic(&interrupt, plants.interrupt_every_ns, plants.interrupt_ns, "interrupt");

    // Spread over the state, so that neighbouring seeds do not start alike.
    uint64_t seed = ((uint64_t)plants.seed + 1) * UINT64_C(0x9E3779B97F4A7C15);
    for (unsigned i = 0; i < ARRAY_SIZE(random_state); i++)
        random_state[i] = (unsigned short)(seed >> 16 * (i + 1));
}
