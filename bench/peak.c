/* The physical limits of this x86-64 CPU: multiply-adds, the gain from a second thread, and memory.
 *
 *   cc -O2 -pthread peak.c -o peak && ./peak
 *
 * Needs AVX2. Prints one `name<TAB>value<TAB>unit` line a figure, each the best of many short runs.
 * A figure whose instructions the CPU lacks is named on standard error and left out.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* A job does share 0 or 1 of some work. */
typedef void job(int share);

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void keep_least(double *best, double start) {
    double took = now() - start;
    if (*best == 0 || took < *best) *best = took;
}

static void report(const char *name, double value, const char *unit) {
    printf("%s\t%.2f\t%s\n", name, value, unit);
}

/* ---- One thread against two. The second polls between runs, so waking it costs little. ---- */

static _Atomic(job *) posted;
static atomic_bool is_over;

static void *serve(void *unused) {
    while (!is_over) {
        job *work = posted;
        if (work) work(1), posted = NULL;
        sched_yield();
    }
    return unused;
}

static void time_on_one_thread(job *work, int runs, double *best) {
    while (runs--) {
        double start = now();
        work(0), work(1);
        keep_least(best, start);
    }
}

static void time_on_two_threads(job *work, int runs, double *best) {
    pthread_t other;
    is_over = false;
    if (pthread_create(&other, NULL, serve, NULL)) abort();
    while (runs--) {
        double start = now();
        posted = work;
        work(0);
        while (posted) sched_yield();
        keep_least(best, start);
    }
    is_over = true;
    pthread_join(other, NULL);
}

/* ---- Instruction throughput, with operands in registers. ---- */

/* Twelve sums cover a latency of six cycles on two pipes. */
enum { SUMS = 12, ROUNDS = 50000, UNROLL = 4 };

#define VECTOR_REGISTERS                                                                     \
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
        "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

#define SPIN(name, body)                                                                          \
    static void name(int share) {                                                                 \
        long rounds = ROUNDS;                                                                     \
        (void)share;                                                                              \
        __asm__ volatile(".p2align 6\n1:\n.rept %c1\n" body "\n.endr\ndec %0\njnz 1b\nvzeroupper" \
                         : "+r"(rounds) : "i"(UNROLL) : "cc", VECTOR_REGISTERS);                  \
    }

#define OP(op, r, a, b, to) op " %%" r #a ", %%" r #b ", %%" r to "\n"
#define EACH(sums, body) ".irp n," sums "\n" body ".endr\n"
#define ALL "0,1,2,3,4,5,6,7,8,9,10,11"
#define ACCUMULATE(r, from, sum) "vpaddd %%" r #from ", %%" r sum ", %%" r sum "\n"

