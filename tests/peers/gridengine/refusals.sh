# shellcheck shell=bash disable=SC2016
# Calls that queue nothing.
echo true >job.sh
: >empty.sh
set -f
for options in '-j x' '-t 0' '-t 1-3,5-7' '-tc 2' '-t 1-2 -tc -1' '-p 2000' '-js -1' '-l foo=1' '-l h_rt=1:30' \
  '-l h_vmem=1GB' '-l h=nosuch' '-q all.q@nosuch' '-pe smp 0' '-m x' '-w x' '-v =a' '-binding foo' '-N 12' \
  '-hold_jid 1.1-4:1' '-hold_jid_ad 1'; do
  # shellcheck disable=SC2086
  say qsub $options job.sh
done
for options in -x '-t a' '-t 1-9:0' '-pe smp x' '-a 1200' '-ar 1' '-ckpt x' '-l arch=foo -w e' '-pe smp 99 -w v'; do
  # shellcheck disable=SC2086
  status qsub $options job.sh
done
say qsub nosuch.sh
say qsub empty.sh
say qsub </dev/null
say qsub -b y
status qsub -N
printf '#$ -l h_rt=1, h_vmem=1G\ntrue\n' >stray.sh
status qsub stray.sh
for command in qdel qhold qrls 'qalter -p -1' 'qmod -cj'; do
  # shellcheck disable=SC2086
  say $command 99
  # shellcheck disable=SC2086
  say $command nosuch
done
for command in qdel qhold qrls qalter qmod; do status $command; done
say qdel -u nobody
say qhold -u nobody
say qhold -h x 1
say qalter -p -1 1.1
say qalter -t 1 1
say qstat
