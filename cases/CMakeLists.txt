tosakit_library(cases PUBLIC tosakit::reference_model tosakit::serialization)
