# Each library is an imported target named lib::NAME. What the client links is static, because every
# shared library adds to the start-up time of every command.
# The tarball's programs (packaging/portable) take the static form of every library.
set(ROOST_IS_PORTABLE $<BOOL:$<TARGET_PROPERTY:ROOST_PORTABLE>>)
function(roost_find name header file)
  find_path(${name}_INCLUDE ${header})
  if(file)
    find_library(${name}_LIBRARY ${file})
  endif()
  if(NOT ${name}_INCLUDE OR (file AND NOT ${name}_LIBRARY))
    message(FATAL_ERROR "${name} is missing. scripts/setup installs the packages that roost needs.")
  endif()
  add_library(lib::${name} INTERFACE IMPORTED)
  target_include_directories(lib::${name} INTERFACE ${${name}_INCLUDE})
  if(NOT NO_NOTICE IN_LIST ARGN)
    set_property(GLOBAL APPEND PROPERTY ROOST_LIBRARY_HEADERS ${${name}_INCLUDE}/${header})
  endif()
  if(file)
    string(REGEX REPLACE "\\.so$" .a archive ${${name}_LIBRARY})
    target_link_libraries(lib::${name} INTERFACE $<IF:${ROOST_IS_PORTABLE},${archive},${${name}_LIBRARY}>)
  endif()
endfunction()

roost_find(asio asio.hpp "")
# Boost's licence asks for no notice with a program, and Debian's file of them has 2 MB.
roost_find(beast boost/beast/http/parser.hpp "" NO_NOTICE)
# gRPC names it, and is told never to use it.
roost_find(cares ares.h libcares.a)
roost_find(crypto openssl/crypto.h crypto)
roost_find(fmt fmt/core.h "")
roost_find(grpc grpcpp/grpcpp.h "")
roost_find(hwloc hwloc.h hwloc)
roost_find(json nlohmann/json.hpp "")
roost_find(ncurses curses.h ncursesw)
roost_find(pcre2 pcre2.h libpcre2-8.a)
roost_find(protobuf google/protobuf/message_lite.h libprotobuf-lite.a)
roost_find(spdlog spdlog/logger.h "")
roost_find(sqlite sqlite3.h sqlite3)
roost_find(ssl openssl/ssl.h ssl)
roost_find(tinfo termcap.h tinfo)
roost_find(xxhash xxhash.h libxxhash.a)
roost_find(zlib zlib.h z)

target_link_libraries(lib::ncurses INTERFACE lib::tinfo)
target_compile_definitions(lib::spdlog INTERFACE SPDLOG_COMPILED_LIB SPDLOG_FMT_EXTERNAL)
find_package(Threads REQUIRED)
find_program(PROTOC protoc REQUIRED)
find_file(CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js REQUIRED)
set_property(GLOBAL APPEND PROPERTY ROOST_LIBRARY_HEADERS ${CHART_JS})

# gRPC is always static. Shared, it would bring the full protobuf library into a program that has the lite one, and
# some fifty libraries into the memory of each node. What faces the network below it is the system's.
find_package(PkgConfig REQUIRED)
# gRPC names re2 only as a file, which leaves out the parts of Abseil that a newer re2 needs.
pkg_check_modules(GRPC REQUIRED QUIET grpc++ re2)
list(FILTER GRPC_STATIC_LIBRARIES INCLUDE REGEX "^(grpc|gpr|absl_|upb|re2|address_sorting)")
list(REMOVE_DUPLICATES GRPC_STATIC_LIBRARIES)
foreach(part IN LISTS GRPC_STATIC_LIBRARIES)
  find_library(grpc_${part}_LIBRARY lib${part}.a HINTS ${GRPC_STATIC_LIBRARY_DIRS} REQUIRED)
  list(APPEND grpc_archives ${grpc_${part}_LIBRARY})
endforeach()
set_property(GLOBAL APPEND PROPERTY ROOST_LIBRARY_HEADERS ${grpc_archives})
list(JOIN grpc_archives "," grpc_archives)
target_link_libraries(lib::grpc INTERFACE "$<LINK_GROUP:RESCAN,${grpc_archives}>" lib::cares lib::ssl)  # And so zlib.
# For src/link/steady_waits.cpp.
target_link_options(lib::grpc INTERFACE -Wl,--wrap=syscall,--undefined=__wrap_syscall)

# What a static libssl needs, as one list of files: CMake keeps no order between the files of several targets.
set(below_ssl crypto zlib)
pkg_check_modules(CRYPTO REQUIRED QUIET libcrypto)
if(zstd IN_LIST CRYPTO_STATIC_LIBRARIES)
  roost_find(zstd zstd.h zstd)
  list(APPEND below_ssl zstd)
endif()
foreach(name IN LISTS below_ssl)
  get_target_property(file lib::${name} INTERFACE_LINK_LIBRARIES)
  target_link_libraries(lib::ssl INTERFACE ${file})
endforeach()
