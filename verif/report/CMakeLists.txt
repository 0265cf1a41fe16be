tosakit_library(verif_report PUBLIC tosakit::core PRIVATE tosakit::verif_suite thirdparty::json)
