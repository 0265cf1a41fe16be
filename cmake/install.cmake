# What `cmake --install` and CPack give: the programs, and all the libraries as one, with their headers.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

get_property(programs GLOBAL PROPERTY TOSAKIT_PROGRAMS)
install(TARGETS ${programs})
# Where conda keeps a dependency that has no static form.
set_target_properties(${programs} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

get_property(objects GLOBAL PROPERTY TOSAKIT_LIBRARIES)
list(TRANSFORM objects REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>")
add_library(tosakit_archive STATIC ${objects})
set_target_properties(tosakit_archive PROPERTIES
  OUTPUT_NAME tosakit EXPORT_NAME tosakit LINKER_LANGUAGE CXX ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_features(tosakit_archive INTERFACE cxx_std_20)
set(header_dir ${CMAKE_INSTALL_INCLUDEDIR}/tosakit)
install(TARGETS tosakit_archive EXPORT tosakitTargets INCLUDES DESTINATION ${header_dir})

get_property(folders GLOBAL PROPERTY TOSAKIT_HEADER_FOLDERS)
foreach(folder IN LISTS folders)
  install(DIRECTORY ${folder}/ DESTINATION ${header_dir}/${folder} FILES_MATCHING PATTERN *.h PATTERN *.def)
endforeach()

# Our headers include fmt's, so a client needs the same release of them.
get_target_property(fmt_is_bundled thirdparty::fmt DOWNLOADED)
get_target_property(fmt_dir thirdparty::fmt INTERFACE_INCLUDE_DIRECTORIES)
if(fmt_is_bundled)
  install(DIRECTORY ${fmt_dir}/fmt DESTINATION ${header_dir})
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tosakit)
get_property(system_libraries GLOBAL PROPERTY TOSAKIT_SYSTEM_LIBRARIES)
file(RELATIVE_PATH header_dir_from_package ${CMAKE_INSTALL_FULL_LIBDIR}/cmake/tosakit ${CMAKE_INSTALL_FULL_INCLUDEDIR}/tosakit)
configure_package_config_file(cmake/tosakitConfig.cmake.in tosakitConfig.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(tosakitConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT tosakitTargets NAMESPACE tosakit:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/tosakitConfig.cmake ${PROJECT_BINARY_DIR}/tosakitConfigVersion.cmake
        DESTINATION ${package_dir})

install(FILES README.md CHANGELOG.md LICENSE thirdparty/NOTICE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_FILE_NAME tosakit-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION "The programs, and the C++ library with its headers and CMake package.")
set(CPACK_PACKAGE_CONTACT "The tosakit project" CACHE STRING "The packages' maintainer")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Only a client of the library needs these.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
  "libflatbuffers-dev, libfmt-dev, libinih-dev, libmbedtls-dev, libminizip-dev, zlib1g-dev")
include(CPack)
