#!/bin/sh
# Runs in a guest as alice, for produce.py, and leaves what hwcheck wrote in ~/saved.
set -eu
export PATH="/:$PATH"

# exits STATUS COMMAND...
exits() {
    wanted=$1
    shift
    status=0
    "$@" || status=$?
    [ "$status" = "$wanted" ] || { echo "exit $status, not $wanted, from: $*" >&2; exit 1; }
}

if [ "$1" = while-shut-out ]; then
    mkdir -p saved/campaigns saved/plans saved/reports saved/specs saved/trees
    exits 1 hwcheck -o saved/reports/not-ready.json
    exit
fi

# The Arm guest has no FLOPs, memory traffic or energy to count.
if [ "$1" = on-epyc ]; then
    mkdir -p saved/campaigns saved/plans saved/reports
    cd saved
    hwcheck --only metrics,energy,uncore --timeout 2000 -o reports/metrics.json
    hwcheck plan --metrics flops,branch >plans/metrics.toml
    # A stand-in for mpirun.
    cat >/tmp/two-ranks <<'END'
for rank in 0 1; do
    PMI_RANK=$rank PMI_SIZE=2 "$@" &
done
wait
END
    hwcheck run --results campaigns/metrics --metrics flops,memory,energy --repeat 2 --warmup 1 \
        --figure 'total:sum=total ([0-9.]+)' --launcher 'sh /tmp/two-ranks' \
        -- awk 'BEGIN { for (i = 0; i < 20000; i++) s += i / 2; print "total", s }'
    exit
fi

cd saved
cp /tmp/every-key.toml specs/
hwcheck init --from-job /tmp/job.slurm >specs/from-job.toml
hwcheck init --timeout 600 >specs/from-node.toml

hwcheck --only counters -o reports/ready.json
exits 1 hwcheck --spec specs/every-key.toml --timeout 600 -o reports/every-key.json
hwcheck --only performance,system --timeout 2000 -o reports/performance.json
hwcheck rehearse -o reports/rehearsal.json -- nice wc /etc/passwd
hwcheck --image self -o reports/image.json
# The guest itself answers for two nodes, one of them with a noisy login, and the third is down.
cat >/tmp/launch <<'END'
[ "$1" != nid002 ] || echo Welcome
[ "$1" != nid003 ] || exit 255
exec sh -c "$2"
END
exits 3 hwcheck --node 'nid[001-003]' --via 'sh /tmp/launch {node}' --only counters \
    -o reports/fleet.json
exits 3 hwcheck report reports/fleet.json reports/ready.json -o reports/merged.json

hwcheck save -o trees/tree.tar.gz
tar xzf trees/tree.tar.gz
exits 3 hwcheck --sysroot hwcheck-tree -o reports/tree.json
rm -r hwcheck-tree

raw='cycles r40 r41 r42 r43 r44 r45 r46'
# shellcheck disable=SC2086
hwcheck plan --anchor instructions $raw >plans/perf.toml
# shellcheck disable=SC2086
hwcheck plan --anchor instructions --format json $raw >plans/perf.json
hwcheck plan PAPI_TOT_INS PAPI_TOT_CYC >plans/papi.toml

work='BEGIN { for (i = 0; i < 3000; i++) s += i; print s }'
hwcheck run --results campaigns/perf --spec plans/perf.toml --label cores=1 --repeat 2 \
    --baseline 1 -- awk "$work"
hwcheck run --results campaigns/papi --spec plans/papi.toml --copies 2 -- awk "$work"
exits 3 hwcheck run --results campaigns/failed -- sh -c 'exit 3'
for rank in 0 1; do
    PMI_RANK=$rank PMI_SIZE=2 hwcheck run --results campaigns/ranks --spec plans/perf.toml \
        --set A -- awk "$work"
done
hwcheck audit campaigns/ranks -o campaigns/ranks/results.json -o campaigns/ranks/results.csv