#define ALONE(op, r) EACH(ALL, OP(op, r, 14, 15, "\\n"))
#define ONE_BY_ONE(op, r) EACH(ALL, OP(op, r, 14, 15, "13") ACCUMULATE(r, 13, "\\n"))
#define TWO(op, r, a, b) \
    OP(op, r, 14, 15, "12") OP(op, r, 14, 15, "13") ACCUMULATE(r, 12, #a) ACCUMULATE(r, 13, #b)
#define TWO_BY_TWO(op, r)                                               \
    TWO(op, r, 0, 1) TWO(op, r, 2, 3) TWO(op, r, 4, 5) TWO(op, r, 6, 7) \
    TWO(op, r, 8, 9) TWO(op, r, 10, 11)
/* Winograd's inner product does the work of two multiplications with one, and two more additions. */
#define WINOGRAD(op, add, r)                                              \
    EACH("0,1,2,3,4,5", OP(add, r, 14, 15, "12") OP(add, r, 10, 11, "13") \
                            OP(op, r, 12, 13, "13") ACCUMULATE(r, 13, "\\n"))

/* Additions take some of the multipliers' turns, and how many depends on the order. */
#define UNFUSED(name, op, add, r)               \
    SPIN(name##_one, ONE_BY_ONE(op, r))         \
    SPIN(name##_two, TWO_BY_TWO(op, r))         \
    SPIN(name##_winograd, WINOGRAD(op, add, r)) \
    SPIN(name##_alone, ALONE(op, r))

UNFUSED(i32_avx2, "vpmulld", "vpaddd", "ymm")
UNFUSED(i16_avx2, "vpmaddwd", "vpaddw", "ymm")
UNFUSED(i32_avx512, "vpmulld", "vpaddd", "zmm")
UNFUSED(i16_avx512, "vpmaddwd", "vpaddw", "zmm")
SPIN(i16_avx_vnni, ALONE("%{vex%} vpdpwssd", "ymm"))
SPIN(i8_avx_vnni, ALONE("%{vex%} vpdpbusd", "ymm"))
SPIN(i16_avx512_vnni, ALONE("vpdpwssd", "zmm"))
SPIN(i8_avx512_vnni, ALONE("vpdpbusd", "zmm"))

struct peak {
    const char *name;
    bool is_supported;
    int products_an_instruction;
    job *orders[2];
    double seconds;
};

/* `peak_` is the plain multiply-add, `winograd_` the other mix of instructions, and `multiplier_`
 * the multiplications without their additions, which no plain product can beat. */
#define UNFUSED_PEAKS(name, is_supported, products)                       \
    {"peak_" #name, is_supported, products, {name##_one, name##_two}, 0}, \
    {"winograd_" #name, is_supported, products, {name##_winograd}, 0},    \
    {"multiplier_" #name, is_supported, products, {name##_alone}, 0}
#define FUSED_PEAK(name, is_supported, products) {"peak_" #name, is_supported, products, {name}, 0}

static bool has_avx512;

static void instruction_peaks(void) {
    bool has_avx_vnni = __builtin_cpu_supports("avxvnni");
    bool has_avx512_vnni = has_avx512 && __builtin_cpu_supports("avx512vnni");
    struct peak peaks[] = {
        UNFUSED_PEAKS(i32_avx2, true, 8),
        UNFUSED_PEAKS(i16_avx2, true, 16),
        FUSED_PEAK(i16_avx_vnni, has_avx_vnni, 16),
        FUSED_PEAK(i8_avx_vnni, has_avx_vnni, 32),
        UNFUSED_PEAKS(i32_avx512, has_avx512, 16),
        UNFUSED_PEAKS(i16_avx512, has_avx512, 32),
        FUSED_PEAK(i16_avx512_vnni, has_avx512_vnni, 32),
        FUSED_PEAK(i8_avx512_vnni, has_avx512_vnni, 64),
    };
    /* The figures take turns, so a busy moment cannot spoil every run of one of them. */
    for (int turn = 0; turn < 40; turn++)
        for (struct peak *peak = peaks; peak < peaks + COUNT(peaks); peak++)
            for (size_t order = 0; order < COUNT(peak->orders); order++)
                for (int run = 0; run < 4 && peak->is_supported && peak->orders[order]; run++) {
                    double start = now();
                    peak->orders[order](0);
                    keep_least(&peak->seconds, start);
                }
    for (struct peak *peak = peaks; peak < peaks + COUNT(peaks); peak++) {
        double products = (double)ROUNDS * UNROLL * SUMS * peak->products_an_instruction;
        if (peak->is_supported) report(peak->name, 1e-9 * products / peak->seconds, "GMAC/s");
        else fprintf(stderr, "%s: skipped, this CPU lacks its instructions\n", peak->name);
    }
}

/* Two virtual cores are often one physical core, and then this is close to 1. */
static void two_thread_speedup(void) {
    job *work = has_avx512 ? i32_avx512_one : i32_avx2_one;
    double one = 0, two = 0;
    for (int turn = 0; turn < 20; turn++) {
        time_on_one_thread(work, 20, &one);
        time_on_two_threads(work, 40, &two);
    }
    report("two_thread_speedup", one / two, "x");
}

/* ---- Memory bandwidth. ---- */

static char *source, *destination;
static size_t half_bytes;

static char *allocate(size_t bytes) {
    char *memory = aligned_alloc(2 << 20, bytes);
    if (!memory) abort();
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memset(memory, 1, bytes);
}

/* Four streams keep more requests in flight than one. */
#define READ(name, load_line)                                                          \
    static void name(int share) {                                                      \
        size_t stream = half_bytes / 4;                                                \
        const char *first = source + share * half_bytes;                               \
        for (const char *line = first; line < first + stream; line += 64)              \
            __asm__ volatile(".irp at,%0,%1,%2,%3\n" load_line "\n.endr"               \
                             :: "r"(line), "r"(line + stream), "r"(line + 2 * stream), \
                                "r"(line + 3 * stream) : "xmm0", "memory");            \
        __asm__ volatile("vzeroupper" ::: VECTOR_REGISTERS);                           \
    }

READ(read_avx2, "vmovdqa (\\at), %%ymm0\nvmovdqa 32(\\at), %%ymm0")
READ(read_avx512, "vmovdqa64 (\\at), %%zmm0")

static void copy(int share) {
    if (share == 0) memcpy(destination, source, 2 * half_bytes);
    __asm__ volatile("" ::: "memory");
}

static void report_bandwidth(const char *what, size_t mib, double bytes, double seconds) {
    char name[64];
    snprintf(name, sizeof name, "%s_%zumib", what, mib);
    report(name, 1e-9 * bytes / seconds, "GB/s");
}

static void bandwidth(size_t mib) {
    size_t bytes = mib << 20;
    int runs = mib > 64 ? 6 : 60;
    job *read = has_avx512 ? read_avx512 : read_avx2;
    source = allocate(bytes), destination = allocate(bytes), half_bytes = bytes / 2;
    double one = 0, two = 0, copied = 0;
    time_on_one_thread(read, runs, &one);
    time_on_two_threads(read, runs, &two);
    time_on_one_thread(copy, runs, &copied);
    report_bandwidth("read", mib, bytes, one);
    report_bandwidth("read_two_threads", mib, bytes, two);
    /* A copy counts the bytes read and the bytes written. */
    report_bandwidth("copy", mib, 2.0 * bytes, copied);
    free(source);
    free(destination);
}

int main(void) {
    if (!__builtin_cpu_supports("avx2")) return fputs("peak needs AVX2\n", stderr), 1;
    has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
    instruction_peaks();
    two_thread_speedup();
    bandwidth(16);
    bandwidth(64);
    bandwidth(512);
}
