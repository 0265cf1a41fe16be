tosakit_library(graph PUBLIC tosakit::core)
