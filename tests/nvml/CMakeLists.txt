# The stand-in for NVIDIA's library, in build/*/nvml; and in build/*/nvml/old, with an old driver's functions only.
function(roost_stand_in target folder)
  add_library(${target} MODULE stand_in.cpp)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE ${ARGN})
  # Without the sanitizers, whose libraries are inside the programs.
  set_target_properties(${target} PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1 COMPILE_OPTIONS -Wall
                                             LINK_OPTIONS "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/${folder})
  if(TARGET unit-tests)
    add_dependencies(unit-tests ${target})
  endif()
endfunction()

roost_stand_in(nvml nvml)
roost_stand_in(old-nvml nvml/old OLD_DRIVER)
