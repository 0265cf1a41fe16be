tosakit_library(npu_compiler PUBLIC tosakit::graph tosakit::npu_isa)
