/* A stand-in for perfctr's driver, preloaded into the real perfex. Its counts are invented:
 * STAND_IN_RATE (2) for each turn that the command's last argument asks for, and a few more.
 * STAND_IN_CPU, _FEATURES and _ABI say what it reports; _OPEN and _CONTROL are errnos to fail with.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libperfctr.h"
#include "marshal.h"

static int in_perfex;
static unsigned long turns;

__attribute__((constructor)) static void start(int argc, char **argv)
{
    in_perfex = strcmp(program_invocation_short_name, "perfex") == 0;
    turns = strtoul(argv[argc - 1], NULL, 10);
}

static double setting(const char *name, double otherwise)
{
    return getenv(name) ? strtod(getenv(name), NULL) : otherwise;
}

static int fail(int number)
{
    errno = number;
    return -1;
}

static int reply(struct perfctr_struct_buf *to, const void *what, const struct perfctr_struct_desc *form)
{
    struct perfctr_marshal_stream stream = {.size = to->wrsize, .buffer = to->buffer};

    perfctr_encode_struct(what, form, &stream);
    to->rdsize = stream.pos;
    return 0;
}

/* The control lives in the file that perfex's child hands to its parent. */
static int set_control(int fd, struct perfctr_struct_buf *from)
{
    struct perfctr_marshal_stream stream = {.size = from->rdsize, .buffer = from->buffer};
    struct vperfctr_control control = {0};
    unsigned used = 0;

    if (setting("STAND_IN_CONTROL", 0))
        return fail(setting("STAND_IN_CONTROL", 0));
    perfctr_decode_struct(&control, &vperfctr_control_sdesc, &stream);
    for (unsigned i = 0; i < control.cpu_control.nractrs; i++) {
        unsigned counter = control.cpu_control.pmc_map[i];

        if (counter == 0x8000000C) /* the Pentium 4's for instructions */
            continue;
        if (counter >= 4 || used & 1 << counter)
            return fail(EINVAL);
        used |= 1 << counter;
    }
    return pwrite(fd, &control, sizeof control, 0) < 0 ? -1 : 0;
}

int open(const char *path, int flags, ...)
{
    va_list rest;

    va_start(rest, flags);
    if (in_perfex && strcmp(path, "/dev/perfctr") == 0)
        return access(path, R_OK) && errno == EACCES ? -1 : memfd_create("perfctr", 0);
    return syscall(SYS_openat, AT_FDCWD, path, flags, va_arg(rest, int));
}

int ioctl(int fd, unsigned long request, void *argument)
{
    struct perfctr_info info = {
        .abi_version = setting("STAND_IN_ABI", PERFCTR_ABI_VERSION),
        .driver_version = "STAND-IN",
        .cpu_type = setting("STAND_IN_CPU", PERFCTR_X86_AMD_K8C),
        .cpu_features = setting("STAND_IN_FEATURES", 7),
        .cpu_khz = 2200000,
        .tsc_to_cpu_mult = 1,
    };
    struct perfctr_sum_ctrs sum = {.tsc = 3 * turns};
    struct perfctr_cpu_mask *cpus = argument;
    struct vperfctr_control control;

    switch (in_perfex ? request : 0) {
    case VPERFCTR_CREAT:
    case VPERFCTR_OPEN:
        return setting("STAND_IN_OPEN", 0) ? fail(setting("STAND_IN_OPEN", 0)) : dup(fd);
    case PERFCTR_ABI:
        *(unsigned *)argument = info.abi_version;
        return 0;
    case PERFCTR_INFO:
        return reply(argument, &info, &perfctr_info_sdesc);
    case PERFCTR_CPUS:
    case PERFCTR_CPUS_FORBIDDEN:
        if (cpus->nrwords == 0) {
            cpus->nrwords = 1;
            return fail(EOVERFLOW);
        }
        cpus->mask[0] = request == PERFCTR_CPUS ? 3 : 0;
        return 0;
    case VPERFCTR_CONTROL:
        return set_control(fd, argument);
    case VPERFCTR_READ_CONTROL:
        if (pread(fd, &control, sizeof control, 0) < 0)
            return -1;
        return reply(argument, &control, &vperfctr_control_sdesc);
    case VPERFCTR_READ_SUM:
        for (int i = 0; i < 4; i++)
            sum.pmc[i] = setting("STAND_IN_RATE", 2) * (turns + 45678);
        return reply(argument, &sum, &perfctr_sum_ctrs_sdesc);
    }
    return syscall(SYS_ioctl, fd, request, argument);
}

/* perfex expects the padded length that Linux 2.6 gave. */
ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    ssize_t got = syscall(SYS_recvmsg, fd, message, flags);

    if (in_perfex)
        message->msg_controllen = CMSG_ALIGN(message->msg_controllen);
    return got;
}
