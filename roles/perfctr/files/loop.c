/* A workload of known length for perfex: on x86, two instructions for each turn.
 * It does not fork, since perfctr does not count a process's children. */
#include <stdlib.h>

int main(int argc, char **argv)
{
    unsigned long turns = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;

    if (turns == 0)
        return 2;
#if defined(__i386__) || defined(__x86_64__)
    __asm__ __volatile__("1: dec %0\n\tjnz 1b" : "+r"(turns) : : "cc");
#else
    while (--turns)
        __asm__ __volatile__("" : "+r"(turns));
#endif
    return 0;
}
