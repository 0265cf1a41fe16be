tosakit_library(cli PUBLIC tosakit::reference_model PRIVATE thirdparty::cli11)
