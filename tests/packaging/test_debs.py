"""What can be seen of the Debian packages without installing them. tests/guest does that."""

from installed import output_of, packaged


def files_of(package):
    return [line.split()[5] for line in output_of("dpkg-deb", "--contents", package).splitlines()]


def test_lintian_finds_no_fault():
    said = output_of("lintian", "--allow-root", "--fail-on", "error,warning", *packaged("roost*.deb"))
    assert said == ""


def test_only_the_package_that_conflicts_with_htcondor_has_its_names():
    [main], [condor] = packaged("roost_*.deb"), packaged("roost-condor_*.deb")
    assert [file for file in files_of(main) if "condor_" in file or "classad_eval" in file] == [
        "./usr/libexec/roost/condor_dagman"]
    assert {"./usr/bin/condor_q", "./usr/bin/classad_eval"} <= set(files_of(condor))
    assert {"condor", "htcondor"} <= set(output_of("dpkg-deb", "--field", condor, "Conflicts").split(", "))


def test_only_the_package_that_conflicts_with_torque_and_grid_engine_has_their_names():
    [main], [qsub] = packaged("roost_*.deb"), packaged("roost-qsub_*.deb")
    names = {"./usr/bin/qsub", "./usr/bin/pbsnodes", "./usr/bin/qconf", "./usr/share/man/man1/qstat.1.gz"}
    assert names <= set(files_of(qsub)) - set(files_of(main))
    conflicts = set(output_of("dpkg-deb", "--field", qsub, "Conflicts").split(", "))
    assert {"gridengine-client", "torque-client"} <= conflicts
