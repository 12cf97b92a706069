"""What an audit checks, and the causes that it can name."""

from typing import Optional

from hwcheck.engine.context import Check, to_finding
from hwcheck.engine.outcome import Cause, Fix, Outcome
from hwcheck.model import Finding
from hwcheck.proofs.counters import levels

COMPLETE = Check("audit.complete", "The run succeeded, and its results are whole")
UNDERSTOOD = Check("audit.understood", "Every line of a result was read, as part of one run")
COUNTED = Check("audit.counted", "Every event has a value")
UNMULTIPLEXED = Check("audit.unmultiplexed", "Every event had a counter all the time")
NONZERO = Check("audit.nonzero", "No count is negative, or 0 for what any program triggers")
ANCHOR = Check("audit.anchor", "An event that several runs share agrees between them")
IPC = Check("audit.ipc", "Instructions for each cycle are what a processor can do")
CLOCK = Check("audit.clock", "Cycles over CPU time are near the processor's clock")
POWER = Check("audit.power", "Energy over time is what the hardware can draw")
WRAP = Check("audit.wrap", "No energy counter went backwards")
RANKS = Check("audit.ranks", "The counts cover every rank")
BALANCED = Check("audit.balanced", "The ranks shared the work about evenly")
SOCKETS = Check("audit.sockets", "Energy was read on every socket")
COLUMNS = Check("audit.columns", "The log has every column")
WORK = Check("audit.work", "What was counted is the command's work, and all of it")
ALONE = Check("audit.alone", "No other task kept the command from its CPUs")
ALIKE = Check("audit.alike", "Runs with the same labels measured the same thing")
STEADY = Check("audit.steady", "Repeats agree")
POSSIBLE = Check("audit.possible", "Every figure can be true")
FIGURE = Check("audit.figure", "The program printed each figure that was asked for")
METRIC = Check("audit.metric", "A metric has a value, of all the work, from runs that are alike")
TREND = Check("audit.trend", "A figure follows the trend that was stated")


def finding(check: Check, outcome: Outcome, subject: Optional[str] = None) -> Finding:
    return to_finding(check.id, outcome, subject, required=True)


