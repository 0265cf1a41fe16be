# Tests are optimised lightly, because compiling them takes longer than running them.
string(REPLACE "-O2" "-O1" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

set(CMAKE_CXX_FLAGS_SANITIZE -O0)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(test_support PUBLIC tosakit::reference_model tosakit_options thirdparty::doctest thirdparty::eigen thirdparty::json)

# The C++ tests of each source folder are one program. pytest runs the Python ones.
file(GLOB folders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *)
list(REMOVE_ITEM folders support)
foreach(folder IN LISTS folders)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_executable(${folder}_tests ${sources})
    # These four are built again with TSan, so they link no more than they need.
    if(folder MATCHES "^(core|kernels|npu|reference_model)$")
      target_link_libraries(${folder}_tests PRIVATE test_support tosakit::npu_simulator)
    else()
      target_link_libraries(${folder}_tests PRIVATE test_support tosakit_all)
    endif()
    set_target_properties(${folder}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_test(NAME ${folder} COMMAND ${folder}_tests)
  endif()
endforeach()
