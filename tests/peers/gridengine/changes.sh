# shellcheck shell=bash disable=SC2016
# qhold, qrls, qalter, qmod and qdel.
echo 'echo "$JOB_NAME $SGE_TASK_ID $NSLOTS $A $* in $(pwd)"' >job.sh
say qsub -h -t 1-2 -pe smp 1 -N old job.sh x
say qsub -a 203001010000 -t 1-20 -N many job.sh
say qsub -r y -N busy -b y sleep 300
say qhold 2.2-6:2 2 -t 9
say qrls 2.4
say qalter -h U 'man*'
say qalter -h u 2.1
say qrls 2

for options in '-N new' '-p -3' '-l h_rt=50' '-soft -q all.q' '-pe smp 2' '-q all.q' '-o $JOB_NAME.$TASK_ID' '-j y' \
  '-A lab' '-ac a=1' '-r y' '-v A=added' '-tc 1' '-hold_jid busy' '-hold_jid 99' '-hold_jid 1' '-l foo=1' '-M me'; do
  # shellcheck disable=SC2086
  say qalter $options 1
done
say qalter 1 -- y z
say qalter -tc 2 3
say qrls 1
await is 1 ''
show ~/new.1 ~/new.2

await is 3 r
for action in -cj -sj -sj -usj -usj; do say qmod $action 3; done
say qmod -sj 2.1
say qmod -rj 3

for jobs in 2.1 2.1 2.2-4 2.5-9:2 2.6-8 '2 -t 10' 2.99 2,99; do
  # shellcheck disable=SC2086
  say qdel $jobs
done
qdel busy >/dev/null
await is_empty
say qsub -N again -b y sleep 300
await is 4 r
say qdel 4
await is_empty
say qsub -h -N last job.sh
say qdel -u "$(id -un)"
