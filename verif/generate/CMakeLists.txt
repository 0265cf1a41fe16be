tosakit_library(verif_generate PUBLIC tosakit::verif_suite PRIVATE tosakit::verif_data tosakit::kernels)
