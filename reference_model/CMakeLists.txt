tosakit_library(reference_model PUBLIC tosakit::graph tosakit::kernels PRIVATE thirdparty::eigen ${CMAKE_DL_LIBS})
