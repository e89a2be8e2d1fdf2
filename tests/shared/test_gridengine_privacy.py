"""What Grid Engine's commands show of other users' jobs, and let be done to them."""

from conftest import until


def test_others_jobs_are_listed_on_request_and_without_their_secrets(machine):
    def in_grid_engine(user, line, **options):
        return user.run("sh", "-c", f'eval "$(roost env gridengine)"; {line}', **options).stdout

    alice, bob = machine.alice, machine.bob
    in_grid_engine(alice, "INHERITED=secret qsub -h -N hers -V -v GIVEN=secret", stdin="echo secret")
    assert "GIVEN=secret" in in_grid_engine(alice, "qstat -j 1")

    assert in_grid_engine(bob, "qstat") == ""
    for users in ("alice", "'*'", "bob,'a*'", "@lab"):
        _, _, row = in_grid_engine(bob, f"qstat -u {users}").splitlines()
        assert row.split()[2:5] == ["hers", "alice", "hqw"]
    for view in ("-j 1", "-j hers -xml", "-r -f -u alice"):
        shown = in_grid_engine(bob, f"qstat {view}")
        assert "hers" in shown and "secret" not in shown


def test_only_owners_and_administrators_change_jobs(machine):
    def call(user, line, status=0):
        return user.run(*line.split(), env={"SGE_ROOT": "/none"}, stdin="echo $A $B $USER", status=status)

    alice, bob, root = machine.alice, machine.bob, machine.root
    call(alice, "qsub -h -cwd -N hers -v A=secret")
    for line, status in ("qdel 1", 1), ("qrls 1", 18), ("qalter -p 1 1", 1), ("qmod -sj 1", 1):
        assert "bob" in call(bob, line, status).stdout
    assert "no permission" in call(bob, "qmod -d all.q", 1).stdout
    call(root, "qalter -v B=added -h o 1")
    assert "secret" not in bob.run("condor_q", "-all", "-long").stdout
    assert "must be operator" in call(alice, "qrls -h o 1", 10).stderr
    call(alice, "qrls 1")
    assert "hqw" in call(alice, "qstat").stdout
    call(root, "qrls -h o -u alice")
    assert until(lambda: alice.read("hers.o1")) == "secret added alice\n"
