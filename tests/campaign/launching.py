"""Shared by the tests of campaigns under real launchers."""

import json
import subprocess

from tests.lab import python_stacks
from tests.lab.cache import cached, need_programs

PAGES = 20_000
# Rank R touches (R + 1) * PAGES pages. With a word, rank 1 fails in that way. While there is a
# file `hold`, set B says so in `held` and waits.
SOURCE = r"""
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int count, char **words) {
    int rank, size;
    const char *set = getenv("HWCHECK_SET"), *fault = count > 1 ? words[1] : "";
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 1 && !strcmp(fault, "crash")) *(volatile int *)0 = 1;
    if (rank == 1 && !strcmp(fault, "abort")) MPI_Abort(MPI_COMM_WORLD, 7);
    if (rank == 1 && !strcmp(fault, "leave")) exit(0);
    for (long page = 0; page < (rank + 1) * PAGES; page++) {
        static char *memory;
        if (!memory) memory = mmap(0, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *memory = 1;
        madvise(memory, 1, MADV_DONTNEED);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (set && !strcmp(set, "B") && !access("hold", F_OK)) {
        creat("held", 0644);
        for (;;) pause();
    }
    printf("rank %d of %d\n", rank, size);
    return MPI_Finalize();
}
"""
SPEC = '[counters.sets]\nA = ["page-faults:u"]\nB = ["minor-faults:u"]\n'
EVENTS = ("page-faults:u", "minor-faults:u")


def solvers():
    """A folder with the program for `openmpi` and for `mpich`."""
    need_programs("mpicc.openmpi", "mpicc.mpich", "mpirun.openmpi", "mpirun.mpich")

    def build(folder):
        (folder / "solver.c").write_text(SOURCE)
        for name in ("openmpi", "mpich"):
            command = [f"mpicc.{name}", f"-DPAGES={PAGES}", "solver.c", "-o", name]
            subprocess.run(command, cwd=folder, check=True)

    return cached("mpi-solvers", (SOURCE, PAGES), build)


def in_pandas(text):
    """The rows of a CSV as a real pandas reads them, and the columns that it takes for numbers."""
    code = (
        "import json, sys, pandas; table = pandas.read_csv(sys.stdin); "
        "print(json.dumps([table.to_dict('records'), list(table.select_dtypes('number'))]))"
    )
    python = python_stacks.module_python() / "bin/python3"
    return json.loads(subprocess.check_output([python, "-I", "-c", code], input=text, text=True))


def assert_agrees(table, rank_records, perf_outputs):
    """Holds a campaign against `perf stat -x,` on each rank, to within 1%."""
    rows = ([line.split(",") for line in text.splitlines()] for text in perf_outputs)
    theirs = [{row[2]: int(row[0]) for row in own if len(row) > 2} for own in rows]
    for record in rank_records:
        for name, count in record["copies"][0]["counts"].items():
            assert abs(count["value"] / theirs[record["rank"]][name] - 1) < 0.01
    (row,), numbers = in_pandas(table)
    assert (row["trusted"], row["runs"], row["ranks"]) == (True, 4, len(theirs))
    for name in EVENTS:
        each = [counts[name] for counts in theirs]
        for ending, value in (("", sum(each)), (" rank min", min(each)), (" rank max", max(each))):
            assert name + ending in numbers
            print(f"{name}{ending}: {row[name + ending]} against perf's {value}")
            assert abs(row[name + ending] / value - 1) < 0.01
