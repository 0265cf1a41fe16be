tosakit_library(verif_sweep PUBLIC tosakit::verif_suite tosakit::verif_report
  PRIVATE tosakit::verif_data $<TARGET_NAME_IF_EXISTS:tosakit::driver>)

# Each systems/NAME.cpp defines add_NAME_systems(BuiltInSystems&).
file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/systems CONFIGURE_DEPENDS systems/*.cpp)
list(TRANSFORM sources REPLACE "(.*)\\.cpp$" "SYSTEMS(add_\\1_systems)\n")
list(JOIN sources "" definitions)
file(CONFIGURE OUTPUT systems.def CONTENT "${definitions}")
target_include_directories(tosakit_verif_sweep PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
