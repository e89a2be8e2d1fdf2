# One program has all of the fuzzer's targets. scripts/fuzz builds and runs it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# These few would otherwise bring in the whole daemon, which is slow to compile.
set(borrowed daemon/node_clock.cpp daemon/request_limits.cpp keeper/record_file.cpp tenant/grant.cpp)
list(TRANSFORM borrowed PREPEND ${PROJECT_SOURCE_DIR}/src/)

add_executable(roost-fuzz ${sources} ${borrowed})
target_precompile_headers(roost-fuzz REUSE_FROM common_headers)
target_link_libraries(roost-fuzz PRIVATE roost_web roost_simulator roost_worker roost_engines roost_dialects_condor
                                         roost_dialects_torque roost_dialects_gridengine lib::xxhash)
# For traps.cpp.
target_link_options(roost-fuzz PRIVATE -fsanitize=fuzzer
                    LINKER:--wrap=nanosleep,--wrap=poll,--wrap=_ZSt19__throw_logic_errorPKc,--wrap=_ZSt20__throw_length_errorPKc
                    LINKER:--wrap=_ZSt20__throw_out_of_rangePKc,--wrap=_ZSt24__throw_out_of_range_fmtPKcz)
set_target_properties(roost-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
