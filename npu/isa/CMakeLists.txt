tosakit_library(npu_isa PUBLIC tosakit::core PRIVATE thirdparty::inih)
