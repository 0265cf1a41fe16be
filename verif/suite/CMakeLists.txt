tosakit_library(verif_suite PUBLIC tosakit::verif_check tosakit::cases PRIVATE tosakit::verif_data thirdparty::json)
