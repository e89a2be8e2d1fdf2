# A folder is a library, and uses only folders that stand above it here.
# tests/e2e/test_layers.py holds every #include to these lines.
roost_library(text)
roost_library(os USES text)
roost_library(term USES os text)
roost_library(classad USES text LINKS lib::pcre2)
roost_library(launch USES os text)
roost_library(model USES text)
roost_library(macro USES model classad os text)
roost_library(protocol USES launch model text)
roost_library(config USES macro classad model os text)
roost_library(layout USES config protocol classad model)
roost_library(keeper USES launch os text)
roost_library(hardware USES os text LINKS lib::hwloc)
roost_library(transfer USES protocol os text)
roost_library(eventlog USES protocol model os text)
roost_library(submit USES protocol macro model launch classad os text)
roost_library(store USES protocol model os text LINKS lib::sqlite)
roost_library(ads USES submit protocol model launch classad text)
roost_library(scheduler USES ads protocol model classad text)
roost_library(worker USES eventlog transfer protocol os text LINKS Threads::Threads)
roost_library(agent USES layout hardware config protocol model launch classad os text)
roost_library(controller USES scheduler ads store submit protocol macro model launch classad os text)
roost_library(client USES scheduler ads submit config protocol macro model launch classad term os text)
roost_library(dialects/condor USES client ads submit eventlog config protocol macro model classad term os text)
roost_library(cli USES client scheduler ads submit config protocol macro model launch classad term os text LINKS lib::json)
roost_library(simulator USES cli client controller scheduler ads layout config protocol model classad term os text
              LINKS lib::zlib)
roost_library(daemon USES controller agent worker hardware store layout config protocol macro model launch os text
              LINKS lib::asio lib::spdlog Threads::Threads)

# spdlog wants fmt configured in another way than the precompiled headers have it.
set_target_properties(roost_daemon PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
target_link_libraries(roost_text PUBLIC lib::fmt)
target_link_libraries(roost_launch PUBLIC lib::protobuf)
set_source_files_properties(model/version.cpp PROPERTIES COMPILE_DEFINITIONS ROOST_VERSION="${PROJECT_VERSION}")
roost_program(roost-worker MAIN apps/worker.cpp USES roost_worker STATIC_RUNTIME)
roost_program(roost-keeper MAIN apps/keeper.cpp USES roost_keeper STATIC_RUNTIME)
roost_program(roostd MAIN apps/roostd.cpp USES roost_daemon)
roost_program(roost-simulate MAIN apps/simulate.cpp USES roost_simulator)
roost_program(roost MAIN apps/roost.cpp USES roost_cli roost_dialects_condor STATIC_RUNTIME)
roost_dialect(condor classad_eval condor_config_val condor_continue condor_history condor_hold condor_prio
              condor_q condor_qedit condor_reconfig condor_release condor_rm condor_status condor_submit condor_suspend
              condor_tail condor_userprio condor_version condor_wait)
