tosakit_library(verif_data PUBLIC tosakit::graph PRIVATE tosakit::kernels)
