tosakit_library(verif_check PUBLIC tosakit::graph PRIVATE tosakit::kernels)
