add_library(tosakit_options INTERFACE)
target_compile_options(tosakit_options INTERFACE
  -ffp-contract=off  # A fused multiply-add would make results depend on the CPU.
  -fno-math-errno -fno-trapping-math
  -ffunction-sections -fdata-sections
  -Wall -Wextra -Wno-missing-field-initializers
  $<$<BOOL:${TOSAKIT_WERROR}>:-Werror>)

# Every library, for the folders that may use them all.
add_library(tosakit_all INTERFACE)
add_library(tosakit::tosakit ALIAS tosakit_all)

# Makes the current folder the library tosakit_NAME, from every .cpp file in it and below it.
#
# Its include path holds a link to this folder alone, so including a header of a folder that is not
# among PUBLIC or PRIVATE fails to build.
function(tosakit_library name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(view ${PROJECT_BINARY_DIR}/include/${name})
  get_filename_component(parent ${view}/${folder} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${folder} SYMBOLIC)

  add_library(tosakit_${name} STATIC ${sources})
  add_library(tosakit::${name} ALIAS tosakit_${name})
  target_include_directories(tosakit_${name} PUBLIC $<BUILD_INTERFACE:${view}>)
  target_compile_features(tosakit_${name} PUBLIC cxx_std_20)
  target_link_libraries(tosakit_${name} PUBLIC ${ARG_PUBLIC} PRIVATE tosakit_options ${ARG_PRIVATE})
  target_link_libraries(tosakit_all INTERFACE tosakit_${name})
  if(NOT folder MATCHES "^tools")
    set_property(GLOBAL APPEND PROPERTY TOSAKIT_LIBRARIES tosakit_${name})
    set_property(GLOBAL APPEND PROPERTY TOSAKIT_HEADER_FOLDERS ${folder})
  endif()
endfunction()

function(tosakit_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE tosakit_options ${ARG_LIBRARIES})
  # Loading the C++ run-time as a shared library takes as long as running a small case.
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed,--gc-sections)
  if(CMAKE_CURRENT_SOURCE_DIR STREQUAL "${PROJECT_SOURCE_DIR}/tools")
    set_property(GLOBAL APPEND PROPERTY TOSAKIT_PROGRAMS ${name})
  endif()
endfunction()
