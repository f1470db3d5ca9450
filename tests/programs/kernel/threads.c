#include <fenv.h>
#include <linux/futex.h>
#include <sched.h>
#include <semaphore.h>
#include <time.h>

#include "tests/programs/kernel/checks.h"

#define MS INT64_C(1000000)

static int64_t now_ns(clockid_t clock)
{
    struct timespec time;
    EXPECT(!clock_gettime(clock, &time));
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static struct timespec at_ns(int64_t ns)
{
    return (struct timespec){ns / (1000 * MS), ns % (1000 * MS)};
}

static void check_timed_waits(void)
{
    sem_t never;
    sem_init(&never, 0, 0);
    for (clockid_t clock = CLOCK_REALTIME; clock <= CLOCK_MONOTONIC; clock++) {
        int64_t until = now_ns(clock) + 3 * MS;
        struct timespec limit = at_ns(until);
        REFUSED(sem_clockwait(&never, clock, &limit), ETIMEDOUT);
        EXPECT(now_ns(clock) >= until);
    }
    int64_t began = now_ns(CLOCK_MONOTONIC), used = now_ns(CLOCK_THREAD_CPUTIME_ID);
    EXPECT(!usleep(50000) && now_ns(CLOCK_MONOTONIC) - began >= 50 * MS);
    used = now_ns(CLOCK_THREAD_CPUTIME_ID) - used;
    EXPECT(used > 0 && used < now_ns(CLOCK_MONOTONIC) - began - 25 * MS);
    REFUSED(nanosleep(&(struct timespec){0, 1000 * MS}, NULL), EINVAL);
}

static uint32_t words[2];

static long futex(uint32_t *word, int operation, uint32_t value, long second_value, uint32_t third)
{
    return syscall(SYS_futex, word, operation, value, second_value, &words[1], third);
}

static void *wait_at_first_word(void *unused)
{
    EXPECT(!futex(words, FUTEX_WAIT_BITSET, 0, 0, 2));
    return unused;
}

static void check_futexes(void)
{
    REFUSED(futex(words, FUTEX_WAIT, 1, 0, 0), EAGAIN);
    pthread_t waiters[] = {start(wait_at_first_word, NULL), start(wait_at_first_word, NULL)};
    for (long moved = 0; moved < 2; sched_yield())
        moved += futex(words, FUTEX_CMP_REQUEUE, 0, 2, 0);
    // Under Linux a new thread can wake for no reason, and then waits at the first word again.
    do
        usleep(20000);
    while (futex(words, FUTEX_CMP_REQUEUE, 0, 2, 0));
    EXPECT(!futex(words, FUTEX_WAKE, 2, 0, 0) && !futex(&words[1], FUTEX_WAKE_BITSET, 2, 0, 1));
    EXPECT(futex(&words[1], FUTEX_WAKE_BITSET, 1, 0, 6) == 1);
    EXPECT(futex(words, FUTEX_WAKE_OP, 1, 1, FUTEX_OP(FUTEX_OP_ADD, 5, FUTEX_OP_CMP_EQ, 0)) == 1);
    EXPECT(words[1] == 5 && !join(waiters[0]) && !join(waiters[1]));
}

static pthread_mutex_t mutex;
static long counted;

static void *count_under_mutex(void *unused)
{
    for (int i = 0; i < 300; i++) {
        EXPECT(!pthread_mutex_lock(&mutex));
        long before = counted;
        sched_yield();
        counted = before + 1;
        EXPECT(!pthread_mutex_unlock(&mutex));
    }
    return unused;
}

static void *die_holding_mutex(void *unused)
{
    EXPECT(!pthread_mutex_lock(&mutex));
    return unused;
}

static void check_mutexes(void)
{
    for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++) {
        pthread_mutexattr_t attributes;
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_setprotocol(&attributes, protocol);
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
        EXPECT(!pthread_mutex_init(&mutex, &attributes));
        pthread_t threads[5];
        counted = 0;
        for (int i = 0; i < 5; i++)
            threads[i] = start(count_under_mutex, NULL);
        for (int i = 0; i < 5; i++)
            join(threads[i]);
        join(start(die_holding_mutex, NULL));
        EXPECT(counted == 1500 && pthread_mutex_lock(&mutex) == EOWNERDEAD);
        EXPECT(!pthread_mutex_consistent(&mutex) && !pthread_mutex_unlock(&mutex));
    }
}

// Each thread keeps its own rounding, x87 stack and vector registers, through switches and moves.
static void *keep_registers(void *argument)
{
    static _Thread_local long own;
    const long mark = own = (long)argument;
    const int rounding = mark % 2 ? FE_UPWARD : FE_TOWARDZERO;
    cpu_set_t allowed, one;
    EXPECT(!fesetround(rounding) && !sched_getaffinity(0, sizeof allowed, &allowed));
    for (int round = 0; round < 40; round++) {
        int cpu = (int)(mark + round) % 4;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        bool moves = CPU_ISSET(cpu, &allowed);
        long in[4] = {mark, round, ~mark, mark * round}, out[4], back, call;
        call = moves ? SYS_sched_setaffinity : SYS_sched_yield;
        if (!__builtin_cpu_supports("avx"))
            continue;
        __asm__ volatile("vmovdqu %[in], %%ymm9; fildq %[in]; syscall;"
                         "vmovdqu %%ymm9, %[out]; fistpq %[back]; vzeroupper"
                         : [out] "=m"(out), [back] "=m"(back), "+a"(call)
                         : [in] "m"(in), "D"(0), "S"(sizeof one), "d"(&one)
                         : "rcx", "r11", "xmm9", "st(7)", "memory");
        EXPECT(!call && !memcmp(in, out, sizeof in) && back == mark && own == mark);
        EXPECT(fegetround() == rounding &&
               (__builtin_ia32_stmxcsr() >> 3 & 0xC00) == (unsigned)rounding);
        EXPECT(!moves || sched_getcpu() == cpu);
    }
    return NULL;
}

static volatile bool stop;
static pthread_barrier_t barrier;

static void *spin_until_stopped(void *unused)
{
    pthread_barrier_wait(&barrier);
    while (!stop)
        continue;
    return unused;
}

// The commonest form of benchmark. A worker shares the first thread's processor, and never waits.
static void check_stopwatch(void)
{
    cpu_set_t allowed;
    pthread_t threads[CPU_SETSIZE];
    EXPECT(!sched_getaffinity(0, sizeof allowed, &allowed));
    int count = CPU_COUNT(&allowed);
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (int i = 0; i < count; i++)
        threads[i] = start(spin_until_stopped, NULL);
    pthread_barrier_wait(&barrier);
    usleep(5000);
    stop = true;
    for (int i = 0; i < count; i++)
        join(threads[i]);
}

static void *sleep_long(void *argument)
{
    if (!argument)
        sleep(1000);
    return argument;
}

void check_threads(void)
{
    check_timed_waits();
    check_futexes();
    check_mutexes();
    check_stopwatch();
    pthread_t threads[6];
    for (long i = 0; i < 6; i++)
        threads[i] = start(keep_registers, (void *)(i + 1));
    for (int i = 0; i < 6; i++)
        join(threads[i]);
    for (long i = 1; i <= 300; i++)
        EXPECT(join(start(sleep_long, (void *)i)) == (void *)i);
    threads[0] = start(sleep_long, NULL);
    EXPECT(!usleep(2000) && !pthread_cancel(threads[0]) && join(threads[0]) == PTHREAD_CANCELED);
}
