/* Serves calls of freestanding flows on standard input and output, with no library at all.
 *
 * A request is a `struct request`, the offsets of the arena, the inputs and the outputs, and then
 * the memory that they lie in. The reply is the flow's status, and that memory again. */
#include "flows.h"
#include "table.h"

struct request {
    uint64_t flow, bytes, inputs, outputs;
};

enum call { READ, WRITE, EXIT };

#if defined __wasm__
__attribute__((import_module("host"), import_name("system_call")))
long system_call(enum call call, long file, void *start, long bytes);
#else
/* Linux's numbers, and the code that takes one from the fourth argument and traps. */
#if defined __aarch64__
#define NUMBERS 63, 64, 93
#define TRAP "mov x8, x3; svc 0; ret"
#elif defined __riscv
#define NUMBERS 63, 64, 93
#define TRAP "mv a7, a3; ecall; ret"
#else
#define NUMBERS 3, 4, 1
#define TRAP "push {r7, lr}; mov r7, r3; svc 0; pop {r7, pc}"
#endif

long trap(long file, void *start, long bytes, long number);
__asm__(".text; .balign 4; .type trap, %function; trap: " TRAP);

static long system_call(enum call call, long file, void *start, long bytes) {
    static const long numbers[] = {NUMBERS};
    return trap(file, start, bytes, numbers[call]);
}
#endif

static void transfer(enum call call, void *start, uintptr_t bytes) {
    for (char *at = start, *end = at + bytes; at < end;) {
        long done = system_call(call, call == WRITE, at, end - at);
        if (done <= 0) system_call(EXIT, 0, 0, 0);
        at += done;
    }
}

void _start(void) {
    static int32_t (*const flows[])(void *, const int32_t *const *, int32_t *const *) = {FLOWS};
    static _Alignas(64) char memory[MEMORY_BYTES];
    static uint64_t offsets[MOST_BUFFERS];
    static int32_t *buffers[MOST_BUFFERS];
    for (struct request request;;) {
        transfer(READ, &request, sizeof request);
        uintptr_t count = 1 + request.inputs + request.outputs;
        transfer(READ, offsets, count * sizeof *offsets);
        transfer(READ, memory, request.bytes);
        for (uintptr_t at = 1; at < count; at++) buffers[at] = (int32_t *)(memory + offsets[at]);
        int32_t status = flows[request.flow](memory + offsets[0], (const int32_t **)buffers + 1,
                                             buffers + 1 + request.inputs);
        transfer(WRITE, &status, sizeof status);
        transfer(WRITE, memory, request.bytes);
    }
}

#if defined __arm__
/* Plain stand-ins for libgcc's integer helpers, so that verifying needs no Arm toolchain. They
 * are left unoptimised, or the compiler would turn each into a call of itself. */
#define HELPER __attribute__((optnone, noinline, pcs("aapcs")))

/* A quotient and a remainder, in r0 to r3. */
typedef uint64_t pair __attribute__((vector_size(16)));

HELPER pair __aeabi_uldivmod(uint64_t dividend, uint64_t divisor) {
    uint64_t rest = 0;
    for (int bit = 0; bit < 64; bit++) {
        int carry = rest >> 63;
        rest = rest << 1 | dividend >> 63;
        dividend <<= 1;
        if (carry || rest >= divisor) rest -= divisor, dividend |= 1;
    }
    return (pair){dividend, rest};
}

HELPER pair __aeabi_ldivmod(int64_t dividend, int64_t divisor) {
    uint64_t left = dividend, right = divisor;
    pair both = __aeabi_uldivmod(dividend < 0 ? -left : left, divisor < 0 ? -right : right);
    return (pair){(dividend ^ divisor) < 0 ? -both[0] : both[0], dividend < 0 ? -both[1] : both[1]};
}

static uint64_t narrowed(pair both) { return (uint32_t)both[0] | both[1] << 32; }
HELPER uint64_t __aeabi_idivmod(int32_t a, int32_t b) { return narrowed(__aeabi_ldivmod(a, b)); }
HELPER uint64_t __aeabi_uidivmod(uint32_t a, uint32_t b) { return narrowed(__aeabi_uldivmod(a, b)); }
HELPER int32_t __aeabi_idiv(int32_t a, int32_t b) { return __aeabi_idivmod(a, b); }
HELPER uint32_t __aeabi_uidiv(uint32_t a, uint32_t b) { return __aeabi_uidivmod(a, b); }

HELPER uint64_t __aeabi_lmul(uint64_t left, uint64_t right) {
    uint64_t product = 0;
    for (; right; left <<= 1, right >>= 1)
        if (right & 1) product += left;
    return product;
}

HELPER uint64_t __aeabi_llsl(uint64_t value, int by) { while (by--) value <<= 1; return value; }
HELPER uint64_t __aeabi_llsr(uint64_t value, int by) { while (by--) value >>= 1; return value; }
HELPER int64_t __aeabi_lasr(int64_t value, int by) { while (by--) value >>= 1; return value; }
HELPER int __clzsi2(uint32_t value) { int zeros = 32; while (value) value >>= 1, zeros--; return zeros; }
#endif
