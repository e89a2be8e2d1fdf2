"""What Grid Engine's listings show of other users' jobs."""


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
