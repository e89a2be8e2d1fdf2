set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -D_FORTIFY_SOURCE=2 -fstack-protector-strong")

find_program(CCACHE ccache)
if(CCACHE)
  # With relative paths, clones and build folders share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} CCACHE_NOHASHDIR=1 CCACHE_INODECACHE=1
                                  CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

# g++ 12 reports overlaps in std::string that are not there (GCC bug 105329), hence -Wno-restrict.
add_compile_options(-Wall -Wextra -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> $<$<BOOL:${ROOST_WERROR}>:-Werror>
                    -ffunction-sections -fdata-sections)
# Lazy binding would be done again in every forked child.
add_link_options(-Wl,--gc-sections -Wl,--as-needed -Wl,-z,now)

find_program(MOLD mold)
if(MOLD AND NOT CMAKE_BUILD_TYPE STREQUAL "Release")
  add_link_options(-fuse-ld=mold)
endif()

if(ROOST_SANITIZE STREQUAL thread)
  # g++ warns that it cannot follow Asio's fences. Asio also takes a lock wherever work passes between threads.
  add_compile_options(-fsanitize=thread $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  add_link_options(-fsanitize=thread)
elseif(ROOST_SANITIZE)
  add_compile_options(-fsanitize=${ROOST_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # A check at each use of a pointer would make the programs several times as large, and slow to start.
  # ASan reports the bad accesses themselves.
  add_compile_options(-fno-sanitize=null,alignment,vptr,pointer-overflow)
  # Beside a shared ASan, g++'s UBSan ignores log_path, and the tests would never see a daemon's reports.
  add_link_options(-fsanitize=${ROOST_SANITIZE} "$<$<CXX_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
endif()

if(ROOST_FUZZ)
  # Counting the branches of the standard library too would slow each run, and tell the fuzzer nothing new.
  add_compile_options(-fsanitize=fuzzer-no-link -fsanitize-coverage-allowlist=${CMAKE_SOURCE_DIR}/tests/fuzz/covered.txt
                      -fsanitize-address-use-after-return=never)
endif()
