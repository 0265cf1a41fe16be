tosakit_library(tflite PUBLIC tosakit::graph)
