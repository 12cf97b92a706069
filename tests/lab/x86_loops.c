/* Workloads with known counts, for the tests of the x86 model. They use none of hwcheck.
 * `x86_loops NAME` runs one, and so does run(NAME) when this is built as a library. */
#define _GNU_SOURCE
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#define TURNS 1000000
#define LOOP(body) \
    __asm__ volatile("mov %0, %%ecx; 1: " body "; dec %%ecx; jnz 1b" \
                     : : "i"(TURNS) : "rax", "rcx", "rdx", "memory")

enum { LINE = 64, PAGE = 4096 };

/* Touches each line of `bytes`, `step` lines apart, for `rounds` rounds. An odd step visits all. */
static void walk(long bytes, long step, int rounds, int writing)
{
    volatile char *memory = mmap(0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise((void *)memory, bytes, MADV_NOHUGEPAGE);
    for (long at = 0; at < bytes; at += PAGE)
        memory[at] = 1;
    for (long turn = 0; turn < rounds * bytes / LINE; turn++) {
        volatile char *line = memory + (turn * step * LINE & (bytes - 1));

        if (writing)
            *line = 2;
        else
            (void)*line;
    }
    munmap((void *)memory, bytes);
}

static void toss_coins(void)
{
    unsigned long state = 1;

    for (int turn = 0; turn < TURNS; turn++) {
        state = state * 6364136223846793005UL + 1442695040888963407UL;
        __asm__ volatile("test %0, %0; js 1f; nop; 1:" : : "r"(state));
    }
}

/* A little of every kind of work, on lines that another core has read or written. */
static void do_everything(void)
{
    static volatile char shared[2][PAGE];

    for (int cpu = 0; cpu <= 2; cpu += 2) {
        cpu_set_t set = {{1 << cpu}};

        sched_setaffinity(0, sizeof set, &set);
        for (int at = 0; at < PAGE; at += LINE)
            shared[0][at] = shared[1][at];
    }
    __asm__ volatile("addsd %xmm0, %xmm0; addss %xmm1, %xmm1");
    walk(1 << 20, 1, 1, 1);
    walk(8 << 20, 1, 1, 0);
}

int run(const char *name)
{
    if (!strcmp(name, "countdown"))
        LOOP("");
    else if (!strcmp(name, "fma"))
        LOOP("vfmadd231pd %%ymm0, %%ymm0, %%ymm1; addss %%xmm2, %%xmm2");
    else if (!strcmp(name, "scalar-double"))
        LOOP("addsd %%xmm0, %%xmm0; mulsd %%xmm1, %%xmm1; subsd %%xmm2, %%xmm2");
    else if (!strcmp(name, "scalar-single"))
        LOOP("addss %%xmm0, %%xmm0; mulss %%xmm1, %%xmm1");
    else if (!strcmp(name, "vector-double"))
        LOOP("vaddpd %%xmm0, %%xmm0, %%xmm0; vmulpd %%ymm1, %%ymm1, %%ymm1");
    else if (!strcmp(name, "vector-single"))
        LOOP("vaddps %%xmm0, %%xmm0, %%xmm0; vmulps %%ymm1, %%ymm1, %%ymm1");
    else if (!strcmp(name, "fused-double"))
        LOOP("vfmadd231sd %%xmm0, %%xmm0, %%xmm0; vfmsub231pd %%ymm1, %%ymm1, %%ymm1");
    else if (!strcmp(name, "fused-single"))
        LOOP("vfmadd231ss %%xmm0, %%xmm0, %%xmm0; vfnmadd231ps %%ymm1, %%ymm1, %%ymm1");
    else if (!strcmp(name, "memory"))
        LOOP("mov (%%rsp), %%rax; vmovups (%%rsp), %%ymm0; mov %%rax, (%%rsp)");
    else if (!strcmp(name, "branches"))
        LOOP("test %%ecx, %%ecx; jz 2f; jmp 2f; 2: nop");
    else if (!strcmp(name, "coins"))
        toss_coins();
    else if (!strcmp(name, "in-l1"))
        walk(16 << 10, 67, 4096, 0);
    else if (!strcmp(name, "in-l2"))
        walk(64 << 10, 67, 1024, 0);
    else if (!strcmp(name, "in-memory"))
        walk(32 << 20, 67, 2, 0);
    else if (!strcmp(name, "read-stream"))
        walk(32 << 20, 1, 8, 0);
    else if (!strcmp(name, "half-read-stream"))
        walk(32 << 20, 1, 4, 0);
    else if (!strcmp(name, "write-stream"))
        walk(32 << 20, 1, 8, 1);
    else if (!strcmp(name, "everything"))
        do_everything();
    else if (!strcmp(name, "long"))
        for (int round = 0; round < 50; round++)
            LOOP("");
    else
        return 2;
    return 0;
}

int main(int count, char **words)
{
    return count == 2 ? run(words[1]) : 2;
}
