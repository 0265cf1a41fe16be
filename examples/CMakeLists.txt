tosakit_program(stroke_classifier SOURCES stroke_classifier.cpp LIBRARIES tosakit::reference_model tosakit::serialization)
set_target_properties(stroke_classifier PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(custom_cumsum MODULE custom_cumsum.c)
target_include_directories(custom_cumsum PRIVATE ${PROJECT_SOURCE_DIR})
