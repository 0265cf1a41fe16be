foreach(name hash_cases time_case)
  tosakit_program(${name} SOURCES ${name}.cpp LIBRARIES tosakit::cli tosakit::cases)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
