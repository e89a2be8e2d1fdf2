# What `cmake --install` installs. scripts/package cuts the packages from these components:
#   programs   the programs, together in libexec/roost, where they find each other; links in bin
#   manual     man pages, completions, docs and examples
#   system     systemd's units and the account
#   condor     HTCondor's names, with their man pages and completions
#   qsub       likewise Torque's and Grid Engine's
#   portable   the programs for old systems, all in bin (only on request)
#   licences   the notices of the libraries that are linked in (only on request)
include(GNUInstallDirs)
get_property(programs GLOBAL PROPERTY ROOST_PROGRAMS)
get_property(links GLOBAL PROPERTY ROOST_LINKS)
set(programs_folder ${CMAKE_INSTALL_LIBEXECDIR}/roost)

function(roost_install_link name target component)
  set(link ${CMAKE_CURRENT_BINARY_DIR}/links/${name})
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/links)
  file(CREATE_LINK ${target} ${link} SYMBOLIC)
  install(FILES ${link} TYPE BIN COMPONENT ${component})
endfunction()

set(installed ${programs})
if(ROOST_OLD_GLIBC)
  list(REMOVE_ITEM installed roost-pilot)  # The portable one takes its place.
endif()
install(TARGETS ${installed} roost-chdir DESTINATION ${programs_folder} COMPONENT programs)
file(RELATIVE_PATH from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/roost)
roost_install_link(roost ${from_bin}/roost programs)
roost_install_link(roostd ${from_bin}/roostd programs)
foreach(link IN LISTS links)
  string(REGEX MATCH "(.+):(.+)" link ${link})
  roost_install_link(${CMAKE_MATCH_2} roost ${CMAKE_MATCH_1})
  list(APPEND dialects ${CMAKE_MATCH_1})
endforeach()
list(REMOVE_DUPLICATES dialects)
# A DAG's driver runs under this name, whichever components are installed.
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/links/condor_dagman DESTINATION ${programs_folder} COMPONENT programs)

find_program(PYTHON python3 HINTS /usr/bin REQUIRED)
set(share ${CMAKE_CURRENT_BINARY_DIR}/share)
file(GLOB manual_sources CONFIGURE_DEPENDS manual/*.py ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT ${share}.stamp DEPENDS roost ${manual_sources} COMMENT "Writing man pages and completions"
                   COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/manual/generate.py $<TARGET_FILE_DIR:roost>
                           ${share} ${links}
                   COMMAND ${CMAKE_COMMAND} -E touch ${share}.stamp)
add_custom_target(manual ALL DEPENDS ${share}.stamp)
foreach(component manual ${dialects})
  install(DIRECTORY ${share}/${component}/man/ TYPE MAN COMPONENT ${component})
  install(DIRECTORY ${share}/${component}/ TYPE DATA COMPONENT ${component} PATTERN man EXCLUDE)
endforeach()
install(FILES ../README.md TYPE DOC COMPONENT manual)
install(DIRECTORY ../docs TYPE DOC COMPONENT manual)
install(DIRECTORY ../examples TYPE DOC USE_SOURCE_PERMISSIONS COMPONENT manual
        REGEX "/(\\.gitignore|ising/ising|mpi/pi|ising/results)$" EXCLUDE)

# Units name the programs by their full paths, and --prefix is known only when they are installed.
install(CODE "set(programs \"${programs_folder}\")
              set(templates \"${CMAKE_CURRENT_SOURCE_DIR}/systemd\")" COMPONENT system)
install(CODE [[
  cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE prefix)
  cmake_path(ABSOLUTE_PATH programs BASE_DIRECTORY "${prefix}")
  foreach(unit roost.service roost-keeper.service roost-jobs.service)
    set(installed "${prefix}/lib/systemd/system/${unit}")
    message(STATUS "Installing: $ENV{DESTDIR}${installed}")
    configure_file("${templates}/${unit}.in" "$ENV{DESTDIR}${installed}" @ONLY NO_SOURCE_PERMISSIONS)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${installed}")
  endforeach()
]] COMPONENT system)
install(PROGRAMS systemd/end-jobs DESTINATION ${programs_folder} COMPONENT system)
install(FILES systemd/roost.slice DESTINATION lib/systemd/system COMPONENT system)
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME roost.conf COMPONENT system)

get_property(headers GLOBAL PROPERTY ROOST_LIBRARY_HEADERS)
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${CMAKE_CURRENT_SOURCE_DIR}/copy-licences\"
              \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DOCDIR}/licences\" ${headers})"
        COMPONENT licences EXCLUDE_FROM_ALL)

if(ROOST_OLD_GLIBC)
  add_subdirectory(portable)
endif()
