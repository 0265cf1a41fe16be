tosakit_library(npu_simulator PUBLIC tosakit::npu_isa tosakit::kernels PRIVATE thirdparty::highway)

# These leave their loops to the vectoriser. The first is compiled for the same targets as the kernels.
set_source_files_properties(loops_simd.cpp dot_unit.cpp elementwise.cpp output_stage.cpp pooling.cpp PROPERTIES COMPILE_OPTIONS -O3)
target_compile_definitions(tosakit_npu_simulator PRIVATE $<TARGET_PROPERTY:tosakit_kernels,COMPILE_DEFINITIONS>)
target_compile_options(tosakit_npu_simulator PRIVATE $<TARGET_PROPERTY:tosakit_kernels,COMPILE_OPTIONS>)
