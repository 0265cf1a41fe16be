tosakit_library(npu_simulator PUBLIC tosakit::npu_isa tosakit::kernels PRIVATE thirdparty::highway)

# The loops are compiled for the same targets as the kernels', and left to the vectoriser.
set_source_files_properties(loops_simd.cpp PROPERTIES COMPILE_OPTIONS -O3)
target_compile_definitions(tosakit_npu_simulator PRIVATE $<TARGET_PROPERTY:tosakit_kernels,COMPILE_DEFINITIONS>)
target_compile_options(tosakit_npu_simulator PRIVATE $<TARGET_PROPERTY:tosakit_kernels,COMPILE_OPTIONS>)
