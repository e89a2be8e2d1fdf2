# shellcheck shell=bash disable=SC2016
# Replies, output files and variables.
cat >job.sh <<'JOB'
#!/bin/sh
#$ -o ignored
env | grep -E '^(JOB_(ID|NAME)|REQ|NSLOTS|NHOSTS|NQUEUES|QUEUE|PE=|SGE_(TASK|STD|O_WORK|O_HO|CWD|ACC|CELL)|RESTARTED|ENVIRONMENT|HOSTNAME|USER|LOGNAME|HOME|[ABC]=)' | sort
#$ -N named # on any line
echo "$# arguments: $*, in $(pwd)"
[ -z "$PE_HOSTFILE" ] || cat "$PE_HOSTFILE"
[ "$JOB_SCRIPT" = "$0" ] && [ -d "$TMPDIR" ] && echo error >&2
JOB
mkdir logs
say qsub -sync y -o out job.sh 'a b' c
show ~/out ~/named.e1
C=own say qsub -sync y -terse -cwd -t 2-5:2 -pe smp 2 -A lab -v 'A=x y,B=a=b,C,NSLOTS=9' -j y -o logs -l h_rt=0:5:0,h_vmem=1G job.sh
show logs/named.o2.4

echo 'echo "$JOB_NAME $JOB_ID"' | say qsub -sync y -cwd
say qsub -sync y -cwd -o STDIN.o3 -e 'logs/$JOB_NAME-$JOB_ID-$TASK_ID-$USER-$HOSTNAME-$SGE_TASK_ID' -b y echo '$JOB_ID' 'a   b' ';' echo more
say qsub -sync y -wd "$PWD" -o :STDIN.o3 -e /dev/null -b y -shell n printf '%s|\n' '$JOB_ID' 'a   b'
say qsub -sync y -cwd -i STDIN.o3 -o "$HOSTNAME:copy" -j yes -b y cat
show copy

echo '-N from_home -j y -cwd' >~/.sge_request
printf '# a comment\n-N from_folder\n' >.sge_request
echo '-N from_file' >options
printf '#X -N from_prefix\necho ${BASH_VERSION:+bash}\n' >other.sh
say qsub -sync y -S /bin/bash other.sh
say qsub -sync y -C '#X' other.sh
say qsub -@ options -sync y other.sh
say qsub -clear -sync y other.sh
show from_folder.o7
rm .sge_request ~/.sge_request

say qsub -sync y -b y exit 3
say qsub -sync y -N tasks -t 1-2 -tc 1 -b y 'exit $((SGE_TASK_ID + 4))'
say qsub -sync y -N killed -b y 'kill -TERM $$'
say qsub -sync y -l h_rt=1 -b y sleep 60
say qsub -now y -sync y -b y true
status qsub -now y -pe smp 99 -b y true
say qsub -w v -b y true
find . -type f | LC_ALL=C sort
