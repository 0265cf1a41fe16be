tosakit_program(stroke_classifier SOURCES stroke_classifier.cpp LIBRARIES tosakit::reference_model tosakit::serialization)
set_target_properties(stroke_classifier PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(custom_cumsum MODULE custom_cumsum.c)
target_include_directories(custom_cumsum PRIVATE ${PROJECT_SOURCE_DIR})

# client/ is a project of its own. It is listed here for editors and clang-tidy.
add_executable(compile_and_compare EXCLUDE_FROM_ALL client/compile_and_compare.cpp)
target_link_libraries(compile_and_compare PRIVATE tosakit_options tosakit::tosakit)
