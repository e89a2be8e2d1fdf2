cmake_minimum_required(VERSION 3.25)
project(roost VERSION 0.1.0 LANGUAGES CXX)

option(ROOST_WERROR "Treat compiler warnings as errors" OFF)
option(ROOST_FUZZ "Instrument for libFuzzer, and offer the target `roost-fuzz`; needs clang" OFF)
set(ROOST_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
set(ROOST_OLD_GLIBC "" CACHE PATH "The root folder of the glibc that the target `portable` links against")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

enable_testing()
add_subdirectory(src)
add_subdirectory(packaging)
add_subdirectory(tests/unit EXCLUDE_FROM_ALL)
add_subdirectory(tests/nvml EXCLUDE_FROM_ALL)
add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
add_subdirectory(bench EXCLUDE_FROM_ALL)
