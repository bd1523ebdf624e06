/* Calls two compiled programs through their headers. Valid as C and as C++. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "first.h"
#include "second.h"

#define CHECK(condition) \
    if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)

enum { SIDE = 203 };
static const int64_t SQUARE[] = {SIDE, SIDE};

/* Stands in front of the allocator that the runtime uses, to count its calls or fail one. */
static __thread long allocations, failing = -1;
int posix_memalign(void **block, size_t alignment, size_t bytes) {
    typedef int (*allocator)(void **, size_t, size_t);
    if (allocations++ == failing) return ENOMEM;
    return ((allocator)dlsym(RTLD_NEXT, "posix_memalign"))(block, alignment, bytes);
}

/* Read-only elements that end where unmapped memory begins, so a stray access is a crash. */
static int32_t *fenced(size_t count, int32_t value) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = (4 * count / page + 1) * page;
    char *start = (char *)mmap(NULL, bytes + page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int32_t *data = (int32_t *)(start + bytes) - count;
    for (size_t index = 0; index < count; index++) data[index] = value;
    CHECK(mprotect(start, bytes, PROT_READ) == 0 && mprotect(start + bytes, page, PROT_NONE) == 0);
    return data;
}

/* The inputs are x and w, then the directly read bias; the frozen gain is not passed. */
static void run_layer(mnc_context *context) {
    mnc_tensor inputs[] = {{fenced(SIDE * SIDE, 2), SQUARE, 2}, {fenced(SIDE * SIDE, 5), SQUARE, 2}, {fenced(1, 4), NULL, 0}};
    mnc_tensor outputs[3];
    for (int call = 0; call < 20; call++) {
        long before = allocations;
        CHECK(mnc_flow_layer(context, inputs, outputs) == 0);
        CHECK(call == 0 || allocations == before);
        CHECK(outputs[0].rank == 2 && outputs[0].shape[1] == SIDE && outputs[0].data[SIDE * SIDE - 1] == 30 * SIDE + 4);
        CHECK(outputs[1].rank == 1 && outputs[1].data[0] == SIDE * SIDE * (30 * SIDE + 4));
        CHECK(outputs[2].data != inputs[0].data && outputs[2].data[0] == 2);
    }
}

static void *run_layer_alone(void *unused) {
    mnc_context *context = mnc_context_new(2);
    run_layer(context);
    CHECK(allocations > 0);
    mnc_context_free(context);
    return unused;
}

static void separate_contexts_run_at_once(void) {
    pthread_t threads[3];
    for (int index = 0; index < 3; index++) CHECK(pthread_create(&threads[index], NULL, run_layer_alone, NULL) == 0);
    for (int index = 0; index < 3; index++) CHECK(pthread_join(threads[index], NULL) == 0);
}

static void a_forked_child_keeps_its_context(void) {
    mnc_context *context = mnc_context_new(2);
    run_layer(context);
    pid_t child = fork();
    run_layer(context);
    mnc_context_free(context);
    if (child == 0) _exit(0);
    int status = 1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void iterating_takes_two_contexts(void) {
    mnc_context *contexts[] = {mnc_context_new(1), mnc_context_new(0)};
    const int64_t length[] = {5};
    mnc_tensor state = {fenced(5, 1), length, 1}, next;
    for (int step = 0; step < 10; step++) CHECK(mnc_flow_step(contexts[step % 2], &state, &state) == 0);
    CHECK(state.data[4] == 1024);
    CHECK(mnc_flow_step(contexts[1], &state, &next) != 0);
    CHECK(strstr(mnc_context_error(contexts[1]), "second context"));
    mnc_context_free(contexts[0]);
    mnc_context_free(contexts[1]);
}

static void bad_inputs_are_refused_with_a_reason(void) {
    mnc_context *context = other_context_new(1);
    const int64_t three[] = {3}, none[] = {0}, negative[] = {-3};
    struct { mnc_tensor input; const char *reason; } cases[] = {
        {{fenced(3, 101), three, 1}, "holds 101 at element 0"},
        {{fenced(1, 1), NULL, 0}, "--shape promised [?]"},
        {{fenced(3, 1), negative, 1}, "negative dimension"},
        {{NULL, three, 1}, "null"},
        {{fenced(3, 1), NULL, 1}, "null shape"},
    };
    mnc_tensor output, empty = {NULL, none, 1}, good = {fenced(3, -100), three, 1};
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        CHECK(other_flow_square(context, &cases[index].input, &output) != 0);
        CHECK(strstr(other_context_error(context), cases[index].reason));
    }
    CHECK(other_flow_square(NULL, &good, &output) != 0 && other_flow_square(context, NULL, &output) != 0);
    CHECK(other_flow_square(context, &empty, &output) == 0 && output.shape[0] == 0);
    CHECK(other_flow_square(context, &good, &output) == 0 && output.data[2] == 10000);
    CHECK(other_context_error(context)[0] == 0);
    other_context_free(context);
    other_context_free(NULL);
}

static void a_fit_survives_any_failed_allocation(void) {
    int32_t rows[] = {1, 2, 30, 4, 5, 60}, labels[] = {7, 8, 9};
    const int64_t shape[] = {3, 2};
    mnc_tensor inputs[] = {{rows, shape, 2}, {labels, shape, 1}}, output;
    long spared = 0;
    for (int refused = 1; refused; spared++) {
        mnc_context *context = mnc_context_new(1);
        failing = allocations + spared;
        refused = mnc_flow_recall(context, inputs, &output);
        CHECK(!refused || strstr(mnc_context_error(context), "out of memory") || strstr(mnc_context_error(context), "too many"));
        failing = -1;
        CHECK(mnc_flow_recall(context, inputs, &output) == 0);
        long warm = allocations;
        CHECK(mnc_flow_recall(context, inputs, &output) == 0 && allocations == warm);
        CHECK(output.shape[0] == 3 && memcmp(output.data, labels, sizeof labels) == 0);
        mnc_context_free(context);
    }
    CHECK(spared > 10);
}

int main(void) {
    a_fit_survives_any_failed_allocation();
    separate_contexts_run_at_once();
    a_forked_child_keeps_its_context();
    iterating_takes_two_contexts();
    bad_inputs_are_refused_with_a_reason();
    puts("all checks hold");
    return 0;
}
