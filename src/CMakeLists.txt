# A folder is a library, and uses only folders that stand above it here.
# tests/e2e/test_layers.py holds every #include to these lines.
roost_library(text)
roost_library(os USES text)
roost_library(term USES os text)
roost_library(classad USES text LINKS lib::pcre2)
roost_library(launch USES os text)
roost_library(model USES text)
roost_library(loop USES model os LINKS lib::asio Threads::Threads)
roost_library(macro USES model classad os text)
roost_library(protocol USES launch model text)
roost_library(config USES macro classad model os text)
roost_library(layout USES config protocol classad model)
roost_library(keeper USES launch os text)
roost_library(hardware USES os text LINKS lib::hwloc)
roost_library(watch USES protocol model os text LINKS ${CMAKE_DL_LIBS})
roost_library(call USES protocol os text)
roost_library(link USES loop protocol model os text LINKS lib::grpc lib::ssl Threads::Threads)
roost_library(transfer USES call protocol os text LINKS lib::xxhash)
roost_library(ranks USES call protocol os text)
roost_library(eventlog USES protocol model os text)
roost_library(submit USES protocol macro model launch classad os text)
roost_library(store USES protocol model os text LINKS lib::sqlite lib::xxhash)
roost_library(ads USES submit protocol model launch classad text)
roost_library(scheduler USES ads protocol model classad text)
roost_library(worker USES eventlog transfer ranks call protocol os text LINKS Threads::Threads)
roost_library(agent USES watch layout hardware config protocol model launch classad os text)
roost_library(controller USES scheduler ads store submit ranks protocol macro model launch classad os text)
roost_library(client USES scheduler ads submit transfer call config protocol macro model launch classad term os text)
roost_library(dialects/condor USES client ads submit eventlog config protocol macro model classad term os text)
roost_library(dialects/posix USES client ads submit protocol macro model classad term os text)
roost_library(dialects/torque USES dialects/posix client ads submit config protocol macro model launch classad term os text)
roost_library(dialects/gridengine USES dialects/posix client ads submit config protocol macro model launch classad term os text)
roost_library(cli USES client scheduler ads submit config protocol macro model launch classad term os text LINKS lib::json)
roost_library(simulator USES cli client controller scheduler ads layout config protocol model classad term os text
              LINKS lib::zlib)
roost_library(daemon USES controller agent watch worker call hardware store layout config protocol loop macro model launch os text
              LINKS lib::spdlog Threads::Threads)
roost_library(member USES daemon agent worker hardware config protocol loop model launch os text)

# spdlog wants fmt configured in another way than the precompiled headers have it.
set_target_properties(roost_daemon roost_member PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
target_link_libraries(roost_text PUBLIC lib::fmt)
target_link_libraries(roost_launch PUBLIC lib::protobuf)
set_source_files_properties(model/version.cpp PROPERTIES COMPILE_DEFINITIONS ROOST_VERSION="${PROJECT_VERSION}")
roost_program(roost-worker MAIN apps/worker.cpp USES roost_worker STATIC_RUNTIME)
roost_program(roost-keeper MAIN apps/keeper.cpp USES roost_keeper STATIC_RUNTIME)
roost_program(roost-rsh MAIN apps/rsh.cpp USES roost_ranks STATIC_RUNTIME)
# It is loaded into MPI's own programs, so it brings no library and no sanitizer along.
add_library(roost-chdir MODULE apps/chdir.cpp)
set_target_properties(roost-chdir PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_include_directories(roost-chdir PRIVATE .)
target_compile_options(roost-chdir PRIVATE -fno-sanitize=all -fno-exceptions)
target_link_options(roost-chdir PRIVATE -fno-sanitize=all -nostdlib)
add_dependencies(roost-rsh roost-chdir)
roost_program(roost-watch MAIN apps/watch.cpp USES roost_watch STATIC_RUNTIME)
roost_program(roostd MAIN apps/roostd.cpp USES roost_member)
roost_program(roost-link MAIN apps/link.cpp USES roost_link STATIC_RUNTIME)
add_dependencies(roostd roost-watch roost-link)
roost_program(roost-simulate MAIN apps/simulate.cpp USES roost_simulator)
roost_program(roost MAIN apps/roost.cpp USES roost_cli roost_dialects_condor roost_dialects_torque roost_dialects_gridengine
              STATIC_RUNTIME)
roost_dialect(condor classad_eval condor_config_val condor_continue condor_history condor_hold condor_prio
              condor_q condor_qedit condor_qsub condor_reconfig condor_release condor_rm condor_status condor_submit condor_suspend
              condor_tail condor_userprio condor_version condor_wait)
# Torque's, those of both, and Grid Engine's.
roost_dialect(qsub pbsnodes qmgr qmove qrerun qsig
              qalter qdel qhold qrls qselect qstat qsub
              qacct qconf qhost qmod)
