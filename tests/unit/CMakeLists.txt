# Each folder here tests the library of the same name: `ninja test-classad` builds build/*/tests/test-classad.
find_package(GTest)
if(NOT GTest_FOUND)
  return()
endif()

# Optimising a test costs more time than it saves.
add_compile_options(-O0 -U_FORTIFY_SOURCE)
roost_headers(test_headers ${ROOST_COMMON_HEADERS} gmock/gmock.h)
target_link_libraries(test_headers PRIVATE GTest::gmock)  # For its definitions, which the tests have too.

add_custom_target(unit-tests)
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.cpp)
list(TRANSFORM tests REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  file(GLOB sources ${folder}/*.cpp)
  add_executable(test-${folder} ${sources})
  target_link_libraries(test-${folder} PRIVATE roost_${folder} GTest::gmock_main)
  target_include_directories(test-${folder} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_precompile_headers(test-${folder} REUSE_FROM test_headers)
  set_target_properties(test-${folder} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  add_dependencies(unit-tests test-${folder})
  add_test(NAME ${folder} COMMAND test-${folder} --gtest_brief=1)
endforeach()

# It holds docs/configuration.md to the table of settings.
target_compile_definitions(test-config PRIVATE ROOST_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
