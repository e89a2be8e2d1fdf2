# shellcheck shell=bash disable=SC2016
# The layouts of qstat, qacct, qhost, qselect and qconf. What the machine or the clock decides is masked.
me=$(id -un) host=$(qconf -sel)
cell() { printf "%-$1.$1s" "$2"; }
mask() {
  sed -E "s/ $(cell 12 "$me") / $(cell 12 someone) /; s/$(cell 30 "all.q@$host") /$(cell 30 all.q@somewhere) /
    s/ $(cell 10 "all.q@$host") / all.q@some /; s/^$(cell 23 "$host") .*/HOST and its figures/
    s/^(owner |hostname |group |ru_[a-z]+ |cpu |mem |io |maxvmem |[ug]id:|group:|sge_o_path:)( *).*/\1\2.../
    s/^(usage +[0-9]+: +|error reason +[0-9]+: +).*/\1.../; s/^(all.q +)[ 0-9]{3}[0-9]\.[0-9]{2}/\1   load/
    s/[0-9]{2}\/[0-9]{2}\/[0-9]{4} [0-9:]{8}|[0-9-]{10}T[0-9:]{8}/MM\/DD\/YYYY hh:mm:ss/
    s/\w{3} \w{3} [ 0-9]{2} [0-9:]{8} [0-9]{4}/DATE/; s/[0-9]+\.[0-9]{5,6}/#.#####/g
    s/(BIP +[0-9\/]+ +)[0-9. ]{9}lx-[a-z0-9]+ */\1load and arch/
    s/>([0-9.]+[KMG]?|lx-\w+)<\/(load|load_avg|arch|hostvalue|JB_[ug]id)>/>...<\/\2>/; s/>[0-9]{10}</>EPOCH</"
}
see() { say "$@" | mask; }
# only PATTERN COMMAND...
only() { say "${@:2}" | mask | grep -E '^[$!]|^\[|'"$1"; }
has_records() { [ "$(qacct -j | grep -c ^jobnumber)" -ge "$1" ]; }

see qstat
see qstat -xml
see qstat -f
see qstat -j 1
see qstat -j 1,none -xml

printf '#!/bin/sh\nexit $1\n' >exits
printf '#!/bin/sh\nkill -9 $$\n' >dies
printf '#!/bin/sh\nsleep 600\n' >sleeps
{
  qsub -cwd -N good -A lab exits 0
  qsub -cwd -N bad -t 1-2 -tc 1 -l h_rt=0:10:0 exits 3
  qsub -cwd dies
  qsub -cwd -N slow -l h_rt=1 sleeps
  await has_records 5
  await is_empty
  qsub -cwd -N in_error exits 100
  await is 5 Eqw
  qsub -cwd -N a_rather_long_name -pe smp 2 -l h_rt=1:00:00,h_vmem=100M -soft -l mem_free=10M -hard -q all.q \
    -o out -e err -j y -S /bin/sh -A lab -M a@b -p -5 -r y -R y -ac k=v sleeps x 'y z'
  await is 6 r
  qsub -cwd -N array -t 1-11:2 -tc 2 sleeps
  await sh -c 'qstat -s r | grep " 3$"'
  qhold 7.7
  qsub -N next -hold_jid 6,array -b y sleep 1
  qsub -N held -h -pe smp 2 sleeps
  qsub -N paired -t 1-11:2 -hold_jid_ad array sleeps
  qsub -N later -a 203501010000 sleeps
} >/dev/null 2>&1

for view in '' '-g d' '-g t' -r -f '-f -t -s r' '-g c' '-g c -ext' '-s z' '-f -s z' '-s hu' '-s hj' '-s hd' '-s ha' \
  '-s s' '-u nobody' '-ext -s h' '-pri -s hu' '-xml -s rhd' '-xml -r -s huhj' '-xml -f -t -s r' '-xml -g c -ext' \
  '-F slots,qname -s s' '-pe nope' '-g x'; do
  # shellcheck disable=SC2086
  see qstat $view
done
only '^(job-ID|---)' qstat -urg
only '^(job-ID|---)' qstat -t
say qstat -j 5,6,array,8,11 | mask | grep -vE '^(scheduling info|  |env_list|\w+successor_list|version|sge_o_(log|sh))'
only 'JB_(job_n|sub|ja_[st]|jid_pre|hard_q|cwd|pe|prio|acc|type)|JAT_(task|start|status|mess)|JRE_job_name|RN_|ST_|QR_|PN_path' \
  qstat -j 6,7 -xml

see qhost -q -j
see qhost -u "$me"
only 'host|queue|name=.(job|task|pe_)' qhost -q -j -xml
see qhost -ncb -h "$host"
see qselect -q 'a*'
see qselect -l arch=none

see qacct -j 1
for job in bad 3 4 '2 -t 2' 99 none '2 -t 7'; do
  # shellcheck disable=SC2086
  only '^(jobname|taskid|failed|exit_status|category)' qacct -j $job
done
only '^Total|WALL|==' qacct
only 'WALL|==' qacct -A lab -P -D -pe -slots
see qacct -o nobody

only '^(qname|qtype|slots|seq_no|tmpdir|shell |notify|[sh]_)' qconf -sq all.q
only '^(pe_name|slots|allocation_rule|control_slaves)' qconf -sp smp
only '^(#|arch |h_rt |hostname )' qconf -sc
for call in -sql -sel -sh -ss -sprjl '-sprj x' '-sp nope' '-se global' '-se nope' '-shgrp @nope' -scall -srqs; do
  # shellcheck disable=SC2086
  see qconf $call
done
qdel -u "$me" >/dev/null
