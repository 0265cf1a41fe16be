# The package is laid out in build/python, so that it can be imported from there.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tosakit)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
Python_add_library(tosakit_python MODULE WITH_SOABI ${sources})
set_target_properties(tosakit_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(tosakit_python PRIVATE tosakit_options tosakit_all thirdparty::pybind11)
# Only the entry point is exported, since other modules of the process may bring their own FlatBuffers or zlib.
# Debian's static FlatBuffers can go into a shared object only together with the C++ run-time.
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: PyInit__native; local: *; };\n")
target_link_options(tosakit_python PRIVATE
  -static-libstdc++ LINKER:--gc-sections,--wrap=__cxa_atexit,--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)

get_property(programs GLOBAL PROPERTY TOSAKIT_PROGRAMS)
add_dependencies(tosakit_python ${programs})

file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tosakit CONFIGURE_DEPENDS tosakit/*.py tosakit/*.pyi tosakit/py.typed)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tosakit/${module} ${package}/${module} SYMBOLIC)
endforeach()

if(SKBUILD)
  set_target_properties(tosakit_python ${programs} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS tosakit_python DESTINATION tosakit)
  # Only `tosakit` goes on the PATH: Arm's wheel owns the other programs' names there.
  install(TARGETS ${programs} DESTINATION tosakit/bin)
  install(TARGETS tosakit DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
