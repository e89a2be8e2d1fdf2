set(ROOST_GENERATED ${CMAKE_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${ROOST_GENERATED})

# roost_headers(NAME header...)
# Precompiles headers for targets to share. Parsing them would take over half of the build's time.
function(roost_headers name)
  file(CONFIGURE OUTPUT ${ROOST_GENERATED}/${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${ROOST_GENERATED}/${name}.cpp)
  list(TRANSFORM ARGN REPLACE ".+" "<\\0>")
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

set(ROOST_COMMON_HEADERS algorithm array chrono filesystem functional map memory optional set span string variant vector
    fmt/core.h google/protobuf/extension_set.h google/protobuf/generated_message_util.h google/protobuf/io/coded_stream.h
    google/protobuf/map.h google/protobuf/map_field_lite.h google/protobuf/repeated_field.h)
roost_headers(common_headers ${ROOST_COMMON_HEADERS})

# roost_library(FOLDER [USES folder...] [LINKS target...])
# Makes one library of the sources and .proto files in src/FOLDER.
function(roost_library folder)
  cmake_parse_arguments(arg "" "" "USES;LINKS" ${ARGN})
  set(root ${PROJECT_SOURCE_DIR}/src)
  file(GLOB sources CONFIGURE_DEPENDS ${root}/${folder}/*.cpp)
  file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${root} ${root}/${folder}/*.proto)
  foreach(proto IN LISTS protos)
    string(REGEX REPLACE "proto$" "pb" stem ${ROOST_GENERATED}/${proto})
    add_custom_command(OUTPUT ${stem}.cc ${stem}.h DEPENDS ${root}/${proto}
                       COMMAND ${PROTOC} -I${root} --cpp_out=${ROOST_GENERATED} ${root}/${proto})
    set_source_files_properties(${stem}.cc PROPERTIES COMPILE_OPTIONS -w)
    list(APPEND sources ${stem}.cc)
  endforeach()

  string(MAKE_C_IDENTIFIER roost_${folder} target)
  list(TRANSFORM arg_USES REPLACE "/" "_")
  list(TRANSFORM arg_USES PREPEND roost_)
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC ${root} ${ROOST_GENERATED})
  target_precompile_headers(${target} REUSE_FROM common_headers)
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_LINKS})
endfunction()

# roost_program(NAME MAIN file USES target... [STATIC_RUNTIME])
function(roost_program name)
  cmake_parse_arguments(arg "STATIC_RUNTIME" "MAIN" "USES" ${ARGN})
  add_executable(${name} ${arg_MAIN})
  target_link_libraries(${name} PRIVATE ${arg_USES})
  if(arg_STATIC_RUNTIME AND NOT ROOST_SANITIZE)
    target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc)
  endif()
  set_property(GLOBAL APPEND PROPERTY ROOST_PROGRAMS ${name})
endfunction()

# roost_dialect(NAME command...)
# Makes another scheduler's commands links to roost. They are installed as the component NAME.
function(roost_dialect name)
  foreach(link IN LISTS ARGN)
    add_custom_command(TARGET roost POST_BUILD
                       COMMAND ${CMAKE_COMMAND} -E create_symlink roost $<TARGET_FILE_DIR:roost>/${link})
    set_property(GLOBAL APPEND PROPERTY ROOST_LINKS ${name}:${link})
  endforeach()
endfunction()

# roost_embed(TARGET SYMBOL FILE...)
# Puts files into a target, as the bytes at SYMBOL: for each its name and a zero, its size in 32 bits, and its
# contents; and then a zero.
function(roost_embed target symbol)
  set(lines ".pushsection .rodata\n.global ${symbol}\n.hidden ${symbol}\n${symbol}:\n")
  foreach(file IN LISTS ARGN)
    cmake_path(GET file FILENAME name)
    string(APPEND lines ".asciz \"${name}\"\n.4byte 2f - 1f\n1: .incbin \"${file}\"\n2:\n")
  endforeach()
  set(source ${ROOST_GENERATED}/${target}_files.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "asm(R\"(${lines}.byte 0\n.popsection)\");\n" @ONLY)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${ARGN}" SKIP_PRECOMPILE_HEADERS ON)
  target_sources(${target} PRIVATE ${source})
endfunction()

# roost_static_program(TARGET NAME FOLDER source...)
# A program FOLDER/NAME that takes the static form of every library but the C library. It is built only on demand.
function(roost_static_program target name folder)
  add_executable(${target} EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(${target} PROPERTIES ROOST_PORTABLE ON LINKER_LANGUAGE CXX OUTPUT_NAME ${name}
                                             RUNTIME_OUTPUT_DIRECTORY ${folder})
  if(NOT ROOST_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
  endif()
endfunction()

# roost_cargo(NAME target...)
# An object library with stripped copies of these programs, for roost-pilot to carry.
function(roost_cargo name)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(MAKE_DIRECTORY ${folder})
  foreach(target IN LISTS ARGN)
    get_target_property(file ${target} OUTPUT_NAME)
    get_target_property(type ${target} TYPE)
    if(NOT file)
      set(file ${target})
    endif()
    if(type STREQUAL MODULE_LIBRARY)
      string(APPEND file .so)
    endif()
    add_custom_command(OUTPUT ${folder}/${file} DEPENDS ${target}
                       COMMAND ${CMAKE_STRIP} -o ${folder}/${file} $<TARGET_FILE:${target}>)
    list(APPEND files ${folder}/${file})
  endforeach()
  add_library(${name} OBJECT EXCLUDE_FROM_ALL)
  roost_embed(${name} roost_cargo ${files})
endfunction()
