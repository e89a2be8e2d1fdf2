# shellcheck shell=bash disable=SC2016
# Dependencies, and the exit codes that keep a job in the queue.
note() { say qsub -cwd -o order -j y -b y "$@"; }
note -h -N stage_a 'echo a; exit 1'
note -h -N stage_b echo b
note -N by_pattern -hold_jid 'stage_*,nosuch,99' echo after a and b
note -N by_name -hold_jid by_pattern echo last
say state 3
qrls 1 >/dev/null
await is 1 ''
say state 3
say qdel 2
await is_empty
show order

rm order
note -h -N first -t 1-6:2 'echo first $SGE_TASK_ID'
note -N second -t 1-6:3 -hold_jid_ad first 'echo second $SGE_TASK_ID'
qrls 5.3-5:2 >/dev/null
await grep second order
sort order
qrls 5 >/dev/null
await is_empty
tail -n 2 order

rm order
note -N in_error 'echo failed; exit 100'
note -N waits -hold_jid 7 echo waited
await is 7 Eqw
say state 8
qalter -a 203001010000 7
qmod -cj 7
say state 7
qdel 7
await is_empty
show order

qsub -cwd -o missing/file -b y true 2>/dev/null
qsub -cwd -b y -shell n ./missing 2>/dev/null
await is 9 Eqw
await is 10 Eqw
say qdel 9 10
say qsub -h -t 1-4 -b y true
say qsub -t 1-3 -hold_jid_ad 11 -b y true
qdel 11
