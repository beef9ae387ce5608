/* A RELU that has a bug of the caller's choice. The zero point of its tensors is the bug's number. */
#include <stdio.h>
#include <stdlib.h>

#include "onert_core.h"

enum {
    NONE, PAST_OUTPUT, FAR_PAST_OUTPUT, PAST_SCRATCH, BEFORE_OUTPUT, READ_PAST_INPUT,
    READ_BEFORE_INPUT, MISSING_TAIL, UNWRITTEN, STALE_SCRATCH, ACCUMULATES, WRITES_INPUT,
    ALIGNED_LOAD, ROUNDS_POINTER, ASKS_FOR_ALIGNMENT, BAD_ADDRESS, HANG, RESET, STATUS, DECLINES,
    PRINTS, CRASHES_IN_PREPARE, BAD_ALIGNMENT, STACK_OVERRUN
};

static int *volatile nowhere;

static const char *prepare(oc_node *node) {
    int bug = node->inputs[0].zero_point;
    node->scratch_bytes = 10;
    node->alignment = bug == ASKS_FOR_ALIGNMENT ? 16 : bug == BAD_ALIGNMENT ? 12 : 0;
    if (bug == CRASHES_IN_PREPARE) *nowhere = 1;
    return bug == DECLINES ? "not on a Tuesday" : NULL;
}

static void load_aligned(const void *address) {
#ifdef __arm__
    __asm__ volatile("ldrd r2, r3, [%0]" : : "r"(address) : "r2", "r3");
#else
    if ((uintptr_t)address % 16) __builtin_trap();
#endif
}

static int planted_relu(const oc_node *node) {
    int8_t *x = node->inputs[0].data, *out = node->outputs[0].data, *scratch = node->scratch;
    int bug = node->inputs[0].zero_point, size = node->outputs[0].size;
    volatile int8_t local[4] = {0};
    if (bug == ALIGNED_LOAD || bug == ASKS_FOR_ALIGNMENT) load_aligned(x);
    if (bug == ROUNDS_POINTER) x -= (uintptr_t)x % 16;
    for (int i = 0; i < (bug == MISSING_TAIL ? size / 16 * 16 : size); i++) {
        if (bug == UNWRITTEN && i == 5) continue;
        out[i] = (int8_t)((x[i] > bug ? x[i] : bug) + (bug == ACCUMULATES ? out[i] : 0));
    }
    switch (bug) {
    case PAST_OUTPUT: out[size] = 0; break;
    case FAR_PAST_OUTPUT: for (int i = 0; i < 40; i++) out[size + i] ^= 1; break;
    case PAST_SCRATCH: scratch[10] = 0; break;
    case BEFORE_OUTPUT: out[-1] = 0; break;
    case READ_PAST_INPUT: out[0] = x[size]; break;
    case READ_BEFORE_INPUT: out[0] = x[-1]; break;
    case STALE_SCRATCH: out[0] = scratch[0]; break;
    case WRITES_INPUT: x[3]++; break;
    case BAD_ADDRESS: *nowhere = 1; break;
    case HANG: while (!nowhere) {} break;
    case PRINTS: printf("a line of log\n"); break;
    case STACK_OVERRUN: local[size - 15] = local[0]; break;
#ifdef __arm__
    case RESET: *(volatile uint32_t *)0xE000ED0C = 0x05FA0004; while (!nowhere) {} break;
#else
    case RESET: exit(3);
#endif
    }
    return bug == STATUS ? -2 : 0;
}

const oc_kernel oc_kernels[] = {{"RELU", "qint8", prepare, planted_relu}, {0}};
