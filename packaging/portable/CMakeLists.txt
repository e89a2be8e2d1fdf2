# Links each program's objects a second time: against the old glibc in ROOST_OLD_GLIBC, and with every other library
# inside. glibc itself stays dynamic, so that the system's own user database and GPU driver can be loaded.
add_library(portable_gaps STATIC EXCLUDE_FROM_ALL glibc_gaps.cpp no_udev.cpp)
set_target_properties(portable_gaps PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_custom_target(portable)
foreach(program IN LISTS programs)
  set(target portable-${program})
  add_executable(${target} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${program}>)
  set_target_properties(${target} PROPERTIES ROOST_PORTABLE ON LINKER_LANGUAGE CXX OUTPUT_NAME ${program}
                                             RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
  target_link_libraries(${target} PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,portable_gaps>"
                                          $<TARGET_PROPERTY:${program},LINK_LIBRARIES>)
  # -B finds that system's start-up files and libraries before this one's.
  target_link_options(${target} PRIVATE --sysroot=${ROOST_OLD_GLIBC} -B${ROOST_OLD_GLIBC}/usr/lib64
                                        -static-libstdc++ -static-libgcc)
  add_dependencies(portable ${target})
  install(TARGETS ${target} COMPONENT portable EXCLUDE_FROM_ALL)
endforeach()

add_dependencies(portable roost-chdir)
install(TARGETS roost-chdir DESTINATION ${CMAKE_INSTALL_BINDIR} COMPONENT portable EXCLUDE_FROM_ALL)

# These were libraries of their own until glibc 2.34, and must come last.
set(CMAKE_CXX_STANDARD_LIBRARIES "-pthread -ldl -lrt -lutil")
