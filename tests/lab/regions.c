/* Marks regions of known work for PAPI's high-level API (-DPAPI) or for LIKWID's markers.
 * `regions N` runs N threads. Each enters "fma" twice, for 8 million FLOPs a time, and once enters
 * "scalar add", for 1 million. All lie inside "whole". */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef PAPI
int PAPI_hl_region_begin(const char *), PAPI_hl_region_end(const char *), PAPI_hl_read(const char *);
#define BEGIN PAPI_hl_region_begin
#define END PAPI_hl_region_end
#else
void likwid_markerInit(void), likwid_markerThreadInit(void), likwid_markerClose(void);
int likwid_markerStartRegion(const char *), likwid_markerStopRegion(const char *);
#define BEGIN likwid_markerStartRegion
#define END likwid_markerStopRegion
#endif

#define LOOP(body) __asm__ volatile("mov $1000000, %%ecx; 1: " body "; dec %%ecx; jnz 1b" : : : "rcx")

static void *work(void *unused)
{
#ifndef PAPI
    likwid_markerThreadInit();
#endif
    BEGIN("whole");
    for (int turn = 0; turn < 2; turn++) {
        BEGIN("fma");
        LOOP("vfmadd231pd %%ymm0, %%ymm0, %%ymm1");
        END("fma");
    }
#ifdef PAPI
    PAPI_hl_read("whole");
#endif
    BEGIN("scalar add");
    LOOP("addsd %%xmm2, %%xmm2");
    END("scalar add");
    END("whole");
    return unused;
}

int main(int count, char **words)
{
    pthread_t other;
    int is_pair = count > 1 && atoi(words[1]) > 1;

#ifndef PAPI
    likwid_markerInit();
#endif
    puts("solving | step 1, of 1");
    if (is_pair)
        pthread_create(&other, NULL, work, NULL);
    work(NULL);
    if (is_pair)
        pthread_join(other, NULL);
#ifndef PAPI
    likwid_markerClose();
#endif
    return 0;
}
