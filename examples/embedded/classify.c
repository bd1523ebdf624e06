/* The digit classifier as firmware would call it, with no library and no allocation. */
#include "digits.h"

static unsigned char arena[MNC_FLOW_digits_ARENA_BYTES];

/* Takes pixels from 0 to 16. Gives the digit, or -1 if the flow refuses them. */
int32_t classify(const int32_t pixels[MNC_FLOW_digits_INPUT0_ELEMENTS]) {
    int32_t digit;
    const int32_t *inputs[MNC_FLOW_digits_INPUTS] = {pixels};
    int32_t *outputs[MNC_FLOW_digits_OUTPUTS] = {&digit};
    return mnc_flow_digits_static(arena, inputs, outputs) == 0 ? digit : -1;
}
