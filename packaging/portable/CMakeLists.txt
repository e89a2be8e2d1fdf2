# Links each program's objects a second time: against the old glibc in ROOST_OLD_GLIBC, and with every other library
# inside. glibc itself stays dynamic, so that the system's own user database and GPU driver can be loaded.
add_library(portable_gaps STATIC EXCLUDE_FROM_ALL glibc_gaps.cpp $<TARGET_OBJECTS:no_udev>)
set_target_properties(portable_gaps PROPERTIES CXX_VISIBILITY_PRESET hidden)

foreach(program IN LISTS programs ITEMS roost-tenant)
  set(target portable-${program})
  roost_static_program(${target} ${program} bin $<TARGET_OBJECTS:${program}>)
  target_link_libraries(${target} PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,portable_gaps>"
                                          $<TARGET_PROPERTY:${program},LINK_LIBRARIES>)
  # -B finds that system's start-up files and libraries before this one's.
  target_link_options(${target} PRIVATE --sysroot=${ROOST_OLD_GLIBC} -B${ROOST_OLD_GLIBC}/usr/lib64)
endforeach()

list(TRANSFORM ROOST_CARRIED PREPEND portable- OUTPUT_VARIABLE carried)
roost_cargo(portable_cargo ${carried} portable-roost-link roost-chdir)
target_sources(portable-roost-pilot PRIVATE $<TARGET_OBJECTS:portable_cargo>)
# Every install gets this pilot, since a cluster's system is often older than the lab's.
set_target_properties(portable-roost-pilot PROPERTIES EXCLUDE_FROM_ALL OFF)
install(TARGETS portable-roost-pilot DESTINATION ${programs_folder} COMPONENT programs)

list(TRANSFORM programs PREPEND portable- OUTPUT_VARIABLE targets)
add_custom_target(portable DEPENDS ${targets} roost-chdir)
install(TARGETS ${targets} COMPONENT portable EXCLUDE_FROM_ALL)
install(TARGETS roost-chdir DESTINATION ${CMAKE_INSTALL_BINDIR} COMPONENT portable EXCLUDE_FROM_ALL)

# These were libraries of their own until glibc 2.34, and must come last.
set(CMAKE_CXX_STANDARD_LIBRARIES "-pthread -ldl -lrt -lutil")