COMMAND_FAILED = Cause(
    "run-failed",
    "the measured command failed",
    "Its counts are those of a run that did not do the work, so they are not to be trusted.",
    Fix(user="Read the run's output, mend the fault, and run it again."),
)
END_MISSED = Cause(
    "run-end-missed",
    "the program ended before perf was ready",
    "perf then has neither its time nor its exit status, and does not tell of a crash.",
    Fix(user="See whether the program works without perf. If it does, measure a longer run."),
)
CUT_OFF = Cause(
    "results-cut-off",
    "the results stop early",
    "The tool was killed, the disk was full, or only a part of the output was saved.",
    Fix(user="Audit the whole output, or measure again."),
)
LINE_UNREAD = Cause(
    "line-unread",
    "a line that may hold a count could not be read",
    "The program's own output ran into the tool's, or the file was cut or edited. A count may be "
    "missing, and a sum too small.",
    Fix(user="Mend the line, or give the tool a file of its own, as with `perf stat -o FILE`."),
)
RUNS_MIXED = Cause(
    "runs-mixed",
    "the output of several runs cannot be told apart",
    "Ranks wrote to one file with no labels, or runs were appended with nothing between them.",
    Fix(
        user="Have the launcher label its ranks' lines, as `srun -l` does. Append with "
        "`perf stat -o FILE --append`, which marks the start of each run."
    ),
)
REPEATS_SUMMED = Cause(
    "repeats-summed",
    "perf added its repeats up",
    "With -r, some versions of perf print the sum of the repeats' counts beside their mean time.",
    Fix(user="Run perf once for each repeat, or use `hwcheck run --repeat`."),
)
INTERRUPTED = Cause(
    "run-interrupted",
    "a signal reached the run",
    "A program that is warned of its time limit may stop early and still exit 0, and one that was "
    "suspended seems slow. The run is kept, and left out of the result.",
    Fix(user="Start the same command line again, which redoes this run, with more time."),
)
LAUNCHER_COUNTED = Cause(
    "launcher-counted",
    "a launcher was counted in place of the work",
    "A launcher such as srun starts the work in other processes, often on other nodes. The "
    "counters saw only the launcher. The run is kept, but left out of the result.",
    Fix(
        user="Give hwcheck the launch line itself: hwcheck run -- srun ... PROGRAM. If all the "
        "work does run below it on this node, give --allow-launcher."
    ),
)
LEFT_RUNNING = Cause(
    "left-running",
    "the command left processes running",
    "The counts and the time stop when the command ends, so they lack what those did later.",
    Fix(user="If they are part of the work, end the script with `wait`."),
)
INPUT_WITHHELD = Cause(
    "input-withheld",
    "the runs did not get what was piped in",
    "A pipe can be read only once, so several runs cannot share it.",
    Fix(user="If the command reads standard input, measure it again with < FILE."),
)
CPUS_SHARED = Cause(
    "cpus-shared",
    "other tasks took turns on the run's CPUs",
    "The command was ready to run and had to wait. Its time is too long, and its caches, the "
    "node's energy and the uncore counts were shared too.",
    Fix(user="Measure on CPUs of your own, as with sbatch --exclusive."),
)
UNLIKE_RUNS = Cause(
    "unlike-runs",
    "runs with the same labels measured different things",
    "They are not averaged. Each kind has a row of its own, numbered #1, #2 and so on.",
    Fix(user="Give each a --label of its own, or move away the runs that you do not want."),
)
LIKENESS_UNKNOWN = Cause(
    "likeness-unknown",
    "some runs do not say what they measured",
    "Release 0.1 recorded a run's command and hardware, but not its program's content, input or "
    "environment. Such runs are merged with later ones if all that they did record agrees.",
    Fix(user="If anything has changed since, move the old runs away."),
)
REPEATS_DISAGREE = Cause(
    "repeats-disagree",
    "repeats of one run differ widely",
    "Their mean does not describe any of them. A first run may fill a cache, or the node was "
    "disturbed.",
    Fix(user="Look at each run with --format runs. Warm up first, or repeat on a quiet node."),
)
FIGURE_MISSING = Cause(
    "figure-missing",
    "a run's output lacks a figure",
    "The pattern of --figure matches nothing there, or something that is no number. The column "
    "has only the other runs, and this one may not have done its work.",
    Fix(
        user="Read stdout in the run's folder. If the pattern is at fault, give the same command "
        "line with a better one: the kept output is searched, and nothing is run again."
    ),
)
FIGURE_AMBIGUOUS = Cause(
    "figure-ambiguous",
    "a run printed several values of a figure",
    "The program prints it at each step, or on each rank, or the pattern matches other lines too.",
    Fix(
        user="Narrow the pattern, or choose: --figure 'NAME:last=PATTERN', or first, min, max, "
        "mean or sum. Nothing is run again."
    ),
)
FIGURES_UNLIKE = Cause(
    "figures-unlike",
    "one name stands for different figures",
    "Runs of one configuration were given --figure with the same name, but another pattern or "
    "choice. A mean of them would mix different numbers.",
    Fix(
        user="Give the command line once without --set, and with the --figure that you mean. That "
        "runs each set, and searches the earlier runs' output anew."
    ),
)
NODE_WARNING = Cause(
    "node-warning",
    "the check of the node warned before the run",
    "The record has the warning, under a cause that only a later hwcheck can explain.",
    Fix(user="Audit with the release that made the record."),
)
IMPOSSIBLE_FIGURE = Cause(
    "impossible-figure",
    "a figure cannot be true",
    "A counter wrapped, the file was altered, or an event does not count what its name says.",
    Fix(user="Discard the figure. Run `hwcheck` on the compute node, and measure again."),
)
NOT_COUNTED = Cause(
    "not-counted",
    "an event has no value",
    "The tool was asked for the event and gave no number: the CPU lacks it, or it never got a "
    "counter. It is not a zero.",
    Fix(user="On the compute node, `hwcheck plan EVENT...` names the cause."),
)
MULTIPLEXED = Cause(
    "multiplexed",
    "events took turns on the counters",
    "Each was counted for a part of the run. perf and CrayPat scale such a count up, which gives "
    "an estimate; it can be far off when the program has phases.",
    Fix(user="Split the events with `hwcheck plan`, and run once for each set."),
)
IMPOSSIBLE_ZERO = Cause(
    "impossible-zero",
    "an event that any program triggers reads 0",
    "The counter started and counted nothing, as under a hypervisor that filters events.",
    Fix(user="Discard the figure. Run `hwcheck` on the compute node for the cause."),
)
NEGATIVE_COUNT = Cause(
    "negative-count",
    "an event's count is below 0",
    "Nothing happens a negative number of times. The counter wrapped, or the event is the "
    "difference of two others that do not measure what it assumes.",
    Fix(user="Discard the figure. For a derived PAPI preset, count its native events."),
)
KERNEL_ONLY = Cause(
    "kernel-only-event",
    "an event of the kernel was counted in user mode",
    "Context switches and migrations happen only in the kernel, so in user mode they read 0 "
    "however many there were.",
    Fix(
        user="Do not take the 0 for a measurement.",
        admin="Let users count kernel mode: kernel.perf_event_paranoid=1.",
        ansible={levels.VARIABLE: "kernel"},
    ),
)
ANCHOR_DIFFERS = Cause(
    "anchor-differs",
    "runs that should have done the same work did not",
    "Each set of events is counted in a run of its own, so the sets can share a row only if those "
    "runs were alike. An anchor, which is an event counted in all of them, differs by more than "
    "the tolerance. Ranks that spin while they wait can cause this too.",
    Fix(
        user="Give runs of different configurations different labels. If the program does vary "
        "this much, repeat the runs and raise --tolerance."
    ),
)
IMPLAUSIBLE_IPC = Cause(
    "implausible-ipc",
    "instructions and cycles cannot both be right",
    "No processor retires that many, or that few, instructions in a cycle.",
    Fix(user="Count both in one set, and run `hwcheck` on the compute node."),
)
LOW_CLOCK = Cause(
    "low-clock",
    "the effective clock is low",
    "Cycles stop while a core idles or sleeps. "
    "The count may well be right, but it is no measure of time.",
    Fix(user="Take times from the clock, never from cycles."),
)
IMPLAUSIBLE_CLOCK = Cause(
    "implausible-clock",
    "there are more cycles than there was time for",
    "The cycles and the time are not of the same processes, or the count is wrong.",
    Fix(user="Run `hwcheck` on the compute node."),
)
IMPLAUSIBLE_POWER = Cause(
    "implausible-power",
    "the hardware cannot draw that power",
    "The counter's unit is wrong, it wrapped, or it was added up once for each CPU.",
    Fix(user="Run `hwcheck --only energy` on the node. For more than 2 sockets, give --sockets."),
)
ENERGY_WRAP = Cause(
    "energy-wrap",
    "an energy counter went backwards",
    "It wrapped or was reset, so the last reading less the first is not the energy used.",
    Fix(user="Measure with `hwcheck run`, which reads often enough to total across wraps."),
)
ONE_RANK = Cause(
    "one-rank",
    "one rank's counts stand for all",
    "Rank 0 often does other work than the rest, and its counts are no total and no mean.",
    Fix(user="Record and report every rank: drop PAT_RT_EXPFILE_PES and any filter on pe."),
)
RANKS_MISSING = Cause(
    "ranks-missing",
    "some ranks left no record",
    "They were killed, still run, or wrote to a folder that is not shared. The launch is left "
    "out of the result, since its sum would be too small.",
    Fix(user="Put --results on a file system that all nodes share, and run the set again."),
)
RANKS_IMBALANCED = Cause(
    "ranks-imbalanced",
    "some ranks did much more than others",
    "The sums are right, but the mean does not describe any one rank, and the slowest rank sets "
    "the time.",
    Fix(user="Look at how the work is divided, and at where the ranks run: `hwcheck rehearse`."),
)
NODES_DIFFER = Cause(
    "nodes-differ",
    "one launch ran on different processors",
    "An event may count differently on each, and the slowest sets the time.",
    Fix(user="Ask for nodes of one kind, as with srun --constraint."),
)
NODE_TIME_DIFFERS = Cause(
    "node-time-differs",
    "a node was measured for another span of time than the work took",
    "A node's energy and uncore events cover another span than its ranks do, if those did not "
    "start together or each read the node for itself. And where one node starts late, the others' "
    "wait is in the time and the energy.",
    Fix(
        user="Put hwcheck before the launcher, and the container after it. If a node started late, "
        "measure a longer run."
    ),
)
SOCKET_MISSING = Cause(
    "socket-missing",
    "energy was not read on every socket",
    "A sum over the sockets that are there is too small.",
    Fix(
        user="Run `hwcheck --only energy,pcp` on the node. If the nodes do differ, state each "
        "with --sockets HOST=N."
    ),
)
COLUMN_MISSING = Cause(
    "column-missing",
    "the log lacks a column",
    "pmdumptext drops a metric that a host does not have, and still exits 0.",
    Fix(user="Run `hwcheck --only pcp` with the config in its spec."),
)
SAMPLES_MISSING = Cause(
    "samples-missing",
    "a column has gaps",
    "The host did not answer, or its counter went backwards. Figures come from the other samples.",
    Fix(user="Look for ? in the column."),
)
TREND_BROKEN = Cause(
    "trend-broken",
    "a figure does not follow the stated trend",
    "Either the expectation or a configuration's measurement is wrong.",
    Fix(user="Repeat the configurations that are named."),
)
METRIC_MISSING = Cause(
    "metric-missing",
    "a metric that was asked for has no value",
    "The series of runs stopped before all its events were counted, a counter was lost during the "
    "runs, or other tasks shared the node in each of them.",
    Fix(user="Mend what the other flags name. To redo runs, give another --label or --results."),
)
COUNTED_APART = Cause(
    "counted-apart",
    "a metric combines runs that may have differed",
    "Its events did not fit into one run, and nothing shows that the runs did the same work. If "
    "each run counted only some memory channels, the runs must also have used the same NUMA "
    "nodes.",
    Fix(
        user="Pin the program to its CPUs, and count instructions in each run, as "
        "--anchor instructions does. Ask for fewer events beside the metric."
    ),
)
TOO_SHORT_FOR_ENERGY = Cause(
    "too-short-for-energy",
    "a run is too short for its energy to be measured",
    "Energy counters move in steps, some only ten times a second.",
    Fix(user="Make each run last a second or more."),
)
