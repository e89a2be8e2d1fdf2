add_executable(bench-scheduler scheduler.cpp)
target_link_libraries(bench-scheduler PRIVATE roost_scheduler)
target_precompile_headers(bench-scheduler REUSE_FROM common_headers)
set_target_properties(bench-scheduler PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(bench-placement placement.cpp)
target_link_libraries(bench-placement PRIVATE roost_simulator)
target_precompile_headers(bench-placement REUSE_FROM common_headers)
set_target_properties(bench-placement PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(bench-agents agents.cpp)
target_link_libraries(bench-agents PRIVATE roost_link roost_daemon)
target_precompile_headers(bench-agents REUSE_FROM common_headers)
set_target_properties(bench-agents PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(slow-sync MODULE slow_sync.cpp)
set_target_properties(slow-sync PROPERTIES PREFIX "")
