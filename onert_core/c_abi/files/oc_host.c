/* oc_host.c: runs the server on Linux or macOS, with guard pages and a stack for each crash.
 *
 * Link it into a shared library, for `library = ...`. Or define OC_MAIN and link a program, for
 * `command = ...`.
 */
#define _GNU_SOURCE
#define _DARWIN_C_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "onert_core.h"

#ifndef OC_MEMORY_BYTES
#define OC_MEMORY_BYTES (1u << 30) /* Only the pages that a node touches are really used. */
#endif

static oc_target host;
static Dl_info own_file;
static int to_host;

static size_t read_bytes(void *bytes, size_t most) {
    ssize_t got = read(STDIN_FILENO, bytes, most);
    return got > 0 ? (size_t)got : 0;
}

static void write_bytes(const void *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        ssize_t written = write(to_host, (const char *)bytes + done, count - done);
        if (written <= 0) _exit(1);
        done += (size_t)written;
    }
}

static void protect(void *page, int forbidden) {
    if (mprotect(page, host.page_bytes, forbidden ? PROT_NONE : PROT_READ | PROT_WRITE)) {
        perror("oc_host.c: mprotect");
        _exit(1);
    }
}

/* A tick is 10 ns. */
static uint32_t ticks(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)now.tv_sec * 100000000u + (uint32_t)now.tv_nsec / 10;
}

static uint32_t checksum_of_own_file(void) {
    char block[4096];
    uint32_t crc = 0;
    FILE *file = fopen(own_file.dli_fname, "rb");
    if (!file) return 0;
    for (size_t got; (got = fread(block, 1, sizeof block, file));) crc = oc_crc32(crc, block, got);
    fclose(file);
    return crc;
}

static void on_signal(int number, siginfo_t *info, void *context) {
    const char *what = number == SIGSEGV   ? "a segmentation fault (SIGSEGV)"
                       : number == SIGBUS  ? "a bus error (SIGBUS)"
                       : number == SIGFPE  ? "an arithmetic fault (SIGFPE)"
                       : number == SIGABRT ? "an abort (SIGABRT)"
                                           : "an illegal instruction or a trap";
    const void *touched = number == SIGSEGV || number == SIGBUS ? info->si_addr : NULL;
    void *frames[32];
    uintptr_t stack[32];
    uint32_t depth = 0;
    int count = backtrace(frames, 32);
    (void)context;
    /* Frame 0 is this handler. The others are kept as offsets, if they lie in this file. From
     * frame 3 on they are return addresses, so one byte less lies inside the call. */
    for (int i = 1; i < count; i++) {
        Dl_info place;
        if (dladdr(frames[i], &place) && place.dli_fbase == own_file.dli_fbase)
            stack[depth++] = (uintptr_t)frames[i] - (uintptr_t)own_file.dli_fbase - (i > 2);
    }
    oc_report_fault(what, touched, stack, depth);
    _exit(128 + number);
}

static void catch_signals(void) {
    static char own_stack[1 << 16]; /* So that a stack overflow can be reported too. */
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGILL, SIGTRAP};
    stack_t stack = {.ss_sp = own_stack, .ss_size = sizeof own_stack};
    struct sigaction action = {.sa_flags = SA_SIGINFO | SA_ONSTACK};
    void *frame;
    backtrace(&frame, 1); /* Its first call loads a library, which is not safe in a handler. */
    action.sa_sigaction = on_signal;
    sigaltstack(&stack, NULL);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &action, NULL);
}

/* onert-core's worker process calls this. It serves on stdin and stdout until stdin ends. */
__attribute__((visibility("default"))) int oc_host_main(void) {
    /* What a kernel prints goes to stderr, where it cannot mix with the frames. */
    to_host = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    setvbuf(stdout, NULL, _IONBF, 0);
    dladdr(&host, &own_file);
    host.read = read_bytes;
    host.write = write_bytes;
    host.memory_bytes = OC_MEMORY_BYTES;
    host.memory = mmap(NULL, OC_MEMORY_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    host.build = checksum_of_own_file();
    host.cycles = ticks;
    host.cycles_per_second = 100000000;
    host.protect = protect;
    host.page_bytes = (uint32_t)sysconf(_SC_PAGESIZE);
    if (host.memory == MAP_FAILED) {
        perror("oc_host.c: mmap of OC_MEMORY_BYTES");
        return 1;
    }
    catch_signals();
    oc_serve(&host);
    return 0;
}

#ifdef OC_MAIN
int main(void) { return oc_host_main(); }
#endif
