add_subdirectory(cli)

tosakit_program(tosa_reference_model SOURCES tosa_reference_model.cpp LIBRARIES tosakit::cli tosakit::cases)

# Each other NAME.cpp here is the program NAME.
file(GLOB programs CONFIGURE_DEPENDS *.cpp)
list(FILTER programs EXCLUDE REGEX "/tosa_reference_model\\.cpp$")
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  tosakit_program(${name} SOURCES ${source} LIBRARIES tosakit_all)
endforeach()

# Each tosakit/NAME_command.cpp defines add_NAME_command(const Command&), which adds a subcommand.
file(GLOB sources CONFIGURE_DEPENDS tosakit/*.cpp)
set(commands "")
foreach(source IN LISTS sources)
  if(source MATCHES "/([a-z_]+_command)\\.cpp$")
    string(APPEND commands "COMMAND(add_${CMAKE_MATCH_1})\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT commands.def CONTENT "${commands}")
tosakit_program(tosakit SOURCES ${sources} LIBRARIES tosakit_all)
target_include_directories(tosakit PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
