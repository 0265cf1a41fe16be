tosakit_library(kernels PUBLIC tosakit::core PRIVATE thirdparty::highway)

# The *_simd.cpp units are compiled once for each target, and leave some loops to the vectoriser.
file(GLOB simd_sources CONFIGURE_DEPENDS *_simd.cpp)
set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS -O3)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)  # So that independent chains of steps are interleaved.
  set_property(SOURCE transcendental_simd.cpp APPEND PROPERTY COMPILE_OPTIONS -fschedule-insns -fsched-pressure)
else()  # Some elementwise loops have no vector form on some targets.
  set_property(SOURCE elementwise_simd.cpp APPEND PROPERTY COMPILE_OPTIONS -Wno-pass-failed)
endif()
target_compile_definitions(tosakit_kernels PRIVATE HWY_IS_DEBUG_BUILD=0)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Below SSSE3, Highway falls back to vectors of one lane.
  target_compile_options(tosakit_kernels PRIVATE -mssse3)
  target_compile_definitions(tosakit_kernels PRIVATE "HWY_DISABLED_TARGETS=~(HWY_SSSE3|HWY_AVX2|HWY_AVX3)")
else()
  target_compile_definitions(tosakit_kernels PRIVATE HWY_COMPILE_ONLY_STATIC)
endif()
