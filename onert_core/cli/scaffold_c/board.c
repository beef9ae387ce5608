/* Starts a Cortex-M55 on qemu's mps3-an547 board, and serves over semihosting.
 *
 * For your own board, keep its startup code and copy `serve` and `on_fault`. Replace `read_bytes`
 * and `write_bytes` with your UART's functions.
 */
#include <stdio.h>
#include <string.h>

#include "onert_core.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define AIRCR REGISTER(0xE000ED0C)
#define CCR REGISTER(0xE000ED14)
#define CFSR REGISTER(0xE000ED28)
#define BFAR REGISTER(0xE000ED38)
#define CPACR REGISTER(0xE000ED88)
#define DEMCR REGISTER(0xE000EDFC)
#define DWT_CTRL REGISTER(0xE0001000)
#define DWT_CYCCNT REGISTER(0xE0001004)
#define CLOCK_HZ 32000000

/* These come from link.ld. */
extern char code_start[], code_end[], data_start[], data_end[], bss_start[], bss_end[];
extern char stack_limit[], stack_top[], tensors_start[], tensors_end[];

/* ---- Bytes in and out ------------------------------------------------------------------------ */

enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT_EXTENDED = 0x20 };

static uintptr_t from_host, to_host;

static uintptr_t semihost(uintptr_t call, uintptr_t a, uintptr_t b, uintptr_t c) {
    uintptr_t block[] = {a, b, c};
    register uintptr_t r0 __asm__("r0") = call;
    register uintptr_t *r1 __asm__("r1") = block;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

/* Both calls return the number of bytes that they did not transfer. */
static size_t read_bytes(void *bytes, size_t most) {
    size_t missing = semihost(SYS_READ, from_host, (uintptr_t)bytes, most);
    return missing < most ? most - missing : 0;
}

static void write_bytes(const void *bytes, size_t count) {
    for (size_t left = count; left && left <= count;)
        left = semihost(SYS_WRITE, to_host, (uintptr_t)bytes + count - left, left);
}

/* newlib's printf calls this. onert-core takes text between frames as the target's log. */
int _write(int file, const char *text, int count) {
    (void)file;
    write_bytes(text, (size_t)count);
    return count;
}

/* newlib's abort and assert end here. */
void _exit(int status) {
    for (;;) semihost(SYS_EXIT_EXTENDED, 0x20026, (uintptr_t)status, 0);
}

/* ---- The server ------------------------------------------------------------------------------ */

static uint32_t cycles(void) { return DWT_CYCCNT; }

static void serve(void) {
    static oc_target board;
    DEMCR |= 1u << 24;
    DWT_CTRL |= 1;
    board.read = read_bytes;
    board.write = write_bytes;
    board.memory = tensors_start;
    board.memory_bytes = (uint32_t)(tensors_end - tensors_start);
    board.build = oc_crc32(0, code_start, (size_t)(code_end - code_start));
    board.cycles = cycles() ? cycles : NULL; /* qemu's counter stays at 0. */
    board.cycles_per_second = CLOCK_HZ;
    oc_serve(&board);
}

/* `saved` holds the registers that the processor pushed: r0 to r3, r12, lr, pc and xPSR. */
__attribute__((used)) static void on_fault(const uint32_t *saved) {
    uint32_t cause = CFSR;
    uintptr_t stack[] = {saved[6], (saved[5] & ~1u) - 1};
    const char *what = cause & 1u << 24   ? "a hard fault (an unaligned access)"
                       : cause & 1u << 25 ? "a hard fault (a division by zero)"
                       : cause & 1u << 20 ? "a hard fault (a stack overflow)"
                       : cause & 1u << 16 ? "a hard fault (an undefined instruction or a trap)"
                       : cause & 0xFFFF   ? "a hard fault (a bad address)"
                                          : "a hard fault";
    oc_report_fault(what, cause & 1u << 15 ? (void *)BFAR : NULL, stack, cause & 1u << 20 ? 0 : 2);
    AIRCR = 0x05FA0004; /* Reset, so that the host can go on. */
    for (;;) {}
}

/* ---- Startup --------------------------------------------------------------------------------- */

__attribute__((naked)) static void fault_handler(void) {
    /* Without the stack's limit, the handler can run after an overflow. */
    __asm__("movs r0, #0\n msr msplim, r0\n mrs r0, msp\n b on_fault");
}

/* Makes the code read-only, so that a write through a null pointer is a fault. */
static void protect_code(void) {
    REGISTER(0xE000EDC0) = 0xAA;                                  /* MAIR0: normal memory */
    REGISTER(0xE000ED9C) = (uintptr_t)code_start | 3u << 1;       /* RBAR: read-only */
    REGISTER(0xE000EDA0) = ((uintptr_t)code_start + 0x7FFE0) | 1; /* RLAR: 512 KiB, enabled */
    REGISTER(0xE000ED94) = 5;                                     /* CTRL: on, with the default map */
}

void reset_handler(void) {
    CPACR |= 0xFu << 20; /* Turn on floating point and vector instructions. */
    CCR |= 1u << 4;      /* Make a division by zero a fault. */
    protect_code();
    __asm__ volatile("msr msplim, %0\n dsb\n isb" : : "r"(stack_limit) : "memory");
    memcpy(data_start, code_end - (data_end - data_start), (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    from_host = semihost(SYS_OPEN, (uintptr_t)":tt", 0, 3);
    to_host = semihost(SYS_OPEN, (uintptr_t)":tt", 4, 3);
    setvbuf(stdout, NULL, _IONBF, 0);
    serve();
    _exit(0);
}

__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*handlers[6])(void);
} vectors = {
    stack_top,
    {reset_handler, fault_handler, fault_handler, fault_handler, fault_handler, fault_handler},
};
