# One program has all of the fuzzer's targets. scripts/fuzz builds and runs it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(roost-fuzz ${sources})
target_precompile_headers(roost-fuzz REUSE_FROM common_headers)
target_link_libraries(roost-fuzz PRIVATE roost_web roost_top roost_notify roost_simulator roost_dagman roost_tenant
                                         roost_keeper roost_link roost_engines roost_dialects_condor
                                         roost_dialects_torque roost_dialects_gridengine lib::xxhash)
# For traps.cpp.
set(trapped nanosleep poll epoll_wait fork access geteuid chown _ZN5roost2os9peer_userEi
    _ZN5roost2os10connect_toERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE
    _ZN5roost2os14spawn_detachedERKSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS7_EEii
    _ZNSt6chrono3_V212steady_clock3nowEv _ZNSt6chrono3_V212system_clock3nowEv
    _ZSt19__throw_logic_errorPKc _ZSt20__throw_length_errorPKc _ZSt20__throw_out_of_rangePKc
    _ZSt24__throw_out_of_range_fmtPKcz)
list(TRANSFORM trapped PREPEND LINKER:--wrap=)
target_link_options(roost-fuzz PRIVATE -fsanitize=fuzzer ${trapped})
set_target_properties(roost-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
