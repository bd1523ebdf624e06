/* Forecasts a week of weather by calling the compiled flow of markov.mnd once a day.
 *
 *   mnc build markov.mnd --emit obj -o markov.o
 *   cc main.c markov.o -o forecast && ./forecast
 */
#include <stdio.h>
#include <stdlib.h>

#include "markov.h"

enum { STATES = 3, DAYS = 7 };

static int forecast(mnc_context *contexts[2]) {
    int32_t sunny[STATES] = {10000, 0, 0};
    int32_t transitions[STATES * STATES] = {
        7000, 2000, 1000, /* After sun. */
        3000, 4000, 3000, /* After cloud. */
        2000, 3000, 5000, /* After rain. */
    };
    const int64_t row[] = {1, STATES}, square[] = {STATES, STATES};
    mnc_tensor inputs[] = {{sunny, row, 2}, {transitions, square, 2}};

    puts("day     sun   cloud    rain");
    for (int day = 1; day <= DAYS; day++) {
        /* An output lives in its context until that context's next call, so two take turns. */
        mnc_context *context = contexts[day % 2];
        mnc_tensor tomorrow;
        if (mnc_flow_step(context, inputs, &tomorrow) != 0) {
            fprintf(stderr, "%s\n", mnc_context_error(context));
            return EXIT_FAILURE;
        }
        printf("%3d", day);
        for (int state = 0; state < STATES; state++)
            printf(" %6.2f%%", tomorrow.data[state] / 100.0);
        putchar('\n');
        inputs[0] = tomorrow;
    }
    return EXIT_SUCCESS;
}

int main(void) {
    mnc_context *contexts[] = {mnc_context_new(1), mnc_context_new(1)};
    if (!contexts[0] || !contexts[1]) return EXIT_FAILURE;
    int status = forecast(contexts);
    mnc_context_free(contexts[0]);
    mnc_context_free(contexts[1]);
    return status;
}
